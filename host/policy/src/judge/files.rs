//! Judging a path.

use super::{Fix, Obstacle};
use crate::restriction::Target;
use crate::{Action, GuestPath, Mount, Rights, Rule, builtin, fold};

/// What the file system shows about a path, beyond its name. Facts only restrict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PathFacts {
    /// Other paths of the same file, through symbolic or hard links.
    pub aliases: Vec<GuestPath>,
    /// Why it is hidden, as a clause: "it holds a private key".
    pub hidden_because: Option<String>,
    /// Why it is protected, as a clause.
    pub protected_because: Option<String>,
}

/// How the built-in lists treat a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameClass {
    Hidden,
    Protected,
    /// Some names directly beneath it are hidden or protected because of it, as with `.github`.
    Parent,
    Ordinary,
}

/// Classifies a path that is relative to one of the user's directories.
pub fn classify_name(relative_path: &str) -> NameClass {
    if builtin::hidden(relative_path, 0).is_some() {
        NameClass::Hidden
    } else if builtin::protected(relative_path, 0).is_some() {
        NameClass::Protected
    } else if builtin::is_pattern_parent(&fold(
        relative_path.rsplit('/').next().unwrap_or_default(),
    )) {
        NameClass::Parent
    } else {
        NameClass::Ordinary
    }
}

/// A path in one of the user's own folders, where some names are hidden or protected.
struct Shared<'a> {
    /// Without one, it is in the workspace.
    mount: Option<&'a Mount>,
    /// The path below the folder.
    relative: &'a str,
    /// How many of its names `unprotect` has lifted. It lifts the path that it names, and no other
    /// listed name beneath that.
    lifted: usize,
}

impl Rights {
    /// The rule for a path that is in no folder of the member's.
    pub const OUTSIDE: &str = "it is outside the sandbox";

    /// Whether `path`, which is in one of the member's folders, shows in listings and may be walked
    /// through: it may be read, or it is on the way to something granted.
    pub fn reveals(&self, path: &GuestPath, facts: &PathFacts) -> bool {
        if facts.aliases.iter().chain([path]).any(|path| self.denies_reading(path)) {
            return false;
        }
        let Some(Shared { mount, relative, lifted }) = self.shared(path) else { return true };
        let leads_to_lifted =
            |path: &GuestPath| self.unprotect.entries().iter().any(|named| named.0.is_within(path));
        let is_hidden_alias = |alias: &GuestPath| {
            self.find_listed_name(alias, builtin::hidden).is_some() && !leads_to_lifted(alias)
        };
        if (facts.hidden_because.is_some() || facts.aliases.iter().any(is_hidden_alias))
            && !self.lifts_facts(path)
            && !leads_to_lifted(path)
        {
            return false;
        }
        if builtin::hidden(relative, lifted).is_some() {
            return leads_to_lifted(path);
        }
        let mut grants = self.read.entries().iter().chain(self.write.entries());
        mount.is_some()
            || relative.is_empty()
            || grants.any(|granted| path.is_within(&granted.0) || granted.0.is_within(path))
    }

    /// Whether anything in `folder`, which is one of the user's, is granted for reading.
    pub fn reads_within(&self, folder: &GuestPath) -> bool {
        let mut grants = self.read.entries().iter();
        !folder.is_within(&GuestPath::workspace())
            || grants.any(|granted| folder.is_within(&granted.0) || granted.0.is_within(folder))
    }

    /// Whether a `deny` entry, and not merely the lack of a grant, keeps `path` from being read.
    pub fn denies_reading(&self, path: &GuestPath) -> bool {
        self.restrictions.iter().any(|restriction| restriction.denies_reading(path))
    }

    /// Whether any `deny` or `ask` entry is about reading.
    pub fn restricts_reading(&self) -> bool {
        self.restrictions.iter().any(|restriction| matches!(restriction.target, Target::Read(_)))
    }

    pub(super) fn file_obstacles(
        &self,
        path: &GuestPath,
        writing: bool,
        found: &mut Vec<Obstacle>,
    ) {
        let Some(Shared { mount, relative, lifted }) = self.shared(path) else {
            let own =
                || [GuestPath::mission(), GuestPath::home(), GuestPath::tmp(), GuestPath::dev()];
            let mut mounts =
                self.mounts().iter().filter_map(Mount::at).chain(GuestPath::built_in());
            if !mounts.any(|at| path.is_within(at) || at.is_within(path)) {
                found.push(Obstacle::fixed(Self::OUTSIDE));
            } else if writing && !own().iter().any(|folder| path.is_within(folder)) {
                found.push(Obstacle::fixed("it is in no writable folder"));
            }
            return;
        };
        let listed = |pattern: &str, asks: bool| {
            self.list_unprotect_obstacles(path, describe_pattern(pattern, asks), asks)
        };
        if writing && builtin::is_git(&fold(relative)) {
            found.push(Obstacle::fixed("`.git` is never writable"));
        }
        if let Some(pattern) = builtin::hidden(relative, lifted) {
            found.extend(listed(pattern, false));
        }
        match mount {
            None => {
                let grant = if writing { &self.write } else { &self.read };
                let gaps = grant.gaps(|granted| path.is_within(&granted.0), || path.to_string());
                found.extend(gaps.into_iter().map(Obstacle::from));
            }
            Some(mount) if writing && !mount.write => {
                let rule = self.file_rule(path, writing).unwrap_or_else(|| Rule::built_in(""));
                let rule = Rule { text: "the mount is read-only".into(), ..rule };
                let fix = Fix::Other("give the mount `write = true`, in any ceiling too".into());
                found.push(Obstacle { rule, asks: false, fix });
            }
            Some(_) => {}
        }
        if let Some(pattern) = writing.then(|| builtin::protected(relative, lifted)).flatten() {
            found.extend(listed(pattern, true));
        }
    }

