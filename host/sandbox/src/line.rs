//! Command lines that need no shell. Most hooks are one: an interpreter, and a script's path.
//!
//! The shell would only start that interpreter, and takes about as long to start itself. Whatever
//! is not plainly such a line is left to it.

use crate::Command;

const INTERPRETERS: [&str; 3] = ["node", "python", "python3"];

/// The one command that `shell` would start, if that is all that it would do.
pub(crate) fn sole_command(shell: &Command) -> Option<Command> {
    let [program, option, line] = shell.argv.as_slice() else { return None };
    (program == "/bin/bash" && option == "-c").then_some(())?;
    let argv = words(line, shell)?;
    INTERPRETERS.contains(&argv.first()?.as_str()).then(|| Command { argv, ..shell.clone() })
}

/// Knows plain characters, double quotes around them, and variables that hold only those.
fn words(line: &str, shell: &Command) -> Option<Vec<String>> {
    let (mut words, mut word, mut quoted, mut rest) = (Vec::new(), None::<String>, false, line);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        if character == ' ' && !quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match character {
            '"' => quoted = !quoted,
            '$' => {
                let name;
                (name, rest) = match rest.strip_prefix('{') {
                    Some(braced) => braced.split_once('}')?,
                    None => rest.split_at(rest.find(|it| !is_in_name(it)).unwrap_or(rest.len())),
                };
                let is_plain = |value: &&str| !value.is_empty() && value.chars().all(is_plain);
                word.push_str(shell.variable(name).filter(is_plain)?);
            }
            _ if character == ' ' || is_plain(character) => word.push(character),
            _ => return None,
        }
    }
    words.extend(word);
    (!quoted).then_some(words)
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Whether the shell takes it as it is, wherever it stands in an argument.
fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "-_./=:,+".contains(character)
}
