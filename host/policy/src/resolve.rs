//! From the operator's and the administrator's files to one member's rights.

use crate::file::{Table, each};
use crate::grant::{Holder, header};
use crate::{
    Action, Expectation, Origin, PolicyError, PolicyFile, Rights, Secret, Subject, Url, Verdict,
    fold,
};

/// The policy in force. With no files it is the built-in default.
#[derive(Default)]
pub struct Policy {
    home: Option<PolicyFile>,
    chosen: Option<PolicyFile>,
    ceilings: Vec<PolicyFile>,
}

/// The outcome of a `[[test]]`.
pub struct Tested {
    pub origin: Origin,
    pub subject: String,
    pub action: Action,
    pub expected: Expectation,
    pub verdict: Verdict,
}

impl Policy {
    /// Adds the file in Guildhall's home folder.
    pub fn with_home(self, file: PolicyFile) -> Result<Self, PolicyError> {
        file.validate_as_policy().map(|()| Self { home: Some(file), ..self })
    }

    /// Adds the file chosen for one run. It replaces the home file's grants and keeps its
    /// restrictions.
    pub fn with_chosen(self, file: PolicyFile) -> Result<Self, PolicyError> {
        file.validate_as_policy().map(|()| Self { chosen: Some(file), ..self })
    }

    /// Adds a file that caps the result and grants nothing.
    pub fn with_ceiling(mut self, file: PolicyFile) -> Result<Self, PolicyError> {
        file.validate_as_ceiling()?;
        self.ceilings.push(file);
        Ok(self)
    }

    pub fn files(&self) -> impl Iterator<Item = &PolicyFile> {
        self.ceilings.iter().chain(&self.home).chain(&self.chosen)
    }

    pub(crate) fn granting(&self) -> Option<&PolicyFile> {
        self.chosen.as_ref().or(self.home.as_ref())
    }

    pub fn rights(&self, subject: Subject<'_>) -> Rights {
        let built_in = |holder| Rights::built_in(subject.member, holder, subject.is_crew());
        let laid = |holder: Holder, file: &PolicyFile, tables: &[&Table]| {
            let mut rights = built_in(holder);
            tables.iter().for_each(|table| rights.apply(file, table));
            rights
        };
        let has_bare_table =
            self.granting().is_some_and(|file| file.tables.team.contains_key(subject.team));
        let holder = subject.get_holder(has_bare_table);
        let of = |file| {
            let mut rights = laid(holder.clone(), file, &tables(file, subject, subject.keys()));
            for table in find_misspelled_tables(file, subject) {
                rights.apply_restrictions(file, table);
            }
            rights
        };
        let mut rights = self.granting().map_or_else(|| built_in(holder.clone()), of);
        if let (Some(home), Some(_)) = (&self.home, &self.chosen) {
            rights.restrict(of(home).restrictions);
        }
        // Where the bare name is only a claim, its tables can only take rights away.
        if let Some(file) = self.granting().filter(|_| has_bare_table)
            && let Some(holder) = subject.get_claimant_holder(self.chosen.is_some())
        {
            let qualified_tables = tables(file, subject, subject.keys().skip(1));
            rights = rights.narrowed_by(&laid(holder, file, &qualified_tables));
        }
        // Each table of a ceiling caps by itself, since a package chooses which names it goes by.
        for ceiling in &self.ceilings {
            let exact_tables = tables(ceiling, subject, subject.keys());
            for table in exact_tables.into_iter().chain(find_misspelled_tables(ceiling, subject)) {
                rights = rights.narrowed_by(&laid(Holder::Ceiling, ceiling, &[table]));
            }
        }
        // A new file would take the place of the home file's grants, the narrow ones too.
        if self.chosen.is_none() && subject.installed.is_some_and(|it| it.alone) {
            rights.place = "the home folder's policy.toml";
        }
        rights.bindings = self.secrets().collect();
        rights
    }

