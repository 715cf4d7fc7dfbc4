//! Recognising a credential by contents that nothing else has.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use encoding_rs::Encoding;
use rustix::buffer::spare_capacity;

/// How much of the start of a file is examined.
const MAX_EXAMINED_BYTES: usize = 64 << 10;
/// Less than one line of a PEM body, and more than a placeholder in documentation.
const MIN_KEY_LENGTH: usize = 60;
/// The PEM headers of an encrypted key come between its first line and its body.
const MAX_KEY_OFFSET: usize = 256;

struct Signature {
    marker: &'static str,
    description: &'static str,
    /// Given the text before and after the marker, returns whether it is a real credential, and not
    /// source code or documentation that mentions one.
    confirm: fn(&[u8], &[u8]) -> bool,
}

const SIGNATURES: [Signature; 12] = [
    Signature { marker: "PRIVATE KEY", description: "a private key", confirm: confirm_pem },
    Signature {
        marker: "PuTTY-User-Key-File-",
        description: "a private key",
        confirm: |before, _| is_blank(before),
    },
    Signature {
        marker: "AGE-SECRET-KEY-1",
        description: "a private key",
        confirm: |_, after| count_base64(after) >= 58,
    },
    Signature {
        marker: "client-key-data",
        description: "a private key",
        confirm: |_, after| get_token(after).len() >= MIN_KEY_LENGTH,
    },
    // A Kubernetes secret, whose value is `-----BEGIN` and the rest in base64.
    Signature {
        marker: "tls.key",
        description: "a private key",
        confirm: |_, after| get_token(after).starts_with(b"LS0tLS1CRUdJTi"),
    },
    // WireGuard.
    Signature {
        marker: "\nPrivateKey",
        description: "a private key",
        confirm: |_, after| get_token(after).len() == 43,
    },
    // Google's OAuth client and token files.
    Signature {
        marker: "\"GOCSPX-",
        description: "an OAuth client's secret",
        confirm: |before, after| is_json(before) && is_random(&after[..after.len().min(28)]),
    },
    Signature {
        marker: "\"service_account\"",
        description: "a service account's key",
        confirm: |before, after| is_json_with(before, after, "\"private_key\""),
    },
    Signature {
        marker: "\"authorized_user\"",
        description: "a refresh token",
        confirm: |before, after| is_json_with(before, after, "\"refresh_token\""),
    },
    Signature { marker: "SecretAccessKey", description: "an AWS key", confirm: confirm_aws },
    Signature { marker: "aws_secret_access_key", description: "an AWS key", confirm: confirm_aws },
    Signature { marker: "AWS_SECRET_ACCESS_KEY", description: "an AWS key", confirm: confirm_aws },
];

static MARKERS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    // Leftmost matching enables the vectorised search, and this automaton is the quickest to build.
    builder.match_kind(aho_corasick::MatchKind::LeftmostFirst);
    builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
    builder.build(SIGNATURES.map(|signature| signature.marker)).expect("the markers are short")
});

/// Returns what kind of credential `contents` hold, such as "a private key".
pub(crate) fn detect_credential(contents: &[u8]) -> Option<&'static str> {
    let contents = &contents[..contents.len().min(MAX_EXAMINED_BYTES)];
    // Windows PowerShell redirects output as UTF-16.
    let decoded = Encoding::for_bom(contents).map(|(encoding, _)| encoding.decode(contents).0);
    let contents = decoded.as_deref().map_or(contents, str::as_bytes);
    // Each confirmation may read all of the contents, so their number is bounded.
    MARKERS.find_iter(contents).take(256).find_map(|found| {
        let signature = &SIGNATURES[found.pattern().as_usize()];
        (signature.confirm)(&contents[..found.start()], &contents[found.end()..])
            .then_some(signature.description)
    })
}

/// As [`detect_credential`], for a file of `size` bytes. The file's offset does not move.
pub(crate) fn detect_credential_in(file: &File, size: u64) -> io::Result<Option<&'static str>> {
    let mut contents = Vec::with_capacity(size.min(MAX_EXAMINED_BYTES as u64) as usize);
    if size > 0 {
        rustix::io::pread(file, spare_capacity(&mut contents), 0)?;
    }
    Ok(detect_credential(&contents))
}

/// `-----BEGIN … PRIVATE KEY-----`, at the start of the file or followed by a key.
fn confirm_pem(before: &[u8], after: &[u8]) -> bool {
    let label_length = before.iter().rev().take_while(|byte| **byte != b'-').take(32).count();
    let (preceding, label) = before.split_at(before.len() - label_length);
    if !label.trim_ascii_start().starts_with(b"BEGIN ") || !preceding.ends_with(b"----") {
        return false;
    }
    let is_first_line = preceding.iter().all(|byte| *byte == b'-' || byte.is_ascii_whitespace());
    let body = &after[..after.len().min(MAX_KEY_OFFSET + MIN_KEY_LENGTH)];
    let mut runs = body.split(|byte| !is_base64(byte) && *byte != b'\\');
    is_first_line || runs.any(|run| run.len() >= MIN_KEY_LENGTH && has_both_cases(run))
}

