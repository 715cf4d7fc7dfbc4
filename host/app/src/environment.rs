//! What Guildhall takes from its own environment. None of it reaches a guest but the time zone.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use guildhall_store::{Run, RunId, Store, Which};

use crate::{Error, Result};

pub(crate) const DATABASE: &str = "guildhall.db";
/// What Guildhall creates in its home, besides the names that [`is_own_entry`] matches by prefix.
const OWN_ENTRIES: [&str; 8] =
    ["console.lock", "homes", "live", "live.lock", "originals", "plugins", "runs", "staging"];
const SYSTEM_CEILING: &str = match cfg!(target_os = "macos") {
    true => "/Library/Application Support/guildhall/ceiling.toml",
    false => "/etc/guildhall/ceiling.toml",
};

#[derive(Clone)]
pub struct Environment {
    /// The policy, the database, and members' own folders.
    pub home: PathBuf,
    /// Compiled code. It is apart from the home, so that a new home costs no compile.
    pub cache: PathBuf,
    pub time_zone: String,
    /// Such as `en` or `zh`.
    pub language: String,
    /// WorkBuddy's own folder, to install from.
    pub workbuddy: Option<PathBuf>,
    /// The administrator's files, which cap every policy.
    pub ceilings: Vec<PathBuf>,
    /// Guildhall's own binary, which compiles packages' components in a process of its own.
    pub program: PathBuf,
}

impl Environment {
    pub fn of_process() -> Result<Self> {
        let folder = |variable: &str, default: Option<PathBuf>| {
            let given = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
            given.or(default).ok_or_else(|| {
                Error::Usage(format!("there is no home folder. Set {variable} to a folder"))
            })
        };
        let system_zone = || {
            let link = std::fs::read_link("/etc/localtime").ok()?;
            Some(link.to_str()?.split_once("zoneinfo/")?.1.to_owned())
        };
        // A ceiling that cannot be read is an error later, and never passed over.
        let absent = |path: &PathBuf| {
            path.symlink_metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound)
        };
        let system = Some(SYSTEM_CEILING.into()).filter(|path| !absent(path));
        let named = env::var_os("GUILDHALL_CEILING").filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"]
            .iter()
            .find_map(|name| env::var(name).ok().filter(|it| !it.is_empty()));
        let workbuddy = ["WORKBUDDY_CONFIG_DIR", "CODEBUDDY_CONFIG_DIR"]
            .iter()
            .find_map(|name| env::var_os(name).filter(|it| !it.is_empty()));
        Ok(Self {
            workbuddy: workbuddy
                .map(PathBuf::from)
                .or_else(|| Some(dirs::home_dir()?.join(".workbuddy"))),
            language: locale
                .unwrap_or_default()
                .chars()
                .take_while(char::is_ascii_alphabetic)
                .collect(),
            ceilings: system.into_iter().chain(named.map(PathBuf::from)).collect(),
            program: env::current_exe()
                .map_err(Error::file("find", Path::new("Guildhall's binary")))?,
            home: folder("GUILDHALL_HOME", dirs::home_dir().map(|home| home.join(".guildhall")))?,
            cache: folder(
                "GUILDHALL_CACHE",
                dirs::cache_dir().map(|cache| cache.join("guildhall")),
            )?,
            time_zone: env::var("TZ").ok().or_else(system_zone).unwrap_or_else(|| "UTC".into()),
        })
    }

    /// Makes Guildhall's existing files private, if other users can enter the home directory.
    pub fn restrict_home(&self) {
        guildhall_fs::restrict_entries(&self.home, is_own_entry);
    }

    pub(crate) fn store(&self) -> Result<Arc<Store>> {
        Ok(Arc::new(Store::open(&self.home.join(DATABASE))?))
    }

    /// The runs that are meant, of which there is at least one.
    pub(crate) fn runs(&self, which: Which) -> Result<(Arc<Store>, Vec<Run>)> {
        let store = self.home.join(DATABASE).exists().then(|| self.store()).transpose()?;
        match (store.as_ref().map(|store| store.runs(which)).transpose()?.zip(store), which) {
            (Some((runs, store)), _) if !runs.is_empty() => Ok((store, runs)),
            (_, Which::Numbered(id)) => Err(Error::Usage(format!(
                "there is no run {id}. Leave the number out for the latest"
            ))),
            _ => Err(Error::Usage("nothing has run yet. Try `guildhall demo`".into())),
        }
    }

    /// The run `id`, or the latest, of those that have a mission.
    pub(crate) fn mission_run(&self, id: Option<RunId>) -> Result<(Arc<Store>, Run)> {
        let (store, mut runs) = self.runs(id.map_or(Which::LatestMission, Which::Numbered))?;
        match runs.remove(0) {
            run if run.has_mission() => Ok((store, run)),
            Run { id, kind, .. } => {
                Err(Error::Usage(format!("run {id} is an {kind}, which has no mission")))
            }
        }
    }

    /// The run `id`, or the latest.
    pub(crate) fn run(&self, id: Option<RunId>) -> Result<(Arc<Store>, Run)> {
        self.runs(id.into()).map(|(store, mut runs)| (store, runs.remove(0)))
    }
}

fn is_own_entry(name: &str) -> bool {
    let is_lock = |prefix| name.starts_with(prefix) && name.ends_with(".lock");
    OWN_ENTRIES.contains(&name)
        || name.starts_with(DATABASE)
        || is_lock("guildhall.")
        || is_lock("terminal-")
}
