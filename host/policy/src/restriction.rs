//! An entry of `deny` or `ask`. These add up over tables and files, and never grant.

use std::fmt;
use std::path::Path;

use serde::Deserialize;

use crate::net::NetRule;
use crate::{Action, Glob, GuestPath, Origin, PolicyError, Rights, Rule, Tool, fold};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Restriction {
    /// Whether a person may approve what it covers.
    pub(crate) asks: bool,
    pub(crate) target: Target,
    pub(crate) origin: Origin,
    pub(crate) in_ceiling: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Read(Pattern),
    Write(Pattern),
    Net(NetRule),
    Tool(Tool),
}

/// Guest paths, compared folded: a glob, or else a subtree.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "GuestPath")]
pub(crate) struct Pattern {
    text: GuestPath,
    folded: GuestPath,
    glob: Option<Glob>,
}

impl Restriction {
    pub(crate) fn covers(&self, action: &Action) -> bool {
        match (&self.target, action) {
            (Target::Read(pattern), Action::Read(path))
            | (Target::Write(pattern), Action::Write(path)) => pattern.covers(path),
            // A write could destroy, unseen, what may not be read.
            (Target::Read(pattern), Action::Write(path)) => !self.asks && pattern.covers(path),
            (Target::Net(rule), Action::Request { method, url }) => rule.restricts(method, url),
            (Target::Net(rule), Action::Fetch(url)) => rule.restricts("GET", url),
            (Target::Net(rule), Action::Connect(address)) => rule.closes(*address),
            (Target::Tool(tool), Action::Tool { name, .. }) => tool == name,
            _ => false,
        }
    }

    /// Whether it holds back all that `other` does, and as strictly.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.asks <= other.asks
            && match (&self.target, &other.target) {
                (Target::Read(own), Target::Read(other))
                | (Target::Write(own), Target::Write(other)) => own.includes(other),
                (Target::Read(own), Target::Write(other)) => !self.asks && own.includes(other),
                (Target::Net(own), Target::Net(other)) => own.restricts_all_of(other),
                (own, other) => own == other,
            }
    }

    pub(crate) fn denies_reading(&self, path: &GuestPath) -> bool {
        !self.asks && matches!(&self.target, Target::Read(pattern) if pattern.covers(path))
    }

    pub(crate) fn rule(&self) -> Rule {
        let text = match self.asks {
            true => format!("`{}` needs approval", self.target),
            false => format!("`{}` is denied", self.target.entry()),
        };
        Rule { origin: self.origin.clone(), text }
    }
}

impl Target {
    fn entry(&self) -> &dyn fmt::Display {
        match self {
            Self::Read(pattern) | Self::Write(pattern) => &pattern.text,
            Self::Net(rule) => rule,
            Self::Tool(tool) => tool,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = match self {
            Self::Read(_) => "read",
            Self::Write(_) => "write",
            Self::Net(_) => "net",
            Self::Tool(_) => "tool",
        };
        write!(f, "{key} {}", self.entry())
    }
}

impl Rights {
    /// Returns whether a `deny` or `ask` entry can apply to `path`, or to something beneath it
    /// because it is there.
    pub fn may_restrict_within(&self, path: &GuestPath) -> bool {
        self.restrictions.iter().any(|restriction| {
            matches!(&restriction.target, Target::Read(pattern) | Target::Write(pattern)
                if pattern.covers(path) || pattern.may_pass_through(path))
        })
    }

