//! One spelling for all that a file system or a reader may take for the same name.

use std::borrow::Cow;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// Normalises and case-folds `text`, and drops the invisible characters that HFS+ ignores.
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        // Normalising a name must not split it, as it would at a full-width slash.
        let name = |name: &str| -> String {
            let visible = name.chars().filter(|character| !is_ignorable(*character));
            let folded = visible.nfkd().default_case_fold().nfkd();
            folded.map(|character| if character == '/' { '／' } else { character }).collect()
        };
        Cow::Owned(text.split('/').map(name).collect::<Vec<_>>().join("/"))
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

fn is_ignorable(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{206f}' | '\u{feff}')
}
