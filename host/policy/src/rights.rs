//! One member's rights, as something that can be narrowed and listed.

use std::collections::BTreeMap;

use serde::Serialize;
use toml::Spanned;

use crate::entries::{InWorkspace, Name, On, Subtree, Variable};
use crate::file::{Entries, Restrictions, Table, each};
use crate::grant::{Grant, Holder, List};
use crate::net::NetRule;
use crate::restriction::{Restriction, Target};
use crate::{GuestPath, Limit, Limits, Mail, Mount, Origin, PolicyFile, Secret, Tool, Web};

/// What one member may do. Only a [`crate::Policy`] makes one.
#[derive(Clone, Debug)]
pub struct Rights {
    pub(crate) member: String,
    holder: Holder,
    /// The file in which a denial's fix belongs.
    pub(crate) place: &'static str,
    pub(crate) read: Grant<InWorkspace>,
    pub(crate) write: Grant<InWorkspace>,
    pub(crate) unprotect: Grant<Subtree>,
    pub(crate) mount: Grant<Mount>,
    pub(crate) net: Grant<NetRule>,
    pub(crate) web: Grant<Web>,
    pub(crate) env: Grant<Variable>,
    pub(crate) secrets: Grant<Name>,
    pub(crate) tools: Grant<Tool>,
    pub(crate) hooks: Grant<On>,
    pub(crate) direct_mail: Grant<On>,
    pub(crate) limits: Limits,
    pub(crate) restrictions: Vec<Restriction>,
    /// Every secret that the policy defines, held or not.
    pub(crate) bindings: Vec<Secret>,
}

/// Rights in a policy's own words, for prompts and for people.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Listing {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub unprotect: Vec<String>,
    pub mount: Vec<String>,
    pub net: Vec<String>,
    pub web: Web,
    pub env: Vec<String>,
    pub secrets: Vec<String>,
    pub tools: Vec<String>,
    pub hooks: bool,
    pub mail: Mail,
    pub limits: BTreeMap<Limit, String>,
    pub deny: Vec<String>,
    pub ask: Vec<String>,
}

impl Listing {
    /// Each key with its lines, for a table. The rarer keys have none where they are empty.
    pub fn rows(&self) -> [(&'static str, Vec<String>); 14] {
        let or_none =
            |lines: &[String]| if lines.is_empty() { vec!["none".into()] } else { lines.to_vec() };
        let limits: Vec<_> =
            self.limits.iter().map(|(limit, most)| format!("{limit} {most}")).collect();
        let in_rows = |words: &[String], length| {
            words.chunks(length).map(|row| row.join(", ")).collect::<Vec<_>>()
        };
        [
            ("read", or_none(&self.read)),
            ("write", or_none(&self.write)),
            ("unprotect", self.unprotect.clone()),
            ("mount", self.mount.clone()),
            ("net", or_none(&self.net)),
            ("web", vec![self.web.to_string()]),
            ("secrets", or_none(&self.secrets)),
            ("env", self.env.clone()),
            ("deny", self.deny.clone()),
            ("ask", self.ask.clone()),
            ("tools", or_none(&in_rows(&self.tools, 6))),
            ("hooks", vec![if self.hooks { "on" } else { "off" }.into()]),
            ("mail", vec![if self.mail == Mail::Direct { "direct" } else { "via-lead" }.into()]),
            ("limits", in_rows(&limits, 5)),
        ]
    }
}

impl Rights {
    /// For a ceiling, these cap nothing.
    pub(crate) fn built_in(member: &str, holder: Holder, direct_mail: bool) -> Self {
        let workspace = [InWorkspace(GuestPath::workspace())];
        Self {
            member: member.into(),
            read: Grant::built_in("read", &workspace, &holder),
            write: Grant::built_in("write", &workspace, &holder),
            unprotect: Grant::built_in("unprotect", &[], &holder),
            mount: Grant::built_in("mount", &[], &holder),
            net: Grant::built_in("net", &[], &holder),
            web: Grant::built_in("web", &[Web::Ask], &holder),
            env: Grant::built_in("env", &[], &holder),
            secrets: Grant::built_in("secrets", &[], &holder),
            tools: Grant::built_in("tools", &Tool::ALL, &holder),
            hooks: Grant::built_in("hooks", &[On::HOOKS], &holder),
            direct_mail: Grant::built_in(
                "mail",
                direct_mail.then_some(On::DIRECT_MAIL).as_slice(),
                &holder,
            ),
            limits: if holder == Holder::Ceiling { Limits::NONE } else { Limits::default() },
            restrictions: Vec::new(),
            bindings: Vec::new(),
            holder,
            place: "a --policy file",
        }
    }

    /// Lays a more specific table over these rights.
    pub(crate) fn apply(&mut self, file: &PolicyFile, table: &Table) {
        let from = Source { file, holder: &self.holder.clone() };
        self.read.replace(from.list(&table.read));
        self.write.replace(from.list(&table.write));
        self.unprotect.replace(from.list(&table.unprotect));
        self.mount.replace(from.list(&table.mount));
        self.net.replace(from.list(&table.net));
        self.web.replace(table.web.as_ref().map(|web| from.one(web)));
        self.secrets.replace(from.list(&table.secrets));
        self.tools.replace(from.list(&table.tools));
        self.hooks.replace(from.switch(&table.hooks, &true, On::HOOKS));
        self.direct_mail.replace(from.switch(&table.mail, &Mail::Direct, On::DIRECT_MAIL));
        self.env.replace(table.env.as_ref().map(|env| from.variables(env)));
        for (limit, value) in &table.limits {
            // The file was validated.
            self.limits.set(*limit, limit.parse(value.get_ref()).unwrap_or_default());
        }
        self.apply_restrictions(file, table);
    }

