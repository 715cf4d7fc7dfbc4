//! However a response is split into chunks, the same bytes are masked, and no secret is left.

#![no_main]

use guildhall_access::Redactor;
use libfuzzer_sys::fuzz_target;

const MAX_SECRET_BYTES: usize = 48;

/// Literal bytes, and then which secret follows them, and from which offset.
type Part<'a> = (&'a [u8], bool, u8);

fuzz_target!(|input: ([String; 2], Vec<Part<'_>>, u8)| {
    let (secrets, parts, chunk_length) = input;
    if secrets.iter().any(|secret| secret.is_empty() || secret.len() > MAX_SECRET_BYTES) {
        return;
    }
    let mut body = Vec::new();
    for (literal, is_second, start) in parts {
        let secret = secrets[usize::from(is_second)].as_bytes();
        body.extend([literal, &secret[usize::from(start) % secret.len()..]].concat());
    }
    let redactor = Redactor::new(secrets.iter()).unwrap();
    let mut expected = body.clone();
    redactor.mask(&mut expected);

    let mut stream = redactor.start_stream();
    let mut streamed = Vec::new();
    for chunk in body.chunks(usize::from(chunk_length) + 1) {
        streamed.extend(stream.push(chunk));
    }
    streamed.extend(stream.finish());
    assert_eq!(streamed, expected);
    for secret in secrets.iter().filter(|secret| !secret.contains('*')) {
        assert!(!streamed.windows(secret.len()).any(|window| window == secret.as_bytes()));
    }
});
