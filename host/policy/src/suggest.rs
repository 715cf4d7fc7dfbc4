//! Drafting a policy from a run's denials.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use toml_edit::{TableLike, value};

use crate::edit::{is_narrower_rule, list, subtable};
use crate::{Addition, Denial, GuestPath, Policy, Subject};

/// What a draft grants by itself. It lifts no `deny`, hidden name or ceiling, and hands out no secret.
const DRAFTED: [&str; 5] = ["read", "write", "net", "tools", "mail"];
const MOST_LEFT: usize = 50;

impl Policy {
    /// The granting file, comments and all, with the fewest additions that would have allowed
    /// `denials`. Those that it leaves denied are listed in comments. `inert` makes one safe to show.
    /// `installed` has `NAME@MARKET` for each of the run's packages that may have a table by that key.
    pub fn suggest(
        &self,
        denials: &[Denial],
        installed: &[String],
        inert: fn(&str) -> String,
    ) -> String {
        let (mut wanted, mut left) = (BTreeMap::<_, BTreeSet<&str>>::new(), BTreeSet::new());
        for denial in denials {
            let additions = &denial.additions;
            let by_additions_alone = denial.fix.as_ref().is_some_and(|fix| fix.starts_with("put "));
            if !by_additions_alone || additions.iter().any(|it| !DRAFTED.contains(&it.key.as_str()))
            {
                left.insert(denial.to_string());
                continue;
            }
            for Addition { team, member, key, entry } in additions {
                wanted.entry((team, member, key.as_str())).or_default().insert(entry);
            }
        }
        let mut draft = self.draft();
        for ((team, member, key), entries) in wanted {
            let is_own = |id: &&String| {
                Subject::named(id, "").team == team
                    && draft.get("team").and_then(|all| all.get(id.as_str())).is_some()
            };
            let team = installed.iter().find(is_own).unwrap_or(team);
            let held = self.rights(Subject::named(team, member)).listing();
            let item = match key {
                "read" => list(held.read, entries, is_subtree),
                "write" => list(held.write, entries, is_subtree),
                "net" => list(held.net, entries, is_narrower_rule),
                "tools" => list(held.tools, entries, |a, b| a == b),
                _ => value("direct"),
            };
            let member_path = ["team", team, "member", member];
            let path = if team.is_empty() { &["default"][..] } else { &member_path };
            let path = path.iter().copied();
            path.fold(draft.as_table_mut() as &mut dyn TableLike, subtable).insert(key, item);
        }
        let mut draft = draft.to_string();
        if !left.is_empty() {
            draft += "\n# These stay denied. Allow one only if you are sure:\n";
        }
        for denial in left.iter().take(MOST_LEFT) {
            let _ = writeln!(draft, "# - {}", inert(denial).replace(char::is_control, " "));
        }
        if left.len() > MOST_LEFT {
            let _ = writeln!(draft, "# and {} more", left.len() - MOST_LEFT);
        }
        draft
    }
}

fn is_subtree(path: &str, other: &str) -> bool {
    GuestPath::root().join(path).is_within(&GuestPath::root().join(other))
}
