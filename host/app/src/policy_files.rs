//! Reading the operator's and the administrator's files. Policy comes from nowhere else.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use guildhall_access::UserFiles;
use guildhall_policy::{Policy, PolicyFile, SecretSource};
use guildhall_store::PolicyFiles;

use crate::{Environment, Error, Host, Result};

const LARGEST: u64 = 4 << 20;

impl Environment {
    /// The policy in force, and the paths of its files.
    pub(crate) fn policy(&self, chosen: Option<&Path>) -> Result<(Policy, Vec<PathBuf>)> {
        let (mut policy, mut paths) = (Policy::default(), self.ceilings.clone());
        for ceiling in &self.ceilings {
            policy = policy.with_ceiling(read(ceiling)?)?;
        }
        let own = self.home.join("policy.toml");
        if !own.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            policy = policy.with_home(read(&own)?)?;
            paths.push(own);
        }
        if let Some(chosen) = chosen {
            policy = policy.with_chosen(read(chosen)?)?;
            paths.push(chosen.into());
        }
        Ok((policy, paths))
    }
}

impl Host {
    /// Returns the files outside a run's directories that can hide or protect files inside them.
    pub(crate) fn find_user_files(&self) -> Result<UserFiles> {
        let has_database = self.environment.home.join(crate::environment::DATABASE).exists();
        let used =
            if has_database { self.store()?.list_policy_files()? } else { Default::default() };
        let home = dirs::home_dir().and_then(|home| home.canonicalize().ok());
        let get_variable = |name| std::env::var_os(name).map(PathBuf::from);
        // git reads only some of these, but the user's other shells may have other variables.
        let git_configs = [
            get_variable("GIT_CONFIG_SYSTEM"),
            get_variable("GIT_CONFIG_GLOBAL"),
            get_variable("XDG_CONFIG_HOME").map(|directory| directory.join("git/config")),
            home.as_ref().map(|home| home.join(".config/git/config")),
            home.as_ref().map(|home| home.join(".gitconfig")),
            Some("/etc/gitconfig".into()),
        ];
        Ok(UserFiles {
            git_configs: git_configs.into_iter().flatten().collect(),
            home,
            policy_files: used.policies,
            secret_files: used.secrets,
        })
    }
}

/// Returns the absolute paths of the files that `policy` was read from, and of its secrets' files.
pub(crate) fn list_used_files(policy: &Policy, paths: &[PathBuf]) -> PolicyFiles {
    let sources = policy.secrets().chain(policy.other_secrets()).map(|secret| secret.from);
    let secrets = sources.filter_map(|source| match source {
        SecretSource::File(path) => path.exists().then_some(path),
        SecretSource::Variable(_) => None,
    });
    let policies = paths.iter().filter_map(|path| std::path::absolute(path).ok());
    PolicyFiles { policies: policies.collect(), secrets: secrets.collect() }
}

/// One file over the built-in default, whatever else this machine has.
pub(crate) fn alone(path: &Path) -> Result<Policy> {
    let (policy, file) = (Policy::default(), read(path)?);
    Ok(if file.is_ceiling() { policy.with_ceiling(file) } else { policy.with_chosen(file) }?)
}

/// A host path in the file is relative to the file's folder, or begins with `~`.
fn read(path: &Path) -> Result<PolicyFile> {
    let locate = |named: &Path| {
        let in_home = named.strip_prefix("~").ok().zip(dirs::home_dir());
        let located =
            in_home.map_or_else(|| path.with_file_name(named), |(rest, home)| home.join(rest));
        located.canonicalize().unwrap_or(located)
    };
    let text = read_text(path, LARGEST).map_err(Error::file("read the policy", path))?;
    Ok(PolicyFile::parse(&path.to_string_lossy(), text, &locate)?)
}

/// Without its byte-order mark.
pub(crate) fn read_text(path: &Path, most: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(io::Error::other(format!(
            "it is larger than {}",
            guildhall_policy::Bytes(most)
        )));
    }
    let text = str::from_utf8(&bytes).map_err(|_| io::Error::other("it is not saved as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
