//! Keeps from the grammars' scanners, which are written in C, the input that they mishandle.

use std::borrow::Cow;
use std::collections::HashSet;

use super::Language;

/// Python's scanner overruns its state's buffer from 384 levels of indentation. CPython allows 100.
const MOST_INDENTS: usize = 300;

/// Bytes that are safe to parse, at the same offsets as the source's.
pub(super) fn safe_input(language: Language, source: &str) -> Option<Cow<'_, [u8]>> {
    match language {
        Language::Python if indents(source) > MOST_INDENTS => None,
        // The shell's scanner hands whole code points to `isdigit`, which indexes a table of bytes.
        Language::Shell => {
            Some(source.bytes().map(|it| if it.is_ascii() { it } else { b'%' }).collect())
        }
        _ => Some(source.as_bytes().into()),
    }
}

/// How many widths of indentation there are, measured as the scanner does. No nesting is deeper.
fn indents(source: &str) -> usize {
    let (mut widths, mut width) = (HashSet::new(), 0);
    for line in source.split('\n') {
        let code = line.trim_start_matches([' ', '\t', '\r', '\x0c']);
        for blank in line[..line.len() - code.len()].bytes() {
            width = match blank {
                b' ' => width + 1,
                b'\t' => width + 8,
                _ => 0_usize,
            };
        }
        // Indentation carries on past a backslash.
        if !matches!(code, "\\" | "\\\r") {
            widths.insert(std::mem::take(&mut width));
        }
    }
    widths.len()
}