    /// Adds the obstacles that `facts` put in the way of reading or writing a path.
    pub(super) fn add_fact_obstacles(
        &self,
        action: &Action,
        facts: &PathFacts,
        found: &mut Vec<Obstacle>,
    ) {
        let (Action::Read(path) | Action::Write(path)) = action else { return };
        let is_write = matches!(action, Action::Write(_));
        let mut reasons = Vec::new();
        for alias in &facts.aliases {
            let action = if is_write { Action::Write } else { Action::Read }(alias.clone());
            let restrictions = self.restrictions.iter();
            found.extend(restrictions.filter(|entry| entry.covers(&action)).map(Obstacle::from));
            let hidden = self.find_listed_name(alias, builtin::hidden).map(|name| (name, false));
            let protected = self.find_listed_name(alias, builtin::protected).filter(|_| is_write);
            for (pattern, asks) in hidden.into_iter().chain(protected.map(|name| (name, true))) {
                let rule = describe_pattern(pattern, asks);
                reasons.push((format!("it is linked as {alias}, and {rule}"), asks));
            }
        }
        if !facts.aliases.iter().any(|alias| self.lifts_facts(alias)) {
            let hidden = facts.hidden_because.iter();
            reasons.extend(hidden.map(|reason| (format!("{reason}, so it is hidden"), false)));
            let protected = facts.protected_because.iter().filter(|_| is_write);
            reasons.extend(protected.map(|reason| (format!("{reason}, so it is protected"), true)));
        }
        if !reasons.is_empty() && !self.lifts_facts(path) {
            for (text, asks) in reasons {
                found.extend(self.list_unprotect_obstacles(path, text, asks));
            }
        }
    }

    /// Returns the obstacles that an `unprotect` entry for `path` would remove.
    fn list_unprotect_obstacles(
        &self,
        path: &GuestPath,
        text: String,
        asks: bool,
    ) -> impl Iterator<Item = Obstacle> + use<> {
        let rule = Rule::built_in(text);
        let gaps = self.unprotect.gaps(|named| named.0 == *path, || path.to_string());
        gaps.into_iter().map(move |gap| Obstacle { rule: rule.clone(), asks, ..gap.into() })
    }

    /// `find` searches one of the built-in lists.
    fn find_listed_name(
        &self,
        path: &GuestPath,
        find: fn(&str, usize) -> Option<&'static str>,
    ) -> Option<&'static str> {
        self.shared(path).and_then(|shared| find(shared.relative, shared.lifted))
    }

    /// Returns whether `unprotect` names `path`, or a directory above it other than its mount's root.
    fn lifts_facts(&self, path: &GuestPath) -> bool {
        self.shared(path).is_some_and(|shared| shared.lifted > 0)
    }

    /// The member's own entry that covers `path`.
    pub(super) fn file_rule(&self, path: &GuestPath, writing: bool) -> Option<Rule> {
        let grant = if writing { &self.write } else { &self.read };
        let mounted = || self.mount.rule(|mount| mount.at().is_some_and(|at| path.is_within(at)));
        grant.rule(|granted| path.is_within(&granted.0)).or_else(mounted)
    }

    fn shared<'a>(&'a self, path: &'a GuestPath) -> Option<Shared<'a>> {
        let mounts = self.mounts().iter().filter_map(|mount| Some((Some(mount), mount.at()?)));
        let mut folders = [(None, &GuestPath::built_in()[0])].into_iter().chain(mounts);
        let (mount, root, relative) =
            folders.find_map(|(it, root)| Some((it, root, path.below(root)?)))?;
        let named = self.unprotect.entries().iter().filter(|named| path.is_within(&named.0));
        let lifted = named.map(|named| named.0.depth().saturating_sub(root.depth())).max();
        Some(Shared { mount, relative, lifted: lifted.unwrap_or(0) })
    }
}

fn describe_pattern(pattern: &str, is_protected: bool) -> String {
    format!("`{pattern}` is {}", if is_protected { "protected" } else { "hidden" })
}
