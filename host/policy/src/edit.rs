//! Changing a policy's text, and keeping its comments.

use std::collections::BTreeSet;

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use crate::grant::Scope;
use crate::net::NetRule;
use crate::{Installation, Policy, Subject, Web};

/// What the next package of a name must not inherit. Removing another key could widen its rights.
const REVOKED: [&str; 6] = ["net", "web", "secrets", "mount", "unprotect", "env"];

impl Policy {
    /// The home file's text, in which the team `NAME@MARKET` may also reach `hosts`, and holds
    /// `secrets`: each a variable's name, with where it may go. A secret has one `to` for all its
    /// holders, so that of one that is defined grows. `alone` is as in [`Installation`].
    pub fn with_grants(
        &self,
        team: &str,
        alone: bool,
        hosts: &[String],
        secrets: &[(String, Vec<String>)],
    ) -> String {
        let mut subject = Subject::named(team, "");
        subject.installed = subject.installed.map(|it| Installation { alone, ..it });
        let (mut draft, held) = (self.draft(), self.rights(subject));
        let names = held.secrets().map(|secret| secret.name.clone()).collect();
        let table =
            ["team", team].into_iter().fold(draft.as_table_mut() as &mut dyn TableLike, subtable);
        table.insert(
            "net",
            list(held.listing().net, hosts.iter().map(String::as_str).collect(), is_narrower_rule),
        );
        table.insert(
            "secrets",
            list(names, secrets.iter().map(|(name, _)| name.as_str()).collect(), |a, b| a == b),
        );
        for (name, to) in secrets {
            let table = ["secret", name]
                .into_iter()
                .fold(draft.as_table_mut() as &mut dyn TableLike, subtable);
            let held = match self.secrets().find(|known| known.name == *name) {
                Some(known) if !known.is_bound() => continue,
                Some(known) => known.to.iter().map(ToString::to_string).collect(),
                None => {
                    table.insert("from", value(format!("env:{name}")));
                    Vec::new()
                }
            };
            table.insert(
                "to",
                list(held, to.iter().map(String::as_str).collect(), is_narrower_rule),
            );
        }
        draft.to_string()
    }

    /// The home file's text without what reaches beyond the workspace, in the tables of
    /// `NAME@MARKET`, of `NAME` and of their members, if they have any of that.
    pub fn without_grants(&self, team: &str) -> Option<String> {
        let (mut draft, mut is_changed) = (self.draft(), false);
        let teams = draft.get_mut("team")?.as_table_like_mut()?;
        for key in [team, Subject::named(team, "").team] {
            is_changed |= teams.get_mut(key).is_some_and(revoke);
        }
        is_changed.then(|| draft.to_string())
    }

    /// The home file's text, in which `member` of the team `NAME@MARKET` uses the web unasked. So
    /// does the rest of the team, unless a table says otherwise of them.
    pub fn with_web(&self, team: &str, member: &str) -> String {
        let (mut draft, path) = (self.draft(), ["team", team, "member", member]);
        let mut allow = |path: &[&str]| {
            let root = draft.as_table_mut() as &mut dyn TableLike;
            path.iter().copied().fold(root, subtable).insert("web", value("allow"));
        };
        if self.rights(Subject::named(team, "")).listing().web == Web::Ask {
            allow(&path[..2]);
        }
        if self.members(Subject::named(team, member)).iter().any(|(name, _)| *name == member) {
            allow(&path);
        }
        draft.to_string()
    }

    pub(crate) fn draft(&self) -> DocumentMut {
        self.granting()
            .map_or("version = 1\n", |file| &file.text)
            .parse()
            .expect("it was parsed as TOML before")
    }
}

/// Gives whether it removed anything. What is empty, "ask" or "deny" is a restriction, and stays.
fn revoke(table: &mut Item) -> bool {
    let Some(table) = table.as_table_like_mut() else { return false };
    let mut is_changed = false;
    for key in REVOKED {
        let restricts = |it: &Item| {
            it.as_array().is_some_and(Array::is_empty)
                || it.as_table_like().is_some_and(TableLike::is_empty)
                || matches!(it.as_str(), Some("ask" | "deny"))
        };
        if !table.get(key).is_some_and(restricts) {
            is_changed |= table.remove(key).is_some();
        }
    }
    if let Some(members) = table.get_mut("member").and_then(Item::as_table_like_mut) {
        members.iter_mut().for_each(|(_, member)| is_changed |= revoke(member));
    }
    is_changed
}

/// `wanted` is sorted, so a folder comes before what is in it.
pub(crate) fn list(
    mut held: Vec<String>,
    wanted: BTreeSet<&str>,
    is_within: fn(&str, &str) -> bool,
) -> Item {
    let own = held.len();
    for entry in wanted {
        let mut near = held[..own].iter().chain(held[own..].last());
        if !near.any(|other| is_within(entry, other)) {
            held.push(entry.into());
        }
    }
    let mut array = Array::from_iter(&held);
    if held.len() > 2 {
        array.iter_mut().for_each(|entry| entry.decor_mut().set_prefix("\n  "));
        array.set_trailing(",\n");
    }
    value(array)
}

pub(crate) fn is_narrower_rule(rule: &str, other: &str) -> bool {
    let [rule, other] = [rule, other].map(|text| NetRule::try_from(text.to_owned()).ok());
    rule.zip(other).is_some_and(|(rule, other)| rule.meet(&other) == Some(rule))
}

pub(crate) fn subtable<'a>(table: &'a mut dyn TableLike, key: &str) -> &'a mut dyn TableLike {
    if !table.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(true);
        table.insert(key, Item::Table(new));
    }
    table.get_mut(key).and_then(Item::as_table_like_mut).expect("the file was validated")
}
