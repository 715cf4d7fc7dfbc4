"""`hashlib.pbkdf2_hmac`, which natively comes from OpenSSL."""

import hashlib
import hmac
import itertools

from . import patching


def _pbkdf2_hmac(
    hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
) -> bytes:
    keyed = hmac.new(bytes(memoryview(password)), digestmod=hash_name)
    length = keyed.digest_size if dklen is None else dklen
    if iterations < 1 or length < 1:
        raise ValueError("iterations and key length must be greater than 0")
    key, numbers = b"", itertools.count(1)
    while len(key) < length:
        link, block = bytes(salt) + next(numbers).to_bytes(4), 0
        for _ in range(iterations):
            step = keyed.copy()
            step.update(link)
            link = step.digest()
            block ^= int.from_bytes(link)
        key += block.to_bytes(keyed.digest_size)
    return key[:length]


def install() -> None:
    patching.functions(hashlib, pbkdf2_hmac=_pbkdf2_hmac)
