"""Enough of `ssl` to configure an HTTP client.

The host does TLS and always verifies, against its own roots. A context therefore remembers its
settings and applies none: no script can turn verification off.
"""

import enum
from typing import Any

from _guildhall import missing

# urllib3 warns about any other name.
OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in: the sandbox's host does TLS)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
HAS_ALPN = HAS_ECDH = HAS_NEVER_CHECK_COMMON_NAME = HAS_SNI = HAS_TLSv1_2 = HAS_TLSv1_3 = True
HAS_NPN = HAS_SSLv2 = HAS_SSLv3 = HAS_TLSv1 = HAS_TLSv1_1 = False


class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


class VerifyFlags(enum.IntFlag):
    VERIFY_DEFAULT = 0
    VERIFY_CRL_CHECK_LEAF = 0x4
    VERIFY_CRL_CHECK_CHAIN = 0xC
    VERIFY_X509_STRICT = 0x20
    VERIFY_X509_TRUSTED_FIRST = 0x8000
    VERIFY_X509_PARTIAL_CHAIN = 0x80000


class Options(enum.IntFlag):
    OP_NO_SSLv2 = 0
    OP_LEGACY_SERVER_CONNECT = 0x4
    OP_IGNORE_UNEXPECTED_EOF = 0x80
    OP_NO_TICKET = 0x4000
    OP_NO_COMPRESSION = 0x20000
    OP_CIPHER_SERVER_PREFERENCE = 0x400000
    OP_NO_SSLv3 = 0x2000000
    OP_NO_TLSv1 = 0x4000000
    OP_NO_TLSv1_2 = 0x8000000
    OP_NO_TLSv1_1 = 0x10000000
    OP_NO_TLSv1_3 = 0x20000000
    OP_NO_RENEGOTIATION = 0x40000000
    OP_ALL = 0x80000050


class _SSLMethod(enum.IntEnum):
    PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
    PROTOCOL_TLSv1 = 3
    PROTOCOL_TLSv1_1 = 4
    PROTOCOL_TLSv1_2 = 5
    PROTOCOL_TLS_CLIENT = 16
    PROTOCOL_TLS_SERVER = 17


for _constants in (VerifyMode, VerifyFlags, Options, _SSLMethod):
    globals().update(_constants.__members__)


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    SSLv3 = 0x300
    TLSv1 = 0x301
    TLSv1_1 = 0x302
    TLSv1_2 = 0x303
    TLSv1_3 = 0x304


class Purpose(enum.Enum):
    SERVER_AUTH = "1.3.6.1.5.5.7.3.1"
    CLIENT_AUTH = "1.3.6.1.5.5.7.3.2"


class SSLError(OSError):
    library, reason = "SSL", ""

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class SSLCertVerificationError(SSLError, ValueError):
    reason, verify_code, verify_message = "CERTIFICATE_VERIFY_FAILED", 1, "verification failed"


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


CertificateError = SSLCertVerificationError


def _no_raw_tls(*arguments: Any, **options: Any) -> Any:
    raise missing.unsupported("TLS sockets", "Use https through urllib.request or requests")


class SSLSocket:
    __init__ = _no_raw_tls


class SSLObject:
    __init__ = _no_raw_tls


class MemoryBIO:
    __init__ = _no_raw_tls


class SSLContext:
    def __init__(self, protocol: int = _SSLMethod.PROTOCOL_TLS) -> None:
        self.protocol = protocol
        self.check_hostname = protocol == _SSLMethod.PROTOCOL_TLS_CLIENT
        self.verify_mode = VerifyMode.CERT_REQUIRED if self.check_hostname else VerifyMode.CERT_NONE
        self.verify_flags = VerifyFlags.VERIFY_X509_TRUSTED_FIRST
        self.options = Options.OP_ALL
        self.minimum_version = TLSVersion.TLSv1_2
        self.maximum_version = TLSVersion.MAXIMUM_SUPPORTED
        self.hostname_checks_common_name = self.post_handshake_auth = False
        self.keylog_filename = None

    def _left_to_the_host(self, *arguments: Any, **options: Any) -> None:
        """The host has roots, ciphers and protocols of its own."""

    load_default_certs = load_verify_locations = set_default_verify_paths = _left_to_the_host
    set_alpn_protocols = set_ciphers = set_ecdh_curve = _left_to_the_host
    wrap_bio = _no_raw_tls

    def load_cert_chain(self, *arguments: Any, **options: Any) -> None:
        raise missing.unsupported("TLS client certificates", "Authenticate with a header")

    def wrap_socket(self, sock: Any, *arguments: Any, **options: Any) -> Any:
        """Marks an HTTP client's connection as https."""
        getattr(sock, "secure", _no_raw_tls)()
        return sock


def create_default_context(purpose: Purpose = Purpose.SERVER_AUTH, **roots: Any) -> SSLContext:
    return SSLContext(_SSLMethod.PROTOCOL_TLS_CLIENT)


def _create_unverified_context(*arguments: Any, **options: Any) -> SSLContext:
    return SSLContext(_SSLMethod.PROTOCOL_TLS)


_create_default_https_context = create_default_context
_create_stdlib_context = _create_unverified_context
get_server_certificate = _no_raw_tls
