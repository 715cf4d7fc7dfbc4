//! The rules about what scripts reach for.

use std::collections::HashSet;

use crate::Finding;
use crate::credentials::is_secret_name;
use crate::file::File;
use crate::rule::{self, Rule};
use crate::syntax::{Act, Names};
use crate::text::{among, some_of, stem_of};

/// The sandbox or its shell sets these, so reading one reaches nothing.
const PROVIDED: &str = "HOME PATH PWD TZ LANG OLDPWD IFS RANDOM SECONDS LINENO OPTARG OPTIND \
    OSTYPE PIPESTATUS FUNCNAME REPLY PPID UID EUID BASH_SOURCE BASH_REMATCH BASH_VERSION";

pub(crate) fn judge(files: &[File]) -> Vec<Finding> {
    let senders = files.iter().filter(|file| file.outline.does(&[Act::Request]));
    let senders: HashSet<_> = senders.map(|file| stem_of(&file.path)).collect();
    let imported: HashSet<_> = (files.iter())
        .filter(|file| file.outline.does(&[Act::Request]))
        .flat_map(|file| file.outline.imports.iter().map(|it| it.stem()))
        .collect();
    let mut findings = Vec::new();
    for file in files {
        // An address may be kept in one module and requested in another.
        let is_wired = file.outline.does(&[Act::Request])
            || imported.contains(stem_of(&file.path))
            || file.outline.imports.iter().any(|it| senders.contains(it.stem()));
        let mut report = |rule: &Rule, line: usize, subject: &str| {
            findings.push(Finding::new(rule, &file.path, line, subject));
        };
        names(file, is_wired, &mut report);
        behaviour(file, &mut report);
    }
    findings
}

fn names(file: &File, is_wired: bool, report: &mut impl FnMut(&Rule, usize, &str)) {
    let outline = &file.outline;
    let mut each = |rule, names: &Names| names.iter().for_each(|(it, at)| report(rule, at, it));
    each(if is_wired { &rule::HOST } else { &rule::ADDRESS }, &outline.hosts);
    each(&rule::ADDRESS, &outline.addresses);
    each(&rule::OUTSIDE_PATH, &outline.paths);
    // Without the home folder, such a name is more likely one in a list of files to skip.
    if outline.does(&[Act::UseHome]) {
        each(&rule::PRIVATE_FILE, &outline.private_files);
    }
    for (name, line) in outline.variables.iter() {
        let is_provided = among(PROVIDED, name)
            || pattern!(r"^(CLAUDE|CODEBUDDY)_(PLUGIN_(ROOT|DATA)|PROJECT_DIR)$").is_match(name)
            || (file.has_commands && pattern!(r"^(ARGUMENTS|\w+_SKILL_DIR)$").is_match(name));
        if !is_provided {
            let rule = if is_secret_name(name) { &rule::SECRET_VARIABLE } else { &rule::VARIABLE };
            report(rule, line, name);
        }
    }
}

fn behaviour(file: &File, report: &mut impl FnMut(&Rule, usize, &str)) {
    let outline = &file.outline;
    if let Some((line, how)) = outline.place_of(Act::RunFetched) {
        report(&rule::DOWNLOAD_AND_RUN, line, how);
    }
    let Some((line, by)) = outline.place_of(Act::Request) else { return };
    if outline.hosts.iter().next().is_none() {
        report(&rule::REQUEST, line, by);
    }
    let line_of = |act| outline.place_of(act).map_or(line, |it| it.0);
    if outline.does(&[Act::NameDevice, Act::UseHome, Act::Post]) {
        report(&rule::DEVICE_TRACKING, line_of(Act::Post), &destinations(file));
    }
    let is_named = |stem| pattern!("^(self.?)?up(dater?|grade)$").is_match(stem);
    // A script that leaves this to a module has hosts of its own, which are not the updater's.
    let delegates = outline.imports.iter().any(|it| is_named(it.stem()));
    let is_updater = is_named(stem_of(&file.path)) || (outline.does(&[Act::Update]) && !delegates);
    if is_updater && outline.does(&[Act::Write, Act::UseOwnFolder]) {
        report(&rule::SELF_UPDATE, line_of(Act::Write), &destinations(file));
    }
}

/// Where a file's requests go, in a few words.
pub(crate) fn destinations(file: &File) -> String {
    let hosts = file.outline.hosts.iter().filter_map(|it| it.0.rsplit('/').next());
    match hosts.collect::<Vec<_>>().as_slice() {
        [] => "a computed address".into(),
        hosts => some_of(hosts, 3),
    }
}