    /// Returns an error if a `deny` or `ask` entry spells a path in `workspace` as the host does.
    /// Validation misses one under `/home` or `/tmp`, because the sandbox has those directories too.
    pub fn reject_host_paths(&self, workspace: &Path) -> Result<(), PolicyError> {
        let host_path = GuestPath::root().join(&fold(&workspace.to_string_lossy()));
        let overlaps_sandbox = [GuestPath::home(), GuestPath::tmp()]
            .iter()
            .any(|directory| host_path.below(directory).is_some_and(|rest| !rest.is_empty()));
        let is_host_path = |path: &GuestPath| {
            path.is_within(&host_path) || (path.depth() > 1 && host_path.is_within(path))
        };
        for restriction in &self.restrictions {
            if let Target::Read(pattern) | Target::Write(pattern) = &restriction.target
                && overlaps_sandbox
                && is_host_path(&pattern.folded)
            {
                let message = format!(
                    "`{}` is a host path, which restricts nothing; members see {} as /workspace",
                    pattern.text,
                    workspace.display()
                );
                return Err(PolicyError { origin: restriction.origin.clone(), message });
            }
        }
        Ok(())
    }
}

/// The characters that may follow a backslash. Before any other, it is a Windows path separator.
const ESCAPABLE: [char; 10] = ['[', ']', '{', '}', '(', ')', '?', ',', ' ', '\\'];

impl Pattern {
    /// Whether anything in `folder` could match, to judge by the first name of each.
    pub(crate) fn may_meet(&self, folder: &GuestPath) -> bool {
        let first = |path: &str| fold(path.split('/').nth(1).unwrap_or_default()).to_string();
        let own = first(self.text.as_str());
        own.is_empty()
            || (self.glob.is_some() && own.contains(Glob::METACHARACTERS))
            || own == first(folder.as_str())
    }

    /// Whether one of its directory names can match the last name of `path`.
    fn may_pass_through(&self, path: &GuestPath) -> bool {
        let path = fold(path.as_str());
        let mut names = self.folded.as_str().split('/');
        for name in path.split('/') {
            match names.next() {
                // `**/NAME` matches a file in any directory alike.
                Some("**") => return names.count() > 1,
                Some(own) if own == name || own.contains(Glob::METACHARACTERS) => {}
                _ => return false,
            }
        }
        true
    }

    fn includes(&self, other: &Self) -> bool {
        self == other || ((self.glob.is_none() || other.glob.is_none()) && self.covers(&other.text))
    }

    /// Whether it matches `path` or a directory above it.
    fn covers(&self, path: &GuestPath) -> bool {
        if let Some(glob) = &self.glob {
            return glob.is_match(path.as_str());
        }
        let path = fold(path.as_str());
        let rest = path.strip_prefix(self.folded.as_str().trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl TryFrom<GuestPath> for Pattern {
    type Error = String;

    fn try_from(text: GuestPath) -> Result<Self, String> {
        let describe = |cause: &dyn fmt::Display| format!("path {:?}: {cause}", text.as_str());
        validate_spelling(text.as_str()).map_err(|cause| describe(&cause))?;
        // `DIR/**` covers DIR too, which could otherwise be renamed, replaced or followed as a
        // link. `*/**` does not, because `*` also matches regular files.
        let directory = text.join("..");
        let covers_directory = text.name() == "**" && !directory.name().contains('*');
        let pattern = if covers_directory { &directory } else { &text };
        let glob = (text.as_str().contains(Glob::METACHARACTERS))
            .then(|| if pattern.depth() == 0 { "/**" } else { pattern.as_str() })
            .map(Glob::for_restriction)
            .transpose()
            .map_err(|cause| describe(&cause))?;
        Ok(Self { folded: GuestPath::root().join(&fold(text.as_str())), text, glob })
    }
}

/// Rejects the typing mistakes that leave a `pattern` valid and make it match nothing.
fn validate_spelling(pattern: &str) -> Result<(), &'static str> {
    if pattern.contains(char::is_control) {
        return Err("it contains a control character; separate directories with `/`");
    }
    let mut characters = pattern.chars();
    while characters.any(|character| character == '\\') {
        if !characters.next().is_some_and(|escaped| ESCAPABLE.contains(&escaped)) {
            return Err("separate directories with `/`; write `\\\\` to match a backslash, and \
                        `[*]` to match an asterisk");
        }
    }
    if pattern.split('/').any(|name| name.trim() != name && !name.ends_with("\\ ")) {
        return Err(
            "a name starts or ends with white space; remove it, or write `[ ]` to match it",
        );
    }
    Ok(())
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.folded == other.folded
    }
}
