//! What the console shows of packages and of results, beyond what the commands print.

use std::io::Read;
use std::path::{Path, PathBuf};

use guildhall_access::{Context, Mounts, View};
use guildhall_package::{Package, Showcase};
use guildhall_policy::{GuestPath, Policy, Subject};
use guildhall_store::RunId;

use crate::scratch::Scratch;
use crate::source::open;
use crate::{Delivery, Environment, Error, Result};

const LARGEST_PICTURE: u64 = 16 << 20;
const LARGEST_ARTIFACT: u64 = 256 << 20;

/// A package's file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Picture {
    pub folder: PathBuf,
    pub path: String,
}

impl Picture {
    pub fn read(&self) -> Result<Vec<u8>> {
        let (folder, mut bytes) = (open(&self.folder)?, Vec::new());
        let read = folder
            .dir()
            .open(&self.path)
            .and_then(|file| file.take(LARGEST_PICTURE).read_to_end(&mut bytes));
        read.map_err(Error::file("read", Path::new(&self.path))).map(|_| bytes)
    }
}

impl Environment {
    /// There is none for a package that is not a folder on this machine.
    pub fn showcase(&self, folder: &Path, language: &str) -> Option<Showcase> {
        let (name, folder) = (
            folder.file_name()?.to_string_lossy(),
            open(Some(folder).filter(|it| it.is_absolute())?).ok()?,
        );
        Some(Package::open(folder.dir().clone(), &name).ok()?.showcase(language))
    }

    /// An artifact, with its contents if it is a file of the workspace or the scratchpad.
    pub fn artifact(&self, id: RunId, artifact: &str) -> Result<(Delivery, Option<Vec<u8>>)> {
        let overview = self.show(Some(id))?;
        let found = overview.artifacts.into_iter().find(|it| it.artifact.id == artifact);
        let (delivery, run) = (
            found.ok_or_else(|| Error::Usage(format!("run {id} has no artifact {artifact}")))?,
            overview.listed.run,
        );
        // It is read as a member reads, so that a link in its place leads nowhere else.
        let places = [
            (GuestPath::workspace(), run.workspace.as_str().into()),
            (GuestPath::mission(), Scratch::root(&self.home, &run).join("mission")),
        ];
        let opened = places
            .into_iter()
            .filter_map(|(at, place): (_, PathBuf)| Some((at, open(&place).ok()?)));
        let mounts = opened.fold(Mounts::default(), |mounts, (at, folder)| mounts.with(at, folder));
        let view =
            View::new(Policy::default().rights(Subject::named("", "")), mounts, Context::default());
        let bytes =
            view.read(&GuestPath::root(), &delivery.artifact.path_or_uri, LARGEST_ARTIFACT).ok();
        Ok((delivery, bytes))
    }
}
