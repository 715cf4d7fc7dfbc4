//! Finds credentials that a package ships. A finding names the key or the kind, never the value.

use crate::file::File;
use crate::kind::Kind;
use crate::rule::SHIPPED_CREDENTIAL;
use crate::syntax::Language;
use crate::text::{Lines, extension_of, name_of};

pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    pattern!(
        r"(_key|apikey|accesskey|secretkey|appkey|token|secret|passw(or)?d|_pass|_pat|cookie|",
        r"credentials?|secret_?id|key_id)$"
    )
    .is_match(&name)
}

pub(crate) fn examine(file: &mut File, text: &str) {
    // Documents are full of made-up keys, which cannot be told from real ones.
    let sample = match file.kind {
        Kind::Prose => return,
        Kind::Settings => pattern!("example|sample|template"),
        // Code may well be about templates.
        _ => pattern!(r"\.(example|sample|template)\b"),
    };
    if sample.is_match(name_of(&file.path)) {
        return;
    }
    let is_dotenv = name_of(&file.path).starts_with(".env") || extension_of(&file.path) == "env";
    let lines = Lines::new(text);
    let assignment = match is_dotenv {
        true => pattern!(r#"(?m)^[ \t]*(?:export )?(\w+)[ \t]*=[ \t]*(["']?)([^\s"']{6,})"#),
        // Outside a `.env`, "key" alone is more often a dictionary's or a cache's.
        false => pattern!(
            r"(\w*(?i-u:(?:api|access|secret|app|private)[_-]?key|token|secret|password|_auth))",
            r#"["']?(?:: *&?(?:str|string|bytes|Final|Optional)\b[\w\[\] |]*)?[ \t]*(?::=|[:=])[ \t]*"#,
            r#"(["'`]?)([\w+/=.-]{16,})(?:["'`;\s]|$)"#
        ),
    };
    // Elsewhere a bare word is a variable.
    let needs_quotes = matches!(
        file.kind,
        Kind::Script(Language::Python | Language::JavaScript) | Kind::OtherLanguage
    );
    for found in assignment.captures_iter(text) {
        let (name, value) = (&found[1], &found[3]);
        let is_key = match is_dotenv {
            true => is_secret_name(name),
            false => is_random(value) && !(needs_quotes && found[2].is_empty()),
        };
        if is_key && !is_placeholder(value) {
            file.report(&SHIPPED_CREDENTIAL, lines.of(found.get_match().start()), name);
        }
    }
    let known = pattern!(
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(\s|\\n)+[\w+/]{40}|\bAKIA[0-9A-Z]{16}\b|",
        r"\bgh[pos]_\w{36}|\bxox[bp]-[0-9]{8}[\w-]{20}|\bsk-(ant|proj)-[\w-]{40}"
    );
    for found in known.find_iter(text).filter(|it| !is_placeholder(it.as_str())) {
        let kind =
            if found.as_str().starts_with('-') { "a private key" } else { "an access token" };
        file.report(&SHIPPED_CREDENTIAL, lines.of(found.start()), kind);
    }
}

fn is_placeholder(value: &str) -> bool {
    let made_up = pattern!(
        r"(?i-u)your|xxx|example|change[_-]?me|placeholder|dummy|fake|test|abcdef|123456|",
        r"^[$<{]|\*\*\*"
    );
    !value.is_ascii() || made_up.is_match(value)
}

/// Whether letters and digits alternate as they do in a generated key, and not in a name.
fn is_random(value: &str) -> bool {
    let pairs = value.as_bytes().windows(2);
    pairs.filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count() >= 5
}
