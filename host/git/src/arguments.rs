//! A command line as git reads it. A command takes the options that it knows, and any that is left
//! over is an error, so none is ever ignored.

use std::str::FromStr;

use crate::error::{Error, Result, fatal};

/// The options whose value may be the next word.
const VALUED: &str = "-n -S -G -L --max-count --skip --since --after --until --before --author \
    --committer --grep --date --diff-filter --exclude --exclude-from --sort --match";
/// The short options whose value, if they have one, is the rest of their word.
const ATTACHED: &str = "UMu";

pub(crate) struct Arguments {
    command: String,
    options: Vec<(String, Option<String>)>,
    pub(crate) operands: Vec<String>,
    /// What follows `--`, if there is one.
    pub(crate) paths: Option<Vec<String>>,
}

impl Arguments {
    pub(crate) fn parse(command: &str, words: &[String]) -> Result<Self> {
        let (mut options, mut operands, mut words) =
            (Vec::new(), Vec::new(), words.iter().cloned());
        let is_valued = |name: &str| {
            VALUED.split(' ').any(|it| it == name) && (name, command) != ("-n", "shortlog")
        };
        let mut paths = None;
        while let Some(word) = words.next() {
            let mut found = Vec::new();
            match word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                None => operands.push(word),
                Some("-") => paths = Some(words.by_ref().collect()),
                Some(count) if count.bytes().all(|it| it.is_ascii_digit()) => {
                    found.push(("-n".into(), Some(count.into())));
                }
                Some(long) if long.starts_with('-') => found.push(match word.split_once('=') {
                    Some((name, value)) => (name.into(), Some(value.into())),
                    None => (word, None),
                }),
                Some(letters) => {
                    for (at, letter) in letters.char_indices() {
                        let (name, rest) =
                            (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                        let takes_rest = is_valued(&name) || ATTACHED.contains(letter);
                        found.push((name, (takes_rest && !rest.is_empty()).then(|| rest.into())));
                        if takes_rest {
                            break;
                        }
                    }
                }
            }
            if let Some((name, value @ None)) = found.last_mut()
                && is_valued(name)
            {
                let Some(next) = words.next() else {
                    return fatal(format!("{name} needs a value"));
                };
                *value = Some(next);
            }
            options.extend(found);
        }
        Ok(Self { command: command.into(), options, operands, paths })
    }

    /// Takes each option that has one of `names`, in which spaces separate the spellings.
    pub(crate) fn all(&mut self, names: &str) -> Vec<Option<String>> {
        let is_meant = |(name, _): &mut (String, _)| names.split(' ').any(|it| it == name);
        self.options.extract_if(.., is_meant).map(|(_, value)| value).collect()
    }

    /// An option that has a value is no flag, and is left over.
    pub(crate) fn flag(&mut self, names: &str) -> bool {
        let is_meant = |(name, value): &mut (String, Option<String>)| {
            value.is_none() && names.split(' ').any(|it| it == name)
        };
        self.options.extract_if(.., is_meant).count() > 0
    }

    /// The last such option's value, which is `default` where it has none.
    pub(crate) fn optional(&mut self, names: &str, default: &str) -> Option<String> {
        self.all(names).pop().map(|value| value.unwrap_or_else(|| default.into()))
    }

    pub(crate) fn value(&mut self, names: &str) -> Option<String> {
        self.optional(names, "")
    }

    pub(crate) fn values(&mut self, names: &str) -> Vec<String> {
        self.all(names).into_iter().flatten().collect()
    }

    pub(crate) fn number<T: FromStr>(&mut self, names: &str) -> Result<Option<T>> {
        let parse =
            |text: String| text.parse().or_else(|_| fatal(format!("'{text}': not an integer")));
        self.value(names).map(parse).transpose()
    }

    pub(crate) fn add(&mut self, flag: &str) {
        self.options.push((flag.into(), None));
    }

    /// For a command that takes nothing but paths.
    pub(crate) fn all_paths(&mut self) -> Vec<String> {
        self.operands.drain(..).chain(self.paths.take().into_iter().flatten()).collect()
    }

    pub(crate) fn lacks<T>(&self, what: &str) -> Result<T> {
        Err(Error::Lacks(format!("{} {what}", self.command)))
    }

    /// Fails on an option that the command has not taken.
    pub(crate) fn end(&mut self) -> Result<()> {
        // Output is never a terminal, so it has no colour anyway.
        let is_plain = |(name, value): &(String, Option<String>)| {
            name == "--no-color"
                || (name == "--color" && matches!(value.as_deref(), Some("never" | "auto")))
        };
        match self.options.iter().find(|option| !is_plain(option)) {
            Some((name, None)) => self.lacks(name),
            Some((name, Some(value))) => self.lacks(&format!("{name}={value}")),
            None => Ok(()),
        }
    }
}
