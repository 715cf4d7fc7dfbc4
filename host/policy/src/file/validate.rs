//! What makes a policy wrong although it parses.

use toml::Spanned;

use super::{Entries, PolicyError, PolicyFile, Restrictions, Table, each};
use crate::net::NetRule;
use crate::{Action, GuestPath, Mount};

const VERSION: u32 = 1;

type Checked = Result<(), PolicyError>;

impl PolicyFile {
    pub(super) fn validate(&self) -> Checked {
        let tables = &self.tables;
        self.ensure(&tables.version, *tables.version.get_ref() == VERSION, || {
            format!("this Guildhall reads policies of version {VERSION}")
        })?;
        for key in tables.team.keys() {
            self.ensure(key, is_team_key(key.get_ref()), || {
                format!(
                    "team key {:?} is not NAME or NAME@MARKET. Use [default] for every package, \
                     and [team.NAME.member.NAME] for one member",
                    key.get_ref()
                )
            })?;
        }
        for (team, member, table) in self.all_tables() {
            for name in table.member.keys() {
                self.ensure(name, !team.is_empty() && member.is_empty(), || {
                    "a member's table belongs to a team: [team.NAME.member.NAME]".into()
                })?;
            }
            self.validate_table(table)?;
            self.validate_places(&table.deny)?;
            // A ceiling cannot know where a policy puts its mounts.
            if !self.is_ceiling() {
                self.validate_places(&table.ask)?;
            }
        }
        for (name, secret) in &tables.secret {
            let unbound = secret.to.as_ref().map_or(!secret.reveal, |to| to.get_ref().is_empty());
            let message = format!("{} is bound to nowhere: list its URLs in `to`", name.get_ref());
            match &secret.to {
                Some(to) => self.ensure(to, !unbound, || message)?,
                None => self.ensure(name, !unbound, || message)?,
            }
            self.only_urls(&secret.to)?;
        }
        for test in &tables.test {
            let action = test.action.get_ref().parse::<Action>();
            action.map_err(|why| self.error(&test.action, why))?;
        }
        if let Some(ceiling) = &tables.ceiling {
            self.only_urls(&ceiling.models)?;
            for digest in each(&ceiling.packages) {
                let hex = digest.get_ref().strip_prefix("sha256:").unwrap_or_default();
                let valid = hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
                self.ensure(digest, valid, || {
                    "a package is named by its digest, `sha256:…`, which `policy show` prints"
                        .into()
                })?;
            }
        }
        Ok(())
    }

    /// The rules for a file that grants.
    pub(crate) fn validate_as_policy(&self) -> Checked {
        self.ensure(&self.tables.version, !self.is_ceiling(), || {
            "this is a ceiling, which grants nothing. Name it in GUILDHALL_CEILING".into()
        })?;
        for (.., table) in self.all_tables() {
            for name in each(&table.secrets) {
                self.ensure(name, self.tables.secret.contains_key(name), || {
                    format!("this file has no [secret.{}] table", name.get_ref())
                })?;
            }
            for mount in each(&table.mount) {
                self.ensure(mount, mount.get_ref().at.is_some(), || {
                    "a mount needs `at`, its place in the sandbox, such as `/data`".into()
                })?;
            }
        }
        Ok(())
    }

    pub(crate) fn validate_as_ceiling(&self) -> Checked {
        let secret = self.tables.secret.keys().next();
        secret.map_or(Ok(()), |name| {
            Err(self.error(name, "a ceiling grants nothing, so it has no secrets"))
        })
    }

    fn validate_table(&self, table: &Table) -> Checked {
        for (limit, value) in &table.limits {
            limit.parse(value.get_ref()).map_err(|why| self.error(value, why))?;
        }
        for (name, value) in table.env.iter().flatten() {
            let is_secret = self.tables.secret.keys().any(|secret| secret.get_ref() == name);
            self.ensure(value, !is_secret, || {
                format!("{name} is a secret, so `env` cannot set it")
            })?;
            self.ensure(value, !value.get_ref().contains('\0'), || {
                "a variable holds no NUL".into()
            })?;
        }
        let mut taken = GuestPath::built_in().to_vec();
        for mount in each(&table.mount) {
            let Mount { host, at, .. } = mount.get_ref();
            self.ensure(mount, !host.as_os_str().is_empty(), || {
                "the mount's `host` is empty".into()
            })?;
            for at in at.iter().map(|at| &at.0) {
                if let Some(other) = taken.iter().find(|it| it.is_within(at) || at.is_within(it)) {
                    return Err(self.error(mount, format!("a mount at {at} would overlap {other}")));
                }
                taken.push(at.clone());
            }
        }
        Ok(())
    }

    /// A restriction on a path that no member has, such as one of the host's, would protect nothing.
    fn validate_places(&self, entries: &Option<Restrictions>) -> Checked {
        let mounts = self.all_tables().flat_map(|(.., table)| each(&table.mount));
        let places: Vec<_> =
            mounts.filter_map(|it| it.get_ref().at()).chain(GuestPath::built_in()).collect();
        entries.iter().flat_map(|it| each(&it.read).chain(each(&it.write))).try_for_each(|entry| {
            let pattern = entry.get_ref();
            self.ensure(entry, places.iter().any(|place| pattern.may_meet(place)), || {
                "this path is in no folder that a member sees. Write it as members do, such as \
                 `/workspace/private`; for a mount of another file, write `/{data}/private`"
                    .into()
            })
        })
    }

    fn only_urls(&self, rules: &Entries<NetRule>) -> Checked {
        each(rules).try_for_each(|rule| {
            self.ensure(rule, matches!(rule.get_ref(), NetRule::Urls(_)), || {
                format!("`{}` is a range of addresses, and this needs a URL", rule.get_ref())
            })
        })
    }

    fn ensure<T>(&self, at: &Spanned<T>, holds: bool, message: impl FnOnce() -> String) -> Checked {
        if holds { Ok(()) } else { Err(self.error(at, message())) }
    }
}

fn is_team_key(key: &str) -> bool {
    let name = key.split('@').next().unwrap_or_default();
    !name.contains(['*', '/']) && key.split('@').all(|part| !part.is_empty() && part.trim() == part)
}
