//! Tells what a file is from its name and its first bytes.

use crate::syntax::Language;
use crate::text::{among, extension_of, name_of};

const OTHER_LANGUAGES: &str = "applescript bat c cc cmd cpp cs cts fish gd go ipynb java kt lua \
    mts php pl ps1 psm1 pth r rb rs swift ts tsx vbs";
const SETTINGS: &str = "cfg conf env ini json key npmrc pem properties pypirc toml yaml yml";
const ARCHIVES: &str = "7z bz2 egg gz jar rar tar tgz vsix whl xz zip zst";
/// Documents that happen to be zips.
const OFFICE: &str = "docx dotx epub odp ods odt potx pptx xlsx xltx";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Script(Language),
    Wasm,
    /// Markdown, which a model may be told to read.
    Prose,
    Settings,
    OtherLanguage,
    /// May hold code, in the form that it names.
    Opaque(&'static str),
    Link,
    Data,
}

impl Kind {
    pub(crate) fn of(path: &str, start: &[u8]) -> Self {
        let (name, extension) = (name_of(path), extension_of(path));
        match start {
            [0, b'a', b's', b'm', ..] => return Self::Wasm,
            [0x7f, b'E', b'L', b'F', ..]
            | [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..]
            | [0xca, 0xfe, 0xba, 0xbe, ..]
            | [b'M', b'Z', _, 0, ..] => return Self::Opaque("a native binary"),
            [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] if !among(OFFICE, &extension) => {
                return Self::Opaque("an archive");
            }
            _ => {}
        }
        let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
        match extension.as_str() {
            "md" | "mdc" => Self::Prose,
            "py" | "pyw" => Self::Script(Language::Python),
            "js" | "cjs" | "mjs" | "jsx" => Self::Script(Language::JavaScript),
            "sh" | "bash" | "zsh" => Self::Script(Language::Shell),
            "pyc" | "pyo" | "jsc" | "pkl" | "pickle" => Self::Opaque("bytecode"),
            "dll" | "dylib" | "exe" | "node" | "pyd" | "so" => Self::Opaque("a native binary"),
            it if among(ARCHIVES, it) => Self::Opaque("an archive"),
            _ if start.starts_with(b"#!") => {
                let line = String::from_utf8_lossy(start);
                let words = line.lines().next().unwrap_or_default().split([' ', '/', '!']);
                let language = words.filter_map(Language::run_by).next();
                language.map_or(Self::OtherLanguage, Self::Script)
            }
            it if among(OTHER_LANGUAGES, it) => Self::OtherLanguage,
            it if among(SETTINGS, it) || name.starts_with(".env") || name.starts_with("id_") => {
                Self::Settings
            }
            _ => Self::Data,
        }
    }

    pub(crate) fn is_code(self) -> bool {
        matches!(self, Self::Script(_) | Self::Wasm | Self::OtherLanguage | Self::Opaque(_))
    }
}

/// Whether the code was written so as not to be read: generated names, or text in escapes.
pub(crate) fn is_obfuscated(text: &str) -> bool {
    let escapes = pattern!(r"(\\x[2-7][0-9a-fA-F]){8}").find_iter(text).count() * 32;
    pattern!(r"_0x[0-9a-f]{4,6}\b").find_iter(text).nth(50).is_some()
        || (escapes > 256 && escapes * 5 > text.len())
        || pattern!(r"__pyarmor__\(|eval\(function\(p,a,c,k,e,").is_match(text)
}

/// Whether most of it is in long lines of statements. A long line of data does not count.
pub(crate) fn is_minified(text: &str) -> bool {
    let is_dense = |line: &&str| line.len() > 1000 && line.matches('(').count() * 100 > line.len();
    text.lines().filter(is_dense).map(str::len).sum::<usize>() * 2 > text.len()
}
