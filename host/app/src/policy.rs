//! `policy check`, `show`, `explain`, `diff` and `suggest`. None of them runs anything.

use std::path::Path;

use guildhall_access::AuditEvent;
use guildhall_agent::Expert;
use guildhall_policy::{
    Action, Difference, Expectation, Listing, PolicyError, Rights, Rule, Subject, Tested, Verdict,
};
use guildhall_store::RunId;
use serde::Serialize;

use crate::site::{self, Site};
use crate::{
    Environment, Error, Host, PackageId, Result, RunOptions, Target, policy_files, secrets,
};

pub struct Checked {
    pub files: Vec<String>,
    pub tests: Vec<Tested>,
    /// The secrets that have no value here, which stops any run that holds one.
    pub unset: Vec<PolicyError>,
    /// The team keys that identify no installed package, and resemble the name of one.
    pub misspelled_keys: Vec<PolicyError>,
}

#[derive(Serialize)]
pub struct Shown {
    pub package: String,
    pub digest: String,
    pub files: Vec<String>,
    pub members: Vec<MemberRights>,
}

#[derive(Serialize)]
pub struct MemberRights {
    pub member: String,
    #[serde(flatten)]
    pub rights: Listing,
}

#[derive(Serialize)]
pub struct Explanation {
    pub member: String,
    /// With links followed, as the sandbox judges it.
    pub action: Action,
    pub verdict: Expectation,
    pub rule: Rule,
    pub fix: Option<String>,
}

impl MemberRights {
    /// The lead's are first.
    pub(crate) fn all(expert: &Expert, rights_of: impl Fn(&str) -> Rights) -> Vec<Self> {
        let mut ids = expert.persona_ids();
        ids.sort_by_key(|id| *id != expert.lead());
        let own = |id: &str| Self {
            member: id.into(),
            rights: site::usual_part(expert, id, &rights_of).1.listing(),
        };
        ids.into_iter().map(own).collect()
    }

    /// The members who have the same rights, as most in a large team do.
    pub fn groups(members: &[Self]) -> Vec<(Vec<&str>, &Listing)> {
        let mut groups: Vec<(Vec<&str>, &Listing)> = Vec::new();
        for Self { member, rights } in members {
            match groups.iter_mut().find(|group| group.1 == rights) {
                Some((names, _)) => names.push(member),
                None => groups.push((vec![member], rights)),
            }
        }
        groups
    }
}

impl Environment {
    /// Checks one file by itself, or else the files in force together.
    pub fn check_policy(&self, file: Option<&Path>) -> Result<Checked> {
        let policy =
            file.map_or_else(|| self.policy(None).map(|(policy, _)| policy), policy_files::alone)?;
        let mut misspelled_keys = Vec::new();
        for id in self.shelf().ids() {
            let key = id.to_string();
            let markets = self.list_installed_markets(&id.name);
            let subject = Subject { installed_markets: Some(&markets), ..Subject::named(&key, "") };
            misspelled_keys
                .extend(policy.diagnose_team_keys(subject, |key| self.is_installed(key)));
        }
        Ok(Checked {
            misspelled_keys,
            files: policy.files().map(|file| file.name().into()).collect(),
            tests: policy.files().flat_map(|file| policy.test(file)).collect(),
            unset: policy.secrets().filter_map(|secret| secrets::value(&secret).err()).collect(),
        })
    }

    pub fn diff_policies(&self, old: &Path, new: &Path) -> Result<Vec<Difference>> {
        let (old, new) = (policy_files::alone(old)?, policy_files::alone(new)?);
        if old.files().chain(new.files()).any(|file| file.is_ceiling()) {
            let message = "a ceiling grants nothing, so it has no rights to compare. Compare what \
                           `policy show` prints under each";
            return Err(Error::Usage(message.into()));
        }
        Ok(old.differences(&new))
    }

