//! A package in a workspace under a policy, and each member's rights there.

mod folders;
mod work;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use guildhall_access::{Context, HostFolder, Mounts, OpenOptions, View, ambient};
use guildhall_agent::{Expert, Installed};
use guildhall_package::GENERAL_PURPOSE;
use guildhall_policy::{GuestPath, Installation, Policy, PolicyError, Rights, Subject};
use guildhall_store::PolicyFiles;
use guildhall_team::{MemberName, Role};

pub(crate) use self::work::Work;
use crate::source::Source;
use crate::{Error, Host, Progress, Result, policy_files};

/// The entries of a package that hold its manifest, prompts and code.
const PACKAGE_PARTS: [&str; 11] = [
    ".claude-plugin",
    ".codebuddy-plugin",
    ".workbuddy-plugin",
    "SKILL.md",
    "agents",
    "bin",
    "commands",
    "hooks",
    "rules",
    "scripts",
    "skills",
];

/// What the person named.
#[derive(Clone, Debug)]
pub struct Target {
    /// A folder or a zip.
    pub package: PathBuf,
    /// The current folder by default.
    pub workspace: Option<PathBuf>,
    pub policy: Option<PathBuf>,
}

pub(crate) struct Site {
    name: String,
    source: Source,
    pub(crate) workspace: HostFolder,
    pub(crate) policy: Policy,
    policy_files: PolicyFiles,
    chosen: Option<PathBuf>,
    /// It is masked in responses, as a secret is.
    pub(crate) search_key: Option<String>,
    /// What every member sees.
    mounts: Mounts,
    /// Those that some members see, by the path that the policy names.
    folders: HashMap<PathBuf, HostFolder>,
    attached: Vec<Self>,
}

impl Site {
    pub(crate) fn open(host: &Host, target: &Target) -> Result<(Self, Installed)> {
        let own = [&host.environment.home, &host.environment.cache];
        let (source, package) = Source::open(&target.package, &host.environment)?;
        let installed = Installed::new(package, &host.environment.time_zone);
        let workspace = folders::workspace(target.workspace.as_deref(), own)?;
        let (policy, policy_paths) = host.environment.policy(target.policy.as_deref())?;
        let policy_files = policy_files::list_used_files(&policy, &policy_paths);
        let private = [policy_paths, policy_files.secrets.clone()].concat();
        let mounts = (host.sandbox.mounts()?)
            .with_journalled(GuestPath::workspace(), workspace.clone())
            .with_user_files(host.find_user_files()?);
        let mut site = Self {
            policy_files,
            name: installed.package.name().into(),
            mounts: mount_package(mounts, &installed, &source, &workspace),
            source,
            workspace,
            policy,
            chosen: target.policy.as_ref().and_then(|path| std::path::absolute(path).ok()),
            search_key: None,
            folders: HashMap::new(),
            attached: Vec::new(),
        };
        private.iter().chain(own).try_for_each(|path| site.hide(path))?;
        for rights in site.all_rights() {
            rights.reject_host_paths(site.workspace.path())?;
            let opened =
                folders::mounts(&rights, [site.workspace.path(), site.source.folder.path()], own)?;
            site.folders.extend(rights.mounts().iter().map(|mount| mount.host.clone()).zip(opened));
        }
        for file in site.policy.passing_over(site.subject("")) {
            (host.observer)(Progress::NoTable { file: file.name(), package: &site.name });
        }
        let is_installed = |key: &str| host.environment.is_installed(key);
        for diagnostic in site.policy.diagnose_team_keys(site.subject(""), is_installed) {
            (host.observer)(Progress::PolicyNote(&diagnostic));
        }
        Ok((site, installed))
    }

    /// Adds another package to every member's view. What its code, its skills and its agents lead
    /// to cannot be told apart from the rest, so every member gets only what both are granted.
    pub(crate) fn attach(
        &mut self,
        host: &Host,
        target: &Target,
        package: &Path,
    ) -> Result<Expert> {
        let (other, installed) =
            Self::open(host, &Target { package: package.into(), ..target.clone() })?;
        if self.attached.iter().chain([&*self]).any(|site| site.name == other.name) {
            return Err(Error::Usage(format!(
                "two packages of one run are both called {}",
                other.name
            )));
        }
        let mounts = std::mem::take(&mut self.mounts);
        self.mounts = mount_package(mounts, &installed, &other.source, &self.workspace);
        let expert = other.load(installed)?;
        self.attached.push(other);
        Ok(expert)
    }

    pub(crate) fn attached_paths(&self) -> Vec<PathBuf> {
        self.attached.iter().map(|site| site.source.path.clone()).collect()
    }

    /// Keeps one of Guildhall's own files or folders from every member, wherever it lies.
    pub(crate) fn hide(&mut self, path: &Path) -> Result<()> {
        let identity = ambient::identify(path).map_err(Error::file("open", path))?;
        self.mounts = std::mem::take(&mut self.mounts).hiding(identity);
        Ok(())
    }

