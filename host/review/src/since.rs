//! What changed in reach between two versions of a package.

use std::collections::{BTreeMap, BTreeSet};

use guildhall_package::{Contents, Package};

use crate::file::File;
use crate::kind::Kind;
use crate::text::printable;
use crate::{Finding, Reach, rule};

/// What can change without a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot {
    /// The lead, the members, and the addresses in settings, each with what it is.
    facts: BTreeSet<String>,
    /// What each file is, and its digest, by its path.
    files: BTreeMap<String, (&'static str, String)>,
}

impl Snapshot {
    pub(crate) fn of(package: &Package, contents: &Contents, files: &[File]) -> Self {
        let personas: BTreeSet<_> = contents.personas.iter().map(|it| &it.path).collect();
        let noun = |file: &File| match file.kind {
            Kind::Prose if personas.contains(&file.path) => "persona",
            Kind::Prose => "text",
            Kind::Settings => "settings",
            Kind::Link => "link",
            Kind::Data => "data",
            _ => "code",
        };
        let addresses = files.iter().flat_map(|file| {
            file.origins.iter().map(|origin| format!("address {origin} ({})", file.path))
        });
        let members = contents.roster.iter().map(|id| format!("member {id}"));
        let facts = addresses.chain(members).chain([format!("lead {}", package.lead())]);
        Self {
            facts: facts.map(|it| printable(&it)).collect(),
            files: files
                .iter()
                .map(|it| (printable(&it.path), (noun(it), it.digest.clone())))
                .collect(),
        }
    }

    fn since(&self, old: &Self) -> Vec<String> {
        let mut lines: Vec<_> =
            self.facts.difference(&old.facts).map(|it| format!("+ {it}")).collect();
        lines.extend(old.facts.difference(&self.facts).map(|it| format!("- {it}")));
        for (path, (noun, digest)) in &self.files {
            match old.files.get(path) {
                None => lines.push(format!("+ {noun} {path}")),
                Some((_, old)) if old != digest => lines.push(format!("~ {noun} {path}")),
                Some(_) => {}
            }
        }
        let gone = old.files.iter().filter(|(path, _)| !self.files.contains_key(*path));
        lines.extend(gone.map(|(path, (noun, _))| format!("- {noun} {path}")));
        lines
    }
}

/// A rule's rank and a subject, with the findings that have them.
type Items<'a> = BTreeMap<(usize, &'a str, &'a str), Vec<&'a Finding>>;

impl Reach {
    /// Lines that start with `+` for what is new, `~` for what changed and `-` for what is gone.
    /// A host or a variable that only moved to another file is no change.
    pub fn since(&self, old: &Reach) -> Vec<String> {
        let (now, before) = (items(self), items(old));
        let mut lines = Vec::new();
        for (key, findings) in &now {
            let Finding { rule, subject, path, line, .. } = findings[0];
            let sign = match before.get(key) {
                None => '+',
                Some(old) if is_declared(findings[0]) && prints(old) != prints(findings) => '~',
                Some(_) => continue,
            };
            lines.push(format!("{sign} {rule} {subject} ({path}:{line})"));
        }
        for (_, findings) in before.iter().filter(|(key, _)| !now.contains_key(key)) {
            lines.push(format!("- {} {}", findings[0].rule, findings[0].subject));
        }
        lines.extend(self.snapshot.since(&old.snapshot));
        lines
    }
}

fn items(reach: &Reach) -> Items<'_> {
    let mut items = Items::new();
    for it in &reach.findings {
        // A serious finding in one more file is news, even with a subject that is not.
        let is_of_file = it.level == crate::Level::High || it.is(&rule::UNREVIEWED);
        let path = if is_of_file { it.path.as_str() } else { "" };
        items.entry((rule::rank(it.rule), &it.subject, path)).or_default().push(it);
    }
    items
}

/// Whether its fingerprint covers a declaration, which can change under the same name.
fn is_declared(finding: &Finding) -> bool {
    finding.is(&rule::HOOK) || finding.is(&rule::CONNECTOR)
}

fn prints<'a>(findings: &[&'a Finding]) -> BTreeSet<&'a String> {
    findings.iter().map(|it| &it.fingerprint).collect()
}
