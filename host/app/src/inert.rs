//! Makes text from packages and models safe to print: it can move no cursor and reorder no line.

/// For names and messages. It stays on one line, and nothing in it is invisible.
pub fn line(text: &str) -> String {
    escape(text, |character| is_dangerous(character) || is_invisible(character))
}

/// For prose, which keeps its lines, its tabs, and the joiners that scripts and emoji need.
pub fn text(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), |character| {
        is_dangerous(character) && !"\n\t".contains(character)
    })
}

/// For JSON, which means the same with these characters escaped.
pub fn json(json: &str) -> String {
    let escaped = |character: char| match is_dangerous(character) && character != '\n' {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.into(),
    };
    json.chars().map(escaped).collect()
}

/// The first line of `text`, or as much of it as fits a glance.
pub fn glance(text: &str) -> String {
    const LONGEST: usize = 100;
    let text = text.trim();
    let start: String = text.lines().next().unwrap_or_default().chars().take(LONGEST).collect();
    line(&start) + if start.len() < text.len() { " …" } else { "" }
}

fn escape(text: &str, needs_it: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_it(character) {
            escaped.extend(character.escape_default())
        } else {
            escaped.push(character)
        }
    }
    escaped
}

/// Controls, line separators, and the marks that reorder text.
fn is_dangerous(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{206f}')
        || matches!(character, '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_invisible_characters_are_spelt_out() {
        let hostile = "a\x1b[2J\n\u{202e}\u{200d}中\u{9b}";
        assert_eq!(line(hostile), r"a\u{1b}[2J\n\u{202e}\u{200d}中\u{9b}");
        assert_eq!(text(hostile), "a\\u{1b}[2J\n\\u{202e}\u{200d}中\\u{9b}");
        assert_eq!(json("\"\u{9b}\u{202e}\""), r#""\u009b\u202e""#);
    }
}
