//! The names of a zip's entries, which may be in UTF-8 or in GB18030 and need not say which.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;

const UTF8_FLAG: u16 = 1 << 11;
/// The everyday letters of Greek, Cyrillic, Armenian, Hebrew and Arabic.
const ALPHABETS: [RangeInclusive<char>; 5] = [
    '\u{386}'..='\u{3ce}',
    '\u{400}'..='\u{45f}',
    '\u{531}'..='\u{587}',
    '\u{5d0}'..='\u{5ea}',
    '\u{621}'..='\u{6d3}',
];

/// `raw` are the names as the zip crate has them, and `start` is where the central directory is.
pub(crate) fn decode(
    mut zip: impl Read + Seek,
    start: u64,
    raw: &[Vec<u8>],
) -> io::Result<Vec<String>> {
    zip.seek(SeekFrom::Start(start))?;
    let (mut is_unicode, mut record) = (Vec::new(), [0; 46]);
    while zip.read_exact(&mut record).is_ok() && record.starts_with(b"PK\x01\x02") {
        // The zip crate keeps one entry of each name, and other tools may keep another.
        let name = raw.get(is_unicode.len());
        let name = name.ok_or_else(|| io::Error::other("two of its entries have one name"))?;
        let [flags, length, extra, comment] =
            [8, 28, 30, 32].map(|at| u16::from_le_bytes([record[at], record[at + 1]]));
        let mut stored = vec![0; length.into()];
        zip.read_exact(&mut stored)?;
        zip.seek_relative(i64::from(extra) + i64::from(comment))?;
        // They differ where an extra field gives the name in Unicode.
        is_unicode.push(flags & UTF8_FLAG != 0 || stored != *name);
    }
    is_unicode.resize(raw.len(), false);
    let names = raw.iter().zip(is_unicode);
    let unmarked: Vec<_> = names.clone().filter(|it| !it.1).map(|it| it.0.as_slice()).collect();
    let is_chinese = is_gb18030(&unmarked.join(&b'/'));
    let text = |(name, is_unicode): (&Vec<u8>, bool)| match is_chinese && !is_unicode {
        true => encoding_rs::GB18030.decode_without_bom_handling(name).0.into(),
        false => String::from_utf8_lossy(name).into(),
    };
    Ok(names.map(text).collect())
}

/// macOS writes UTF-8 without marking it. And some common Chinese words in GB18030 are valid UTF-8
/// by chance, where they read as a jumble of two-byte characters: `目录` as `Ŀ¼`.
fn is_gb18030(names: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(names) else { return true };
    let could_be = names.iter().all(|byte| !matches!(byte, 0x80..=0xa0 | 0xe0..));
    let mut words = text.split(|it: char| it.is_ascii() && !it.is_ascii_alphabetic());
    could_be && !words.all(is_word)
}

fn is_word(word: &str) -> bool {
    let others: Vec<_> = word.chars().filter(|it| !it.is_ascii()).collect();
    let is_latin = |it: &char| matches!(it, 'À'..='ț' | '\u{300}'..='\u{328}');
    matches!(others[..], [] | [..='ÿ'])
        || (word.contains(|it: char| it.is_ascii()) && others.iter().all(is_latin))
        || ALPHABETS.iter().any(|alphabet| others.iter().all(|it| alphabet.contains(it)))
}

#[test]
fn names_that_are_valid_either_way_are_read_as_words() {
    for name in ["目录.md", "API目录", "图片/a.png", "学习", "系统", "状态", "说明"] {
        assert!(is_gb18030(&encoding_rs::GB18030.encode(name).0), "{name}");
    }
    for name in ["目录.md", "résumé.md", "a · b", "café/añejo", "да.md", "ναι", "한국", "a.md"]
    {
        assert!(!is_gb18030(name.as_bytes()), "{name}");
    }
}
