//! The character encodings of the files that Read, Write, Edit and Grep open.

use std::borrow::Cow;
use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EUC_JP, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

const BLOCK_BYTES: usize = 64 << 10;
/// A file that is ASCII for this many blocks counts as UTF-8.
const MAX_ASCII_BLOCKS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Detection {
    pub(super) encoding: &'static Encoding,
    /// Whether the file has neither a byte-order mark nor valid UTF-8.
    pub(super) is_guess: bool,
}

/// Detects the encoding of a file from its start. Returns `None` for a binary file.
pub(super) fn detect_encoding(mut reader: impl Read) -> io::Result<Option<Detection>> {
    let mut sample = Vec::with_capacity(BLOCK_BYTES);
    // Returns whether the end of the file is reached.
    let mut append_block = |sample: &mut Vec<u8>| -> io::Result<bool> {
        Ok(reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(sample)? < BLOCK_BYTES)
    };
    let mut is_complete = append_block(&mut sample)?;
    if let Some((encoding, _)) = Encoding::for_bom(&sample) {
        let is_text = !encoding.decode(&sample).0.contains('\0');
        return Ok(is_text.then_some(Detection { encoding, is_guess: false }));
    }
    if sample.contains(&0) {
        let encoding = [UTF_16LE, UTF_16BE].into_iter().find(|order| is_utf16(&sample, order));
        return Ok(encoding.map(|encoding| Detection { encoding, is_guess: true }));
    }
    for _ in 0..MAX_ASCII_BLOCKS {
        if is_complete || !sample.is_ascii() {
            break;
        }
        sample.clear();
        is_complete = append_block(&mut sample)?;
    }
    // The first non-ASCII byte may be the last of its block.
    is_complete = is_complete || append_block(&mut sample)?;
    let is_valid_utf8 = match str::from_utf8(&sample) {
        Ok(_) => true,
        Err(error) => !is_complete && error.error_len().is_none(),
    };
    if is_valid_utf8 || is_damaged_utf8(&sample) {
        return Ok(Some(Detection { encoding: UTF_8, is_guess: !is_valid_utf8 }));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, is_complete);
    let mut encoding = detector.guess(None, Utf8Detection::Deny);
    // A short GBK text often scores higher as EUC-JP, but Japanese text has kana.
    let is_kana = |character: char| ('ぁ'..='ヺ').contains(&character);
    if encoding == EUC_JP && !encoding.decode(&sample).0.contains(is_kana) {
        encoding = detector.guess(Some(b"cn"), Utf8Detection::Deny);
    }
    Ok(Some(Detection { encoding, is_guess: true }))
}

/// Returns whether `sample` is mostly ASCII text in `encoding`. chardetng does not detect UTF-16.
fn is_utf16(sample: &[u8], encoding: &'static Encoding) -> bool {
    let text = encoding.decode_without_bom_handling(&sample[..sample.len().min(1024)]).0;
    text.contains(char::is_whitespace)
        && !text.contains(|character: char| character.is_control() && !character.is_whitespace())
        && 2 * text.chars().filter(char::is_ascii).count() > text.chars().count()
}

/// Returns whether `sample` has more multi-byte UTF-8 characters than invalid sequences.
/// chardetng rules UTF-8 out at the first invalid byte, which would garble a truncated log.
fn is_damaged_utf8(sample: &[u8]) -> bool {
    let valid_characters = sample.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
    let invalid_count = sample.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    valid_characters.filter(|character| !character.is_ascii()).count() > invalid_count
}

/// Wraps `reader` in one that yields UTF-8. UTF-8 input passes through without validation.
pub(super) fn transcode(reader: impl Read, encoding: &'static Encoding) -> impl Read {
    let encoding = Some(encoding).filter(|encoding| *encoding != UTF_8);
    DecodeReaderBytesBuilder::new().encoding(encoding).bom_sniffing(false).build(reader)
}

/// A decoded file, whose `text` encodes to exactly the original bytes.
pub(super) struct TextFile {
    /// Without the byte-order mark.
    pub(super) text: String,
    pub(super) encoding: &'static Encoding,
    bom: Vec<u8>,
}

impl TextFile {
    /// Returns `None` if `bytes` do not survive a round trip through `encoding`.
    pub(super) fn decode(mut bytes: Vec<u8>, encoding: &'static Encoding) -> Option<Self> {
        let bom_length = Encoding::for_bom(&bytes).map_or(0, |(_, length)| length);
        let bom = bytes.drain(..bom_length).collect();
        let text = if encoding == UTF_8 {
            String::from_utf8(bytes).ok()?
        } else {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes)?;
            (encode_lossy(&text, encoding) == bytes).then(|| text.into_owned())?
        };
        Some(Self { text, encoding, bom })
    }

    pub(super) fn has_bom(&self) -> bool {
        !self.bom.is_empty()
    }

    /// Encodes `text` as this file is encoded. The error is the first character that would not
    /// survive a round trip.
    pub(super) fn encode<'a>(&self, text: &'a str) -> Result<Cow<'a, [u8]>, char> {
        let bytes = encode_lossy(text, self.encoding);
        let decoded = self.encoding.decode_without_bom_handling(&bytes).0;
        if decoded != text {
            let mut characters = decoded.chars();
            let changed = text.chars().find(|character| characters.next() != Some(*character));
            return Err(changed.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        Ok(if self.bom.is_empty() { bytes } else { [&self.bom, &*bytes].concat().into() })
    }
}

/// encoding_rs has no UTF-16 encoder.
fn encode_lossy<'a>(text: &'a str, encoding: &'static Encoding) -> Cow<'a, [u8]> {
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        encoding.encode(text).0
    }
}
