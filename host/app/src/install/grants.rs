//! What installing and uninstalling write in the home policy.

use guildhall_policy::{Policy, PolicyFile};

use crate::shelf::write_whole;
use crate::{Environment, Error, PackageId, Result};

impl Environment {
    /// Adds to the package's table in the home policy.
    pub fn grant(
        &self,
        id: &PackageId,
        hosts: &[String],
        secrets: &[(String, Vec<String>)],
    ) -> Result<()> {
        let _lock = self.shelf().lock()?;
        let alone = self.shelf().namesakes(&id.name).all(|other| other == *id);
        self.edit_policy(|policy| Some(policy.with_grants(&id.to_string(), alone, hosts, secrets)))
            .map(drop)
    }

    pub(crate) fn allow_web(&self, id: &PackageId, member: &str) -> Result<()> {
        let _lock = self.shelf().lock()?;
        self.edit_policy(|policy| Some(policy.with_web(&id.to_string(), member))).map(drop)
    }

    /// How the home policy defines a secret, if it does. Granting it shares that definition.
    pub fn defined_secret(&self, name: &str) -> Result<Option<String>> {
        let secret = self.policy(None)?.0.secrets().find(|secret| secret.name == name);
        Ok(secret.map(|secret| format!("{secret}, from {}", secret.from)))
    }

    pub(super) fn edit_policy(&self, edit: impl FnOnce(&Policy) -> Option<String>) -> Result<bool> {
        let Some(text) = edit(&self.policy(None)?.0) else { return Ok(false) };
        let path = self.home.join("policy.toml");
        let path = path.canonicalize().unwrap_or(path);
        Policy::default().with_home(PolicyFile::parse(
            &path.to_string_lossy(),
            text.clone(),
            &|path| path.into(),
        )?)?;
        write_whole(&path, text.as_bytes()).map_err(Error::file("write", &path)).map(|()| true)
    }
}
