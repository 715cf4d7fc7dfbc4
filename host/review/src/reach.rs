//! The result of a review, put together from its findings.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use guildhall_package::Contents;
use serde::Serialize;

use crate::file::File;
use crate::rule::{self, Rule};
use crate::since::Snapshot;
use crate::text::{folder_of, name_of, printable};
use crate::{Finding, Fitness, Level, fitness};

/// The serious rules that are about where a file's requests go.
const ABOUT_REQUESTS: [Rule; 4] =
    [rule::HOOK_SENDS, rule::DEVICE_TRACKING, rule::SELF_UPDATE, rule::DOWNLOAD_AND_RUN];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reach {
    pub package: String,
    /// Most serious first.
    pub findings: Vec<Finding>,
    pub fitness: Fitness,
    /// Why it is degraded or blocked.
    pub reasons: Vec<String>,
    /// Entries for a policy's `net`.
    pub hosts: Vec<String>,
    /// Those of `hosts` that only a serious finding uses.
    pub suspect_hosts: Vec<String>,
    pub secrets: Vec<SecretUse>,
    #[serde(skip)]
    pub(crate) snapshot: Snapshot,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SecretUse {
    pub name: String,
    /// The hosts in the files that read it, or else in their folders. It may be empty.
    pub to: Vec<String>,
}

impl Reach {
    pub(crate) fn new(
        package: &str,
        contents: &Contents,
        files: &[File],
        mut findings: Vec<Finding>,
        snapshot: Snapshot,
    ) -> Self {
        let can_act = files.iter().any(|file| file.kind.is_code() || file.has_commands)
            || findings.iter().any(|it| it.is(&rule::HOOK) || it.is(&rule::CONNECTOR));
        for finding in findings.iter_mut().filter(|it| !can_act && !it.is(&rule::IMITATED_TAG)) {
            finding.level = finding.level.min(Level::Medium);
        }
        findings.sort_by_cached_key(|it| {
            (Reverse(it.level), rule::rank(it.rule), it.path.clone(), it.line, it.subject.clone())
        });
        let mut seen = HashSet::new();
        findings.retain(|it| seen.insert(it.fingerprint.clone()));
        let findings: Vec<_> = findings.into_iter().map(|it| it.bound_to(package)).collect();

        let suspect = findings.iter().filter(|it| ABOUT_REQUESTS.iter().any(|rule| it.is(rule)));
        let suspect: HashSet<_> = suspect.map(|it| &it.path).collect();
        let uses = findings.iter().filter(|it| it.is(&rule::HOST) || it.is(&rule::PROMPT_HOST));
        let hosts: BTreeSet<_> = uses.clone().map(|it| it.subject.clone()).collect();
        let ordinary = uses.filter(|it| !suspect.contains(&it.path));
        let ordinary: BTreeSet<_> = ordinary.map(|it| it.subject.clone()).collect();
        let (fitness, reasons) = fitness::judge(contents, files, &findings);
        Self {
            package: printable(package),
            fitness,
            reasons,
            suspect_hosts: hosts.difference(&ordinary).cloned().collect(),
            hosts: hosts.into_iter().collect(),
            secrets: secrets(&findings),
            snapshot,
            findings,
        }
    }
}

fn secrets(findings: &[Finding]) -> Vec<SecretUse> {
    let mut hosts = BTreeMap::<_, BTreeSet<_>>::new();
    for host in findings.iter().filter(|it| it.is(&rule::HOST)) {
        for place in [&host.path, folder_of(&host.path)] {
            hosts.entry(place).or_default().insert(&host.subject);
        }
    }
    let mut readers = BTreeMap::<_, Vec<&str>>::new();
    for read in findings.iter().filter(|it| it.is(&rule::SECRET_VARIABLE)) {
        readers.entry(&read.subject).or_default().push(&read.path);
    }
    let secret = |(name, paths): (&String, Vec<&str>)| {
        let hosts_in = |place: fn(&str) -> &str| -> BTreeSet<&String> {
            paths.iter().filter_map(|it| hosts.get(place(it))).flatten().copied().collect()
        };
        let to = Some(hosts_in(|path| path)).filter(|it| !it.is_empty());
        let mut to = to.unwrap_or_else(|| hosts_in(folder_of));
        // `ACME_KEY` is for acme.io, and not for the other hosts beside it.
        let issuer = name.split('_').next().unwrap_or_default().to_ascii_lowercase();
        let is_issuers =
            |host: &&String| host.rsplit('.').nth(1).is_some_and(|it| name_of(it) == issuer);
        if to.iter().any(is_issuers) {
            to.retain(is_issuers);
        }
        SecretUse { name: name.clone(), to: to.into_iter().cloned().collect() }
    };
    readers.into_iter().map(secret).collect()
}