    /// Reads the rest of the package. A policy's table for a member that the package lacks is a
    /// misspelling, which would leave that member with more than was meant.
    pub(crate) fn load(&self, installed: Installed) -> Result<Expert> {
        // Where the package's folder holds files of the workspace, its manifest could name one that
        // a member may not read, and so put it in that member's prompt.
        let views = self.all_rights().into_iter().map(|rights| self.bare_view(rights));
        let (views, root): (Vec<_>, _) =
            (views.filter(View::has_overlap).collect(), installed.root.clone());
        let may_read =
            |path: &str| views.iter().all(|view| view.open(&root, path, OpenOptions::READ).is_ok());
        let expert =
            Expert::load(installed, &may_read).map_err(|error| self.source.broken(error))?;
        let ids = expert.persona_ids();
        match self
            .policy
            .members(self.subject(""))
            .into_iter()
            .find(|(name, _)| !ids.contains(name))
        {
            Some((name, origin)) => {
                Err(PolicyError { origin, message: no_member(&expert, name).to_string() }.into())
            }
            None => Ok(expert),
        }
    }

    pub(crate) fn digest(&self, installed: &Installed) -> Result<String> {
        installed.package.digest().map_err(|error| self.source.broken(error))
    }

    pub(crate) fn has_member_tables(&self) -> bool {
        !self.policy.members(self.subject("")).is_empty()
    }

    pub(crate) fn rights(&self, persona: &str) -> Rights {
        self.attached.iter().fold(self.policy.rights(self.subject(persona)), |rights, other| {
            let own = persona.strip_prefix(&other.name).and_then(|rest| rest.strip_prefix(':'));
            rights.narrowed_by(&other.rights(own.unwrap_or(GENERAL_PURPOSE)))
        })
    }

    pub(crate) fn usual_part(&self, expert: &Expert, persona: &str) -> (Role, Rights) {
        usual_part(expert, persona, |persona| self.rights(persona))
    }

    /// A view with no folders of the member's own, for what runs no guest.
    pub(crate) fn bare_view(&self, rights: Rights) -> View {
        let mounts = self.mounts_of(&rights);
        View::new(rights, mounts, Context::default())
    }

    /// Each mount's place in the sandbox, and on the host.
    pub(crate) fn mounted(&self) -> Vec<(GuestPath, PathBuf)> {
        let all = self.all_rights();
        all.iter()
            .flat_map(Rights::mounts)
            .filter_map(|it| Some((it.at()?.clone(), it.host.clone())))
            .collect()
    }

    /// The rights of each member that has a table, and those of any other.
    fn all_rights(&self) -> Vec<Rights> {
        let members = self.policy.members(self.subject("")).into_iter().map(|(member, _)| member);
        members.chain([""]).map(|member| self.rights(member)).collect()
    }

    fn mounts_of(&self, rights: &Rights) -> Mounts {
        let own = rights
            .mounts()
            .iter()
            .filter_map(|mount| mount.at().zip(self.folders.get(&mount.host)));
        own.fold(self.mounts.clone(), |all, (at, folder)| {
            all.with_journalled(at.clone(), folder.clone())
        })
    }

    fn subject<'a>(&'a self, member: &'a str) -> Subject<'a> {
        let installed = self
            .source
            .installation
            .as_ref()
            .map(|(market, alone)| Installation { market, alone: *alone });
        let installed_markets = Some(self.source.installed_markets.as_slice());
        Subject { team: &self.name, member, installed, installed_markets }
    }
}

/// A package that holds the workspace cannot be read-only, so its parts are protected instead.
fn mount_package(
    mounts: Mounts,
    installed: &Installed,
    source: &Source,
    workspace: &HostFolder,
) -> Mounts {
    let mounts = mounts.with(installed.root.clone(), source.folder.clone());
    let root = source.folder.path();
    if !workspace.path().starts_with(root) {
        return mounts;
    }
    PACKAGE_PARTS.iter().fold(mounts, |mounts, part| {
        let path = root.join(part);
        let path = if workspace.path().starts_with(&path) { workspace.path().into() } else { path };
        mounts.protecting(path, "it is part of the running package")
    })
}

/// The id of the member that `--as` names, or the lead's.
pub(crate) fn member<'a>(expert: &'a Expert, name: Option<&str>) -> Result<&'a str> {
    let Some(name) = name else { return Ok(expert.lead()) };
    let lead = name.eq_ignore_ascii_case(guildhall_team::MemberName::LEAD).then(|| expert.lead());
    expert.persona_id(name).or(lead).ok_or_else(|| no_member(expert, name))
}

fn no_member(expert: &Expert, name: &str) -> Error {
    let package = expert.installed.package.name().into();
    Error::NoMember { package, name: name.into(), known: expert.persona_ids().join(", ") }
}

/// A persona's role and rights where the lead starts it, as it usually does.
pub(crate) fn usual_part(
    expert: &Expert,
    persona: &str,
    rights_of: impl Fn(&str) -> Rights,
) -> (Role, Rights) {
    let (lead, rights) = (expert.lead(), rights_of(persona));
    if persona == lead {
        (Role::Lead, rights)
    } else if expert.contents.roster.iter().any(|id| id == persona) {
        (Role::Teammate, rights)
    } else {
        (
            Role::SubAgent {
                parent: MemberName::for_persona(lead),
                call: String::new(),
                background: false,
            },
            rights.narrowed_by(&rights_of(lead)),
        )
    }
}