    /// Adds the `deny` and `ask` entries of `table`, and nothing else.
    pub(crate) fn apply_restrictions(&mut self, file: &PolicyFile, table: &Table) {
        let from = Source { file, holder: &self.holder.clone() };
        self.restrict(table.deny.iter().flat_map(|deny| from.restrictions(deny, false)));
        self.restrict(table.ask.iter().flat_map(|ask| from.restrictions(ask, true)));
    }

    pub(crate) fn restrict(&mut self, more: impl IntoIterator<Item = Restriction>) {
        let new: Vec<_> = more.into_iter().filter(|it| !self.restrictions.contains(it)).collect();
        self.restrictions.extend(new);
    }

    /// The same rights, reported under the name that a member has in its run.
    #[must_use]
    pub fn held_by(self, member: &str) -> Self {
        Self { member: member.into(), ..self }
    }

    /// Only what both allow.
    #[must_use]
    pub fn narrowed_by(mut self, cap: &Self) -> Self {
        self.read.cap(&cap.read);
        self.write.cap(&cap.write);
        self.unprotect.cap(&cap.unprotect);
        self.mount.cap(&cap.mount);
        self.net.cap(&cap.net);
        self.web.cap(&cap.web);
        self.env.cap(&cap.env);
        self.secrets.cap(&cap.secrets);
        self.tools.cap(&cap.tools);
        self.hooks.cap(&cap.hooks);
        self.direct_mail.cap(&cap.direct_mail);
        self.limits = self.limits.min(cap.limits);
        self.restrict(cap.restrictions.iter().cloned());
        self
    }

    /// With no tool but these.
    #[must_use]
    pub fn keeping(mut self, tools: &[Tool]) -> Self {
        self.tools.cap(&Grant::built_in("tools", tools, &self.holder));
        self
    }

    pub fn member(&self) -> &str {
        &self.member
    }

    /// The parts of the workspace that may be written.
    pub fn writable(&self) -> impl Iterator<Item = &GuestPath> {
        self.write.entries().iter().map(|subtree| &subtree.0)
    }

    pub fn mounts(&self) -> &[Mount] {
        self.mount.entries()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.entries().iter().map(|Variable(name, value)| (name.as_str(), value.as_str()))
    }

    /// The secrets that the member holds.
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let held = |secret: &&Secret| self.secrets.entries().iter().any(|it| it.0 == secret.name);
        self.bindings.iter().filter(held)
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn listing(&self) -> Listing {
        let restrictions = |asks: bool| {
            let kind = self.restrictions.iter().filter(|restriction| restriction.asks == asks);
            kind.map(|restriction| restriction.target.to_string()).collect()
        };
        Listing {
            read: self.read.listing(),
            write: self.write.listing(),
            unprotect: self.unprotect.listing(),
            mount: self.mount.listing(),
            net: self.net.listing(),
            web: self.web.entries().first().copied().unwrap_or(Web::Deny),
            env: self.env.listing(),
            secrets: self.secrets().map(ToString::to_string).collect(),
            tools: Tool::ALL.iter().filter(|it| self.offers(**it)).map(Tool::to_string).collect(),
            hooks: !self.hooks.entries().is_empty(),
            mail: if self.direct_mail.entries().is_empty() { Mail::ViaLead } else { Mail::Direct },
            limits: Limit::ALL.map(|limit| (limit, self.limits.show(limit))).into(),
            deny: restrictions(false),
            ask: restrictions(true),
        }
    }
}

/// Turns a table's values into lists that know their lines.
struct Source<'a> {
    file: &'a PolicyFile,
    holder: &'a Holder,
}

impl Source<'_> {
    fn list<T: Clone>(&self, entries: &Entries<T>) -> Option<List<T>> {
        let origin = self.file.origin(entries.as_ref()?);
        let entries = each(entries).map(|it| (it.get_ref().clone(), self.file.origin(it)));
        Some(List { entries: entries.collect(), origin, holder: self.holder.clone() })
    }

    fn one<T: Clone>(&self, value: &Spanned<T>) -> List<T> {
        let origin = self.file.origin(value);
        List {
            entries: vec![(value.get_ref().clone(), origin.clone())],
            origin,
            holder: self.holder.clone(),
        }
    }

    fn switch<T: PartialEq>(
        &self,
        value: &Option<Spanned<T>>,
        on: &T,
        entry: On,
    ) -> Option<List<On>> {
        let (value, origin) = value.as_ref().map(|it| (it.get_ref(), self.file.origin(it)))?;
        let entries = Vec::from_iter((value == on).then(|| (entry, origin.clone())));
        Some(List { entries, origin, holder: self.holder.clone() })
    }

    fn variables(&self, env: &BTreeMap<Name, Spanned<String>>) -> List<Variable> {
        let entries = env.iter().map(|(name, value)| {
            (Variable(name.0.clone(), value.get_ref().clone()), self.file.origin(value))
        });
        List { entries: entries.collect(), origin: self.file.start(), holder: self.holder.clone() }
    }

    fn restrictions(&self, table: &Restrictions, asks: bool) -> Vec<Restriction> {
        let lists = [
            self.targets(&table.read, Target::Read),
            self.targets(&table.write, Target::Write),
            self.targets(&table.net, Target::Net),
            self.targets(&table.tools, Target::Tool),
        ];
        let in_ceiling = *self.holder == Holder::Ceiling;
        let targets = lists.into_iter().flatten();
        targets.map(|(target, origin)| Restriction { asks, target, origin, in_ceiling }).collect()
    }

    fn targets<T: Clone>(
        &self,
        entries: &Entries<T>,
        target: fn(T) -> Target,
    ) -> Vec<(Target, Origin)> {
        each(entries).map(|it| (target(it.get_ref().clone()), self.file.origin(it))).collect()
    }
}
