//! Reads one file, and applies the rules that need no other.

use std::collections::BTreeSet;
use std::io::{self, Read};

use cap_std::fs::Dir;

use crate::kind::{self, Kind};
use crate::prompts::{self, Context};
use crate::rule::{OBFUSCATED, OTHER_LANGUAGE, Rule, UNREVIEWED};
use crate::syntax::{Language, Outline};
use crate::text::{digest, extension_of};
use crate::{Finding, component, connectors, credentials, literal, walk};

/// The most that a package's loader takes as a prompt.
pub(crate) const LARGEST_TEXT: usize = 8 << 20;
/// The most that the sandbox takes as a component.
const LARGEST_WASM: usize = 128 << 20;
/// A syntax tree takes some fifty times the memory of its source.
const LARGEST_SCRIPT: usize = 2 << 20;
/// A larger bundle is libraries for the most part, whose findings would bury the package's.
const LARGEST_MINIFIED: usize = 128 << 10;

pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) kind: Kind,
    pub(crate) digest: String,
    pub(crate) outline: Outline,
    /// The origins of the URLs in a file of settings.
    pub(crate) origins: BTreeSet<String>,
    /// Whether it is a prompt with commands that run when it is loaded.
    pub(crate) has_commands: bool,
    pub(crate) findings: Vec<Finding>,
    /// Whether some of it is code that the rules could not read.
    pub(crate) is_unreviewed: bool,
}

impl File {
    pub(crate) fn new(path: &str, kind: Kind) -> Self {
        Self {
            path: path.into(),
            kind,
            digest: String::new(),
            outline: Outline::default(),
            origins: BTreeSet::new(),
            has_commands: false,
            findings: Vec::new(),
            is_unreviewed: false,
        }
    }

    pub(crate) fn read(folder: &Dir, path: &str, context: &Context) -> Self {
        let mut file = Self::new(path, Kind::Data);
        if file.examine(folder, context).is_err() {
            file.give_up(&UNREVIEWED, "unreadable");
        }
        file
    }

    fn examine(&mut self, folder: &Dir, context: &Context) -> io::Result<()> {
        let (mut source, mut bytes) = (walk::open(folder, &self.path)?, Vec::new());
        source.by_ref().take(256).read_to_end(&mut bytes)?;
        self.kind = Kind::of(&self.path, &bytes);
        let largest = match self.kind {
            Kind::Data => 0,
            Kind::Wasm => LARGEST_WASM,
            Kind::Script(_) => LARGEST_SCRIPT,
            _ => LARGEST_TEXT,
        };
        source.by_ref().take(largest as u64).read_to_end(&mut bytes)?;
        self.digest = digest(&[&bytes]);
        let mut rest = Vec::new();
        while source.by_ref().take(1 << 20).read_to_end(&mut rest)? > 0 {
            self.digest = digest(&[self.digest.as_bytes(), &rest]);
            rest.clear();
        }
        match self.kind {
            Kind::Data => {}
            Kind::Opaque(what) => self.give_up(&UNREVIEWED, what),
            _ if bytes.len() > largest => self.give_up(&UNREVIEWED, "too large"),
            Kind::Wasm => component::examine(self, &bytes),
            _ => self.examine_text(&String::from_utf8_lossy(&bytes), context),
        }
        Ok(())
    }

    fn examine_text(&mut self, text: &str, context: &Context) {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        credentials::examine(self, &text);
        match self.kind {
            Kind::Script(language) => self.examine_script(language, &text, 1),
            Kind::Prose => prompts::examine(self, &text, context),
            Kind::Settings => {
                self.origins = literal::origins(&text).collect();
                connectors::examine(self, &text);
            }
            _ => match extension_of(&self.path).as_str() {
                "" => self.give_up(&OTHER_LANGUAGE, "by its #! line"),
                extension => self.give_up(&OTHER_LANGUAGE, &format!("*.{extension}")),
            },
        }
    }

    pub(crate) fn examine_script(&mut self, language: Language, text: &str, first_line: usize) {
        if kind::is_obfuscated(text) {
            return self.give_up(&OBFUSCATED, &format!("{} KB", text.len().div_ceil(1000)));
        }
        if kind::is_minified(text) {
            self.give_up(&UNREVIEWED, "minified");
            if text.len() > LARGEST_MINIFIED {
                return;
            }
        }
        self.outline(vec![(language, text.into(), first_line)]);
    }

    /// Takes in its scripts, each with its first line.
    pub(crate) fn outline(&mut self, scripts: Vec<(Language, String, usize)>) {
        self.outline = Outline::of(scripts);
        if self.outline.is_partial {
            self.give_up(&UNREVIEWED, "could not be parsed");
        }
    }

    pub(crate) fn report(&mut self, rule: &Rule, line: usize, subject: &str) {
        self.findings.push(Finding::new(rule, &self.path, line, subject));
    }

    pub(crate) fn give_up(&mut self, rule: &Rule, why: &str) {
        self.is_unreviewed = true;
        self.findings.push(Finding::new(rule, &self.path, 1, why).bound_to(&self.digest));
    }
}
