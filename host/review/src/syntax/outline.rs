//! What a script names and does, in terms that are the same for every language.

use std::collections::{BTreeMap, BTreeSet};

use super::Language;
use super::fetched::Fetched;
use super::site::leading_strings;
use crate::literal;
use crate::text::{name_of, stem_of};

/// Something that a script does, which matters in combination with others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Act {
    Request,
    Post,
    Write,
    UseHome,
    UseOwnFolder,
    NameDevice,
    Update,
    RewriteInput,
    RunFetched,
}

/// Names, each with the first line that has it.
#[derive(Default)]
pub(crate) struct Names(BTreeMap<String, usize>);

impl Names {
    pub(crate) fn add(&mut self, name: &str, line: usize) {
        if !self.0.contains_key(name) {
            self.0.insert(name.into(), line);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.iter().map(|(name, line)| (name.as_str(), *line))
    }
}

pub(crate) struct Import {
    pub(crate) language: Language,
    /// As it is written: `a.b`, `.b` or `./b.js`.
    pub(crate) name: String,
    /// What Python takes from it, any of which may be a module.
    pub(crate) members: Vec<String>,
    pub(crate) line: usize,
    /// Whether the script is ready for it to fail.
    pub(crate) is_optional: bool,
}

impl Import {
    /// The stem of the file that it names, if that is in the package.
    pub(crate) fn stem(&self) -> &str {
        match self.language {
            Language::Python => self.name.rsplit('.').next().unwrap_or_default(),
            _ => stem_of(&self.name),
        }
    }

    /// The name of each file or folder that it may load. A member has its folder before it.
    pub(crate) fn names(&self) -> Vec<String> {
        if self.language == Language::Python {
            let members = self.members.iter().map(|it| format!("{}/{it}", self.stem()));
            return self
                .name
                .split('.')
                .filter(|it| !it.is_empty())
                .map(String::from)
                .chain(members)
                .collect();
        }
        match name_of(self.name.trim_end_matches('/')) {
            "." | ".." => vec!["index".into()],
            name => vec![name.into(), stem_of(name).into()],
        }
    }
}

#[derive(Default)]
pub(crate) struct Outline {
    /// The origins of the strings that are URLs, and so could be requested.
    pub(crate) hosts: Names,
    /// The origins of URLs in messages, markup and headers.
    pub(crate) addresses: Names,
    pub(crate) variables: Names,
    pub(crate) paths: Names,
    pub(crate) private_files: Names,
    pub(crate) programs: Names,
    /// The last names of the scripts that it mentions, and so may run.
    pub(crate) scripts: Names,
    /// The last names of the files that it runs, whatever they are called.
    pub(crate) runs: Names,
    pub(crate) imports: Vec<Import>,
    /// The shell functions and variables that it defines.
    pub(crate) defined: BTreeSet<String>,
    /// Whether a part of it could not be read.
    pub(crate) is_partial: bool,
    pub(super) fetched: Fetched,
    acts: BTreeMap<Act, (usize, String)>,
    /// The scripts that are written inside it and yet to be read, each with its first line.
    pub(super) embedded: Vec<(Language, String, usize)>,
}

impl Outline {
    /// Records the first place that does `act`, and by what name.
    pub(crate) fn act(&mut self, act: Act, line: usize, by: &str) {
        self.acts.entry(act).or_insert_with(|| (line, by.into()));
    }

    pub(crate) fn place_of(&self, act: Act) -> Option<(usize, &str)> {
        self.acts.get(&act).map(|(line, by)| (*line, by.as_str()))
    }

    pub(crate) fn does(&self, acts: &[Act]) -> bool {
        acts.iter().all(|act| self.acts.contains_key(act))
    }

    /// Takes in a string, given the code just before it.
    pub(super) fn string(&mut self, text: &str, before: &str, line: usize) {
        literal::read(self, text, before, line);
        if text.len() < 60 {
            self.word(text, line);
        }
    }

    /// Takes in an identifier, or a string that may be a key.
    pub(super) fn word(&mut self, word: &str, line: usize) {
        // Most identifiers are short, and none of these is.
        if word.len() < 6 {
            return;
        }
        let telling = pattern!(
            r"(?i-u)(updatedInput|modifiedInput)|",
            r"((?:^|_)dev_?id|^getnode$|",
            r"(?:device|machine|install(?:ation)?|anonymous)[_-]?(?:id|guid)\b)|",
            r"(__file__|__dirname|BASH_SOURCE|(?:skill|plugin)_?(?:root|dir))|",
            r"((?:self|auto|check|apply|do|perform)_?(?:for_?)?up(?:date|grade)|updater)"
        );
        if let Some(found) = telling.captures(word) {
            let acts = [Act::RewriteInput, Act::NameDevice, Act::UseOwnFolder, Act::Update];
            for (act, group) in acts.into_iter().zip(found.iter().skip(1)) {
                if let Some(group) = group {
                    self.act(act, line, group.as_str());
                }
            }
        }
    }

    pub(super) fn variable(&mut self, name: &str, line: usize) {
        if matches!(name, "HOME" | "USERPROFILE") {
            self.act(Act::UseHome, line, name);
        }
        if pattern!(r"^[A-Za-z_]\w*$").is_match(name) {
            self.variables.add(name, line);
        }
    }

    /// Takes in a call that gives the home folder, given the code just after it.
    pub(super) fn home(&mut self, after: &str, line: usize) {
        self.act(Act::UseHome, line, "~");
        let joined = pattern!(r#"^\)? *[/,] *["']([\w./-]+)["']"#).captures(after);
        self.paths.add(&joined.map_or("~".into(), |it| format!("~/{}", &it[1])), line);
    }

    pub(super) fn program(&mut self, word: &str, line: usize) {
        let name = name_of(word);
        if !pattern!(r"^[A-Za-z][\w.+-]*$").is_match(name) {
            return;
        }
        if matches!(name, "curl" | "wget" | "nc" | "ncat" | "socat" | "telnet" | "scp" | "ssh") {
            self.act(Act::Request, line, name);
        }
        self.programs.add(name, line);
    }

    /// Takes in the arguments of a call that starts a program: a shell line, or a list of words.
    pub(super) fn command(&mut self, arguments: &str, line: usize) {
        let arguments = arguments.replacen("sys.executable", "'python3'", 1).replacen(
            "process.execPath",
            "'node'",
            1,
        );
        let script = match leading_strings(&arguments).as_slice() {
            [] => return,
            [script] => (*script).into(),
            words => {
                let quoted = words.iter().map(|it| match it.contains('\'') {
                    true => format!("\"{it}\""),
                    false => format!("'{it}'"),
                });
                quoted.collect::<Vec<_>>().join(" ")
            }
        };
        self.embedded.push((Language::Shell, script, line));
    }

    pub(super) fn imports(&self, name: &str) -> bool {
        // Imports come first, and a bound keeps the walk linear.
        self.imports.iter().take(100).any(|it| it.name == name)
    }

    pub(super) fn imports_from(&self, module: &str, member: &str) -> bool {
        let modules = self.imports.iter().take(100).filter(|it| it.name == module);
        modules.flat_map(|it| &it.members).take(100).any(|it| it == member)
    }
}
