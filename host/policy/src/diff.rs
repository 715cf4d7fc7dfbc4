//! What one policy allows that another does not.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::grant::{Scope, header};
use crate::restriction::Restriction;
use crate::{Limit, Policy, Rights, Secret, Subject};

/// How the rights under one table differ, apart from what differs for the table above it too.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub table: String,
    /// What is allowed now and was not before.
    pub widened: Vec<String>,
    /// What was allowed before and is not now.
    pub narrowed: Vec<String>,
}

impl Policy {
    /// Compares effective rights, so moving or respelling a line is no difference.
    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        let tables = self.files().chain(new.files()).flat_map(|file| file.all_tables());
        let names: BTreeSet<_> = tables.map(|(team, member, _)| (team, member)).collect();
        let gains = |team: &str, member: &str| {
            let [old, new] = [self, new].map(|policy| policy.rights(Subject::named(team, member)));
            [new.beyond(&old), old.beyond(&new)]
        };
        let difference = |(team, member): (&str, &str)| {
            let above = if member.is_empty() { "" } else { team };
            let inherited = if team.is_empty() { Default::default() } else { gains(above, "") };
            let mut own = gains(team, member);
            own.iter_mut()
                .zip(&inherited)
                .for_each(|(own, above)| own.retain(|it| !above.contains(it)));
            let [widened, narrowed] = own;
            Difference { table: header(team, member), widened, narrowed }
        };
        let all = names.into_iter().map(difference);
        all.filter(|it| !it.widened.is_empty() || !it.narrowed.is_empty()).collect()
    }
}

impl Rights {
    fn beyond(&self, other: &Self) -> Vec<String> {
        let mut gains: Vec<_> = self.read.beyond(&other.read).collect();
        gains.extend(self.write.beyond(&other.write));
        gains.extend(self.unprotect.beyond(&other.unprotect));
        gains.extend(self.mount.beyond(&other.mount));
        gains.extend(self.net.beyond(&other.net));
        gains.extend(self.web.beyond(&other.web));
        gains.extend(self.env.beyond(&other.env));
        gains.extend(self.tools.beyond(&other.tools));
        gains.extend(self.hooks.beyond(&other.hooks));
        gains.extend(self.direct_mail.beyond(&other.direct_mail));
        let new = |secret: &&Secret| !other.secrets().any(|held| secret.is_within(held));
        gains.extend(self.secrets().filter(new).map(|it| format!("secret {it}, from {}", it.from)));
        let raised =
            Limit::ALL.into_iter().filter(|it| self.limits.get(*it) > other.limits.get(*it));
        gains.extend(raised.map(|limit| {
            format!("limits.{limit} {}, not {}", self.limits.show(limit), other.limits.show(limit))
        }));
        let kept = |old: &&Restriction| self.restrictions.iter().any(|own| own.includes(old));
        gains.extend(other.restrictions.iter().filter(|old| !kept(old)).map(|old| {
            format!("{}, without `{}`", old.target, if old.asks { "ask" } else { "deny" })
        }));
        gains
    }
}

impl Secret {
    fn is_within(&self, other: &Self) -> bool {
        let covered = |rule| other.to.iter().any(|it| Scope::meet(rule, it).as_ref() == Some(rule));
        (&self.name, &self.from) == (&other.name, &other.from)
            && self.reveal <= other.reveal
            && self.query <= other.query
            && self.to.iter().all(covered)
    }
}
