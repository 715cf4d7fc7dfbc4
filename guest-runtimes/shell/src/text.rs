//! Carries bytes that are not UTF-8, such as GBK, through variables and the text utilities.
//!
//! They work on strings, and would turn each such byte into U+FFFD: `sed -i` would destroy a file.
//! So those bytes go in as characters of a private-use plane, and come out as bytes again.

use std::borrow::Cow;

use memchr::memmem;

use crate::is_among;

/// bashkit's utilities that work on bytes, and so are given them as they are.
const BYTEWISE: &str = "base32 basenc cksum cmp dd egrep fgrep grep hexdump md5sum od \
    sha1sum sha224sum sha256sum sha384sum sha512sum shasum strings truncate xxd";

/// Those that would drop the carriage return from each CRLF, unless it too has a stand-in.
const DROPS_RETURNS: &str = "comm expand join nl paste rev shuf tac unexpand";

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The byte `b` stands as this character plus `b`.
const FIRST_STAND_IN: u32 = 0x10_FE00;

/// How each stand-in starts, in UTF-8.
const LEAD: &[u8] = &[0xF4, 0x8F];

pub fn is_used_by(utility: &str) -> bool {
    !is_among(utility, BYTEWISE)
}

/// A file or an input as a utility must be given it.
pub fn prepare(utility: &str, mut bytes: Vec<u8>) -> Vec<u8> {
    if !is_used_by(utility) {
        return bytes;
    }
    // The real jq skips a byte order mark.
    if utility == "jq" && bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    match decode(bytes) {
        text if is_among(utility, DROPS_RETURNS) => text.replace('\r', "\u{10FE0D}").into(),
        text => text.into(),
    }
}

pub fn decode(bytes: Vec<u8>) -> String {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if memmem::find(text.as_bytes(), LEAD).is_none() => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let mut text = String::with_capacity(bytes.len() + 3 * invalid);
    let stand_in = |byte: &u8| char::from_u32(FIRST_STAND_IN + u32::from(*byte));
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            // A character that could be taken for a stand-in is carried as its bytes.
            if u32::from(character) >= FIRST_STAND_IN {
                let mut buffer = [0; 4];
                character.encode_utf8(&mut buffer);
                text.extend(buffer.iter().filter_map(stand_in));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

pub fn encode(mut text: &[u8]) -> Cow<'_, [u8]> {
    if memmem::find(text, LEAD).is_none() {
        return text.into();
    }
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [0xF4, 0x8F, high @ 0xB8..=0xBB, low, rest @ ..] => ((high << 6) | (low & 0x3F), rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return bytes.into(),
        };
        bytes.push(byte);
        text = rest;
    }
}