    /// Every secret that the granting file defines.
    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.granting().into_iter().flat_map(PolicyFile::secrets)
    }

    /// The secrets of a home file whose grants are replaced. Nobody holds them, and they stay secret.
    pub fn other_secrets(&self) -> impl Iterator<Item = Secret> {
        self.home.iter().filter(|_| self.chosen.is_some()).flat_map(PolicyFile::secrets)
    }

    /// The members that the files give a table in the subject's team, each with its line.
    pub fn members(&self, subject: Subject<'_>) -> Vec<(&str, Origin)> {
        let mut members = Vec::new();
        for file in self.files() {
            for table in subject.keys().filter_map(|key| file.tables.team.get(key.as_str())) {
                members
                    .extend(table.member.keys().map(|it| (it.get_ref().as_str(), file.origin(it))));
            }
        }
        members
    }

    /// The chosen file, if it has tables for teams and none for the subject's.
    pub fn passing_over(&self, subject: Subject<'_>) -> impl Iterator<Item = &PolicyFile> {
        self.chosen.iter().filter(move |file| {
            let teams = &file.tables.team;
            !teams.is_empty() && !subject.keys().any(|key| teams.contains_key(key.as_str()))
        })
    }

    /// Returns a diagnostic for each team key that resembles the subject's name and identifies no
    /// package. `is_installed` is called with a `NAME` or `NAME@MARKET` key.
    pub fn diagnose_team_keys(
        &self,
        subject: Subject<'_>,
        is_installed: impl Fn(&str) -> bool,
    ) -> Vec<PolicyError> {
        let mut diagnostics = Vec::new();
        for file in self.files() {
            for spanned_key in file.tables.team.keys() {
                let key = spanned_key.get_ref();
                if !subject.resembles(key) || is_installed(key) {
                    continue;
                }
                let effect = match subject.is_misspelled_as(key) {
                    true => "Its `deny` and `ask` still apply",
                    false => "It does not apply",
                };
                let message = format!(
                    "{} names no installed package. {effect} to {}; if that package is meant, write {}",
                    header(key, ""),
                    subject.team,
                    header(&subject.get_id(), "")
                );
                diagnostics.push(file.error(spanned_key, message));
            }
        }
        diagnostics
    }

    /// Whether any ceiling lists packages, so that a digest is needed.
    pub fn pins_packages(&self) -> bool {
        self.ceilings.iter().flat_map(|file| &file.tables.ceiling).any(|it| it.packages.is_some())
    }

    pub fn admit_package(&self, digest: &str) -> Result<(), PolicyError> {
        for file in &self.ceilings {
            let packages = file.tables.ceiling.as_ref().map_or(&None, |it| &it.packages);
            if let Some(list) = packages
                && !each(packages).any(|listed| listed.get_ref().eq_ignore_ascii_case(digest))
            {
                return Err(file.error(list, format!("`packages` does not list {digest}")));
            }
        }
        Ok(())
    }

    pub fn admit_model(&self, endpoint: &Url) -> Result<(), PolicyError> {
        for file in &self.ceilings {
            let models = file.tables.ceiling.as_ref().map_or(&None, |it| &it.models);
            if let Some(list) = models
                && !each(models).any(|listed| listed.get_ref().grants("POST", endpoint))
            {
                let endpoint = endpoint.without_query();
                return Err(file.error(list, format!("`models` does not cover {endpoint}")));
            }
        }
        Ok(())
    }

    /// Runs the `[[test]]` tables of `file` against this policy.
    pub fn test(&self, file: &PolicyFile) -> Vec<Tested> {
        let tests = file.tables.test.iter().filter_map(|test| {
            let (team, member) = test.subject.split_once('/').unwrap_or((&test.subject, ""));
            // The file was validated.
            let action = test.action.get_ref().parse().ok()?;
            Some(Tested {
                origin: file.origin(&test.action),
                subject: test.subject.clone(),
                verdict: self
                    .rights(Subject::named(team, member))
                    .held_by(&test.subject)
                    .judge(&action),
                action,
                expected: test.expect,
            })
        });
        tests.collect()
    }
}

/// The tables that apply under these keys for the team, the most specific last.
fn tables<'a>(
    file: &'a PolicyFile,
    subject: Subject<'_>,
    keys: impl Iterator<Item = String>,
) -> Vec<&'a Table> {
    let teams: Vec<_> = keys.filter_map(|key| file.tables.team.get(key.as_str())).collect();
    let members = teams.iter().filter_map(|team| team.member.get(subject.member));
    file.tables.default.iter().chain(teams.iter().copied()).chain(members).collect()
}

/// Returns the team and member tables whose team key is a misspelling of the subject's.
fn find_misspelled_tables<'a>(file: &'a PolicyFile, subject: Subject<'_>) -> Vec<&'a Table> {
    let applies = |team: &str, member: &str| {
        subject.is_misspelled_as(team)
            && (member.is_empty() || fold(member) == fold(subject.member))
    };
    let applicable = file.all_tables().filter(|(team, member, _)| applies(team, member));
    applicable.map(|(.., table)| table).collect()
}