    /// The run's policy as it is now, with what would have allowed the run's denials.
    pub fn suggest_policy(&self, id: Option<RunId>, inert: fn(&str) -> String) -> Result<String> {
        let (store, run) = self.run(id)?;
        let rows = store.audit(&run, |row| matches!(row.event, AuditEvent::Denial(_)))?;
        let denials = rows.into_iter().filter_map(|row| match row.event {
            AuditEvent::Denial(denial) => Some(denial),
            _ => None,
        });
        let (policy, _) = self.policy(run.policy.as_deref().map(Path::new))?;
        let (shelf, options) = (self.shelf(), RunOptions::of(&run)?);
        let sources: Vec<_> = options.with.into_iter().chain([options.target.package]).collect();
        let is_used =
            |id: &PackageId| shelf.folder(id).canonicalize().is_ok_and(|it| sources.contains(&it));
        let installed: Vec<_> =
            shelf.ids().into_iter().filter(is_used).map(|id| id.to_string()).collect();
        Ok(policy.suggest(&denials.collect::<Vec<_>>(), &installed, inert))
    }
}

impl Host {
    /// Fails as a run would, if the files in force have a table for a member that an installed package lacks.
    pub fn check_members(&self) -> Result<()> {
        let (policy, shelf) = (self.environment.policy(None)?.0, self.environment.shelf());
        for id in shelf.ids().iter().map(ToString::to_string) {
            if !policy.members(Subject::named(&id, "")).is_empty() {
                let empty =
                    tempfile::tempdir().map_err(Error::file("write in", &std::env::temp_dir()))?;
                let target = Target {
                    package: id.into(),
                    workspace: Some(empty.path().into()),
                    policy: None,
                };
                let (site, installed) = Site::open(self, &target)?;
                site.load(installed)?;
            }
        }
        Ok(())
    }

    /// What a run's members would have under the policy as it is now.
    pub fn rights_in(&self, id: RunId) -> Result<Vec<MemberRights>> {
        let (site, expert) = self.cast(&RunOptions::of(&self.environment.run(Some(id))?.1)?)?;
        Ok(MemberRights::all(&expert, |id| site.rights(id)))
    }

    /// The rights of one member, or of each.
    pub fn show_policy(&self, target: &Target, member: Option<&str>) -> Result<Shown> {
        let (site, installed) = Site::open(self, target)?;
        let expert = site.load(installed)?;
        let mut members = MemberRights::all(&expert, |id| site.rights(id));
        if member.is_some() {
            let id = site::member(&expert, member)?;
            members.retain(|it| it.member == id);
        }
        Ok(Shown {
            package: expert.installed.package.name().into(),
            digest: site.digest(&expert.installed)?,
            files: site.policy.files().map(|file| file.name().into()).collect(),
            members,
        })
    }

    pub fn explain(
        &self,
        target: &Target,
        member: Option<&str>,
        action: &str,
    ) -> Result<Explanation> {
        let (site, installed) = Site::open(self, target)?;
        let expert = site.load(installed)?;
        let member = site::member(&expert, member)?;
        let view = site.bare_view(site.usual_part(&expert, member).1);
        let in_workspace =
            crate::paths::Paths::of_workspace(site.workspace.path()).to_guest(action);
        let (action, verdict) = match in_workspace.parse().map_err(Error::Usage)? {
            // Policy governs only the mail that passes the lead by.
            Action::Mail(to)
                if [member, site::member(&expert, Some(&to))?].contains(&expert.lead()) =>
            {
                (Action::Mail(to), Verdict::Allow)
            }
            action => view.explain(&action),
        };
        let (rule, fix) = match &verdict {
            Verdict::Allow => (view.rights().granting_rule(&action), None),
            Verdict::Ask(denial) | Verdict::Deny(denial) => {
                (denial.rule.clone(), denial.fix.clone())
            }
        };
        Ok(Explanation { member: member.into(), action, verdict: verdict.kind(), rule, fix })
    }
}