fn confirm_aws(_: &[u8], after: &[u8]) -> bool {
    let token = get_token(after);
    token.len() == 40 && is_random(token) && !token.ends_with(b"EXAMPLEKEY")
}

/// Returns whether the marker is the `type` of a JSON object whose `key` is not a placeholder.
fn is_json_with(before: &[u8], after: &[u8], key: &str) -> bool {
    let has_value = |text: &[u8]| {
        let index = text.windows(key.len()).position(|window| window == key.as_bytes());
        index.is_some_and(|index| {
            let value = text[index + key.len()..].splitn(2, |byte| *byte == b'"').nth(1);
            let placeholders: [&[u8]; 6] = [b"\"", b"<", b"$", b"...", b"YOUR", b"your"];
            value.is_some_and(|value| !placeholders.iter().any(|start| value.starts_with(start)))
        })
    };
    let preceding = before.trim_ascii_end().strip_suffix(b":").unwrap_or_default();
    is_json(before)
        && preceding.trim_ascii_end().ends_with(b"\"type\"")
        && (has_value(before) || has_value(after))
}

fn is_json(start: &[u8]) -> bool {
    start.trim_ascii_start().starts_with(b"{")
}

/// Returns the base64 value that follows a key's name.
fn get_token(text: &[u8]) -> &[u8] {
    let value = &text[text.iter().take_while(|byte| b" \t=:\"'".contains(byte)).count()..];
    &value[..count_base64(value)]
}

/// Tells a generated token from a placeholder such as `XXXX`.
fn is_random(token: &[u8]) -> bool {
    has_both_cases(token) && token.iter().collect::<HashSet<_>>().len() >= 12
}

/// Tells base64 from a hexadecimal digest.
fn has_both_cases(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_lowercase) && text.iter().any(u8::is_ascii_uppercase)
}

fn count_base64(text: &[u8]) -> usize {
    text.iter().take_while(|byte| is_base64(byte)).count()
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(byte)
}

fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_a_key_that_is_saved_as_utf16() {
        let text = "\u{feff}-----BEGIN PRIVATE KEY-----\r\n".encode_utf16();
        assert!(detect_credential(&text.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).is_some());
    }

    #[test]
    fn detects_keys_in_the_forms_that_people_store_them() {
        let body = "AbCdEfGh0123wxYZ".repeat(4);
        let pem = format!("-----BEGIN RSA PRIVATE KEY-----\r\n{body}\r\n");
        for contents in [
            "\u{feff}\n-----BEGIN OPENSSH PRIVATE KEY-----\nshort\n".to_owned(),
            "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\n".to_owned(),
            format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n{pem}"),
            format!("tls:\n  key: |\n    -----BEGIN PRIVATE KEY-----\n    {body}\n"),
            format!("# exported\n-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n{body}\n"),
            format!(r#"{{"key": "-----BEGIN PRIVATE KEY-----\n{body}\n"}}"#),
            r#"{"private_key": "x", "type" : "service_account"}"#.to_owned(),
            r#"{"type":"authorized_user","refresh_token":"x"}"#.to_owned(),
            "PuTTY-User-Key-File-3: ssh-ed25519\n".to_owned(),
            format!("# created today\nAGE-SECRET-KEY-1{}\n", "Q".repeat(58)),
            format!("users:\n- user:\n    client-key-data: {body}\n"),
            format!(r#"{{"client-key-data": "{body}"}}"#),
            format!("data:\n  tls.key: LS0tLS1CRUdJTi{body}\n"),
            format!("[Interface]\nPrivateKey = {}=\n", &body[..43]),
            format!(r#"{{"installed": {{"client_secret": "GOCSPX-{}"}}}}"#, &body[..28]),
            format!("[default]\naws_secret_access_key = {}\n", &body[..40]),
        ] {
            assert!(detect_credential(contents.as_bytes()).is_some(), "{contents}");
        }
    }

    #[test]
    fn ignores_source_and_documentation_that_mention_keys() {
        let body = "AbCdEfGh0123wxYZ".repeat(4);
        for contents in [
            format!("A = '-----BEGIN PRIVATE KEY-----'\nDIGEST = '{}'\n", "0f".repeat(32)),
            format!("AWS_SECRET_ACCESS_KEY={}\n", "X".repeat(40)),
            r#"{"type": "service_account", "private_key": "<YOUR KEY>"}"#.to_owned(),
            "HEADER = '-----BEGIN RSA PRIVATE KEY-----'\nassert key.startswith(HEADER)\n"
                .to_owned(),
            "Paste it:\n-----BEGIN PRIVATE KEY-----\nMIIEv...\n-----END PRIVATE KEY-----"
                .to_owned(),
            format!("-----BEGIN PUBLIC KEY-----\n{body}\n"),
            format!("-----BEGIN CERTIFICATE-----\n{body}\n"),
            r#"if info["type"] == "service_account": use(info["private_key"])"#.to_owned(),
            r#"{"enum": ["service_account"], "required": ["private_key"]}"#.to_owned(),
            "aws_secret_access_key = os.environ['AWS_SECRET_ACCESS_KEY']".to_owned(),
            format!("aws_secret_access_key = {}EXAMPLEKEY", &body[..30]),
        ] {
            assert_eq!(detect_credential(contents.as_bytes()), None, "{contents}");
        }
    }
}
