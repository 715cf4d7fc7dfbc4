//! One key of a member's rights: its own list, and every list that caps it.
//!
//! A thing is granted only if each list has an entry for it, so a cap can never allow more.

use std::fmt::Display;
use std::sync::Arc;

use crate::{Addition, Origin, Rule};

/// An entry of a list.
pub(crate) trait Scope: Clone + PartialEq + Display {
    /// The same as several entries, which several others may cover between them.
    fn parts(&self) -> Vec<Self> {
        vec![self.clone()]
    }

    /// What is left of this entry under an entry of a cap.
    fn meet(&self, cap: &Self) -> Option<Self> {
        (self == cap).then(|| self.clone())
    }
}

/// Whose list it is, which decides how it can be widened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Holder {
    Member {
        team: Arc<str>,
        member: Arc<str>,
    },
    /// What the home file gives a package that is not installed, whatever name it claims.
    Stranger {
        team: Arc<str>,
        member: Arc<str>,
    },
    /// What a file gives a package without the `[team.NAME]` table, because another installed
    /// package has that `name`. `team` and `member` identify the table that does grant to it.
    Namesake {
        name: Arc<str>,
        team: Arc<str>,
        member: Arc<str>,
    },
    Ceiling,
}

#[derive(Clone, Debug)]
pub(crate) struct List<T> {
    pub(crate) entries: Vec<(T, Origin)>,
    pub(crate) origin: Origin,
    pub(crate) holder: Holder,
}

#[derive(Clone, Debug)]
pub(crate) struct Grant<T> {
    key: &'static str,
    /// The member's own is first. A ceiling that leaves the key out has none.
    lists: Vec<List<T>>,
    /// What all the lists have in common.
    effective: Vec<T>,
}

/// A list that has no entry for something.
pub(crate) struct Gap {
    pub(crate) rule: Rule,
    /// The entry that would fill it, and that in words. An operator cannot widen a ceiling.
    pub(crate) fix: Option<(Addition, String)>,
}

impl<T: Scope> Grant<T> {
    pub(crate) fn built_in(key: &'static str, entries: &[T], holder: &Holder) -> Self {
        let mut grant = Self { key, lists: Vec::new(), effective: Vec::new() };
        if *holder != Holder::Ceiling {
            let entries = entries.iter().map(|entry| (entry.clone(), Origin::BuiltIn)).collect();
            grant.replace(Some(List { entries, origin: Origin::BuiltIn, holder: holder.clone() }));
        }
        grant
    }

    /// A more specific table's list, if it has one, takes the place of this one.
    pub(crate) fn replace(&mut self, list: Option<List<T>>) {
        if let Some(list) = list {
            self.effective = list.values().cloned().collect();
            self.lists = vec![list];
        }
    }

    pub(crate) fn cap(&mut self, cap: &Self) {
        for list in &cap.lists {
            let mut both = Vec::new();
            for met in
                self.effective.iter().flat_map(|own| list.values().filter_map(|it| own.meet(it)))
            {
                if !both.contains(&met) {
                    both.push(met);
                }
            }
            self.effective = both;
            self.lists.push(list.clone());
        }
    }

    pub(crate) fn entries(&self) -> &[T] {
        &self.effective
    }

    pub(crate) fn listing(&self) -> Vec<String> {
        self.effective.iter().map(ToString::to_string).collect()
    }

    /// The entries that `other` does not hold whole, each with the key.
    pub(crate) fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = String> + 'a {
        let held =
            |entry: &T| other.effective.iter().any(|it| entry.meet(it).as_ref() == Some(entry));
        let gained = self.effective.iter().filter(move |entry| !entry.parts().iter().all(held));
        gained.map(|entry| format!("{} {entry}", self.key))
    }

    /// The member's own entry that `covers` something.
    pub(crate) fn rule(&self, covers: impl Fn(&T) -> bool) -> Option<Rule> {
        let (entry, origin) =
            self.lists.first()?.entries.iter().find(|(entry, _)| covers(entry))?;
        Some(Rule { origin: origin.clone(), text: format!("`{}` has `{entry}`", self.key) })
    }

    /// The lists in which no entry `covers` something. `wanted` spells the entry that would.
    pub(crate) fn gaps(
        &self,
        covers: impl Fn(&T) -> bool,
        wanted: impl Fn() -> String,
    ) -> Vec<Gap> {
        let lacking = self.lists.iter().filter(|list| !list.values().any(&covers));
        lacking.map(|list| list.gap(self.key, wanted())).collect()
    }
}

impl<T: Scope> List<T> {
    fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(entry, _)| entry)
    }

    fn gap(&self, key: &str, entry: String) -> Gap {
        let rule = |text| Rule { origin: self.origin.clone(), text };
        let (text, team, member) = match &self.holder {
            Holder::Member { team, member } => (format!("`{key}` does not cover it"), team, member),
            Holder::Stranger { team, member } => (
                format!(
                    "the home policy's `{key}` for [team.{team}] binds to the installed {team} alone"
                ),
                team,
                member,
            ),
            Holder::Namesake { name, team, member } => (
                format!(
                    "[team.{name}] grants no `{key}` to this package, because another package \
                     named {name} is installed"
                ),
                team,
                member,
            ),
            Holder::Ceiling => {
                return Gap {
                    rule: rule(format!("the ceiling's `{key}` does not cover it")),
                    fix: None,
                };
            }
        };
        let value = match key {
            "hooks" | "mail" => entry.clone(),
            "web" => format!("\"{entry}\""),
            _ => {
                let entries = self.values().map(ToString::to_string).chain([entry.clone()]);
                toml::Value::from(entries.collect::<Vec<_>>()).to_string()
            }
        };
        let words = format!("put `{key} = {value}` under {}", header(team, member));
        let addition =
            Addition { team: team.to_string(), member: member.to_string(), key: key.into(), entry };
        Gap { rule: rule(text), fix: Some((addition, words)) }
    }
}

/// The header of the most specific table that these names lead to. Either may be empty.
pub(crate) fn header(team: &str, member: &str) -> String {
    let [quoted_team, quoted_member] = [team, member].map(toml_edit::Key::new);
    match (team, member) {
        ("", _) => "[default]".into(),
        (_, "") => format!("[team.{quoted_team}]"),
        _ => format!("[team.{quoted_team}.member.{quoted_member}]"),
    }
}
