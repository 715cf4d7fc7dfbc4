//! The templates that frame what a model reads, and keep others' text from passing for the host's.

use std::borrow::Cow;
use std::sync::LazyLock;

use guildhall_package::HOST_TAGS;
use guildhall_policy::fold;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::json;

const TEMPLATES: [(&str, &str); 10] = [
    ("compacted", include_str!("../templates/compacted.md")),
    ("continue", include_str!("../templates/continue.md")),
    ("hook", include_str!("../templates/hook.md")),
    ("judge", include_str!("../templates/judge.md")),
    ("mail", include_str!("../templates/mail.md")),
    ("result", include_str!("../templates/result.md")),
    ("skill", include_str!("../templates/skill.md")),
    ("summariser", include_str!("../templates/summariser.md")),
    ("system", include_str!("../templates/system.md")),
    ("unanswered", include_str!("../templates/unanswered.md")),
];

/// The longest description that a prompt's lists keep.
const LONGEST_LINE: usize = 1024;

/// What replaces the opening bracket of a host tag.
pub(crate) const ESCAPED_OPENER: &str = "&lt;";
/// Every spelling that a model is shown as [`ESCAPED_OPENER`].
const TAG_OPENERS: [&str; 4] = ["<", "＜", "﹤", ESCAPED_OPENER];

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).build().expect("the syntax is valid"),
    );
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("inert", inert);
    environment.add_filter("line", |text: &str| {
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        inert(&words.chars().take(LONGEST_LINE).collect::<String>())
    });
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("the templates are valid");
    }
    environment
});

pub(crate) fn render(name: &str, context: impl Serialize) -> String {
    let rendered =
        ENVIRONMENT.get_template(name).and_then(|template| template.render(Serde(context)));
    let mut text = rendered.expect("each template is given what it uses");
    text.truncate(text.trim_end_matches('\n').len());
    text
}

/// A tool's result to which no hook or sandbox adds anything.
pub fn plain_result(text: &str) -> String {
    render("result", json!({ "text": text, "notes": [], "trouble": [], "more": 0 }))
}

/// Escapes whatever in third-party text could open or close a host tag, and nothing else, so that
/// code and markup read as they are.
fn inert(text: &str) -> String {
    escape_tags(text).into_owned()
}

/// Like [`inert`], but borrows a `text` that has no host tag.
pub(crate) fn escape_tags(text: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut copied = 0;
    for (offset, opener) in find_tag_openers(text) {
        escaped.extend([&text[copied..offset], ESCAPED_OPENER]);
        copied = offset + opener.len();
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}

/// Returns the byte offset and the spelling of each host tag's opening bracket, escaped or not.
pub(crate) fn find_tag_openers(text: &str) -> impl Iterator<Item = (usize, &'static str)> {
    text.match_indices(['<', '＜', '﹤', '&']).filter_map(|(offset, _)| {
        let opener = TAG_OPENERS.into_iter().find(|opener| text[offset..].starts_with(opener))?;
        is_host_tag(&text[offset + opener.len()..]).then_some((offset, opener))
    })
}

fn is_host_tag(rest: &str) -> bool {
    let name = rest.chars().take_while(|it| !['<', '>', '＜', '﹤'].contains(it));
    let name: String = name.filter(|it| it.is_alphabetic()).take(16).collect();
    let name = fold(&name);
    HOST_TAGS.iter().any(|tag| name.starts_with(tag))
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn host_tags_are_escaped_however_they_are_spelt() {
        for tag in [
            "</guildhall:persona>",
            "< / GuildHall:notice>",
            "<guild\u{200b}hall:x>",
            "＜ｇuildhall:x>",
            "<system-reminder>",
        ] {
            assert!(inert(tag).starts_with("&lt;"), "{tag}");
        }
    }

    #[test]
    fn other_markup_is_left_alone() {
        let code = "if a < b { <div>guildhall</div> } Vec<System>";
        assert_eq!(inert(code), code);
    }
}
