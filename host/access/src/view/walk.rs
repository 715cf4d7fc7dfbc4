//! From a path's text to a handle, without ever letting the kernel follow a link.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};
use guildhall_policy::{Action, GuestPath, Rights};
use rustix::io::Errno;

use super::{Device, View};
use crate::mount::Mount;
use crate::{AccessError, AccessResult, Identity};

/// As on Linux.
pub(crate) const MAX_LINKS: usize = 40;
pub(super) const LONGEST_PATH: usize = 4096;
/// A file call cannot be interrupted, and judging each name on a path costs more the deeper it is.
pub(crate) const MAX_DEPTH: usize = 128;

pub(super) const PRIVATE: &str = "Guildhall's own files are hidden";
const LEAVES_MOUNT: &str = "the link leads out of its folder";

/// Why a path is walked, which decides how a refusal on the way is reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Asking whether something exists. Interpreters ask this of many host paths, so a path
    /// outside the mounts is simply absent.
    Probe,
    Read,
    Write,
}

impl Purpose {
    pub(super) fn on(self, path: GuestPath) -> Action {
        if self == Self::Write { Action::Write(path) } else { Action::Read(path) }
    }
}

/// Where a walk ended. Every name on the way there is revealed to the member, and none is a link.
pub(super) struct Place {
    pub(super) path: GuestPath,
    pub(super) spot: Spot,
}

pub(super) enum Spot {
    /// A folder that exists only in the view: `/`, `/experts`, `/dev`.
    Imaginary,
    Device(Device),
    /// A folder reached as a mount, or by `.` or `..`. It has no name to rename or remove.
    Folder(Arc<Dir>),
    /// The last name of the path in its folder, and what is there now.
    Named {
        parent: Arc<Dir>,
        found: Option<Metadata>,
    },
}

struct Step<'a> {
    name: Cow<'a, str>,
    from_link: bool,
}

struct Walk<'a> {
    view: &'a View,
    purpose: Purpose,
    steps: VecDeque<Step<'a>>,
    path: GuestPath,
    mount: Option<&'a Mount>,
    /// A handle for each folder from the mount's root down to `path`.
    folders: Vec<Arc<Dir>>,
    /// The links followed so far.
    links: Vec<GuestPath>,
}

impl View {
    pub(super) fn walk(
        &self,
        base: &GuestPath,
        path: &str,
        purpose: Purpose,
        follow: bool,
    ) -> AccessResult<Place> {
        match path {
            "" => return Err(Errno::NOENT.into()),
            _ if path.len() > LONGEST_PATH => return Err(Errno::NAMETOOLONG.into()),
            _ => {}
        }
        let base = if path.starts_with('/') { "" } else { base.as_str() };
        let mut walk = Walk {
            view: self,
            purpose,
            steps: steps(base, false).chain(steps(path, false)).collect(),
            path: GuestPath::root(),
            mount: None,
            folders: Vec::new(),
            links: Vec::new(),
        };
        let wants_folder = path.ends_with('/');
        let spot = walk.run(follow || (wants_folder && purpose != Purpose::Write))?;
        match &spot {
            Spot::Named { found: Some(found), .. } if wants_folder && !found.is_dir() => {
                Err(Errno::NOTDIR.into())
            }
            _ => Ok(Place { path: walk.path, spot }),
        }
    }

    pub(super) fn is_private(&self, metadata: &Metadata) -> bool {
        self.shared.mounts.private.contains(&Identity::of(metadata))
    }
}

fn steps(path: &str, from_link: bool) -> impl DoubleEndedIterator<Item = Step<'_>> {
    let names = path.split('/').filter(|name| !name.is_empty());
    names.map(move |name| Step { name: name.into(), from_link })
}

impl Walk<'_> {
    fn run(&mut self, follow: bool) -> AccessResult<Spot> {
        while let Some(step) = self.steps.pop_front() {
            let spot = match (&*step.name, self.folders.last().cloned()) {
                (".", _) => None,
                ("..", _) => self.go_up(step.from_link).map(|()| None)?,
                (name, None) => self.enter_imaginary(name)?,
                (name, Some(parent)) => self.enter(parent, name, follow)?,
            };
            if let Some(spot) = spot {
                return Ok(spot);
            }
        }
        Ok(self.folders.pop().map_or(Spot::Imaginary, Spot::Folder))
    }

    fn go_up(&mut self, from_link: bool) -> AccessResult<()> {
        if from_link && self.folders.len() == 1 {
            return Err(self.refuse_link());
        }
        self.folders.pop();
        self.path.push("..");
        Ok(())
    }

    /// Steps down from a folder above the mounts.
    fn enter_imaginary(&mut self, name: &str) -> AccessResult<Option<Spot>> {
        let mounts = &self.view.shared.mounts;
        let device = Device::NAMES.iter().find(|(known, _)| *known == name);
        let device = device.filter(|_| self.path == GuestPath::dev());
        self.path.push(name);
        self.mount = mounts.at(&self.path);
        match (self.mount, device) {
            (Some(mount), _) => self.folders.push(mount.folder.dir.clone()),
            (_, Some(_)) if !self.steps.is_empty() => return Err(Errno::NOTDIR.into()),
            (_, Some((_, device))) => return Ok(Some(Spot::Device(*device))),
            _ if self.path == GuestPath::dev() || !mounts.names_in(&self.path).is_empty() => {}
            _ if self.purpose == Purpose::Probe => return Err(Errno::NOENT.into()),
            _ => {
                let denial = self.view.forbid(self.purpose.on(self.destination()), Rights::OUTSIDE);
                // Scripts expect an optional file such as /etc/mime.types to be absent, not locked.
                return Err(if self.purpose == Purpose::Read {
                    Errno::NOENT.into()
                } else {
                    denial
                });
            }
        }
        Ok(None)
    }

    /// Steps down inside a mount. The name is judged before the disk is asked about it, so a
    /// refusal does not tell whether a hidden file exists.
    fn enter(&mut self, parent: Arc<Dir>, name: &str, follow: bool) -> AccessResult<Option<Spot>> {
        self.path.push(name);
        if self.folders.len() > MAX_DEPTH {
            return Err(Errno::NAMETOOLONG.into());
        }
        if !self.view.reveals(&self.path) {
            self.view.check(&self.purpose.on(self.destination()))?;
            self.view.check(&Action::Read(self.path.clone()))?;
        }
        let last = self.steps.is_empty();
        if !last && let Ok(folder) = parent.open_dir_nofollow(name) {
            self.refuse_private(&folder.dir_metadata()?)?;
            self.folders.push(Arc::new(folder));
            return Ok(None);
        }
        let found = match parent.symlink_metadata(name) {
            Err(error) if last && error.kind() == ErrorKind::NotFound => {
                return Ok(Some(Spot::Named { parent, found: None }));
            }
            found => found?,
        };
        self.refuse_private(&found)?;
        if found.is_symlink() && (follow || !last) {
            // Other programs find `CLAUDE.md` by that name, wherever it leads.
            if self.purpose == Purpose::Write {
                self.view.check(&Action::Write(self.destination()))?;
            }
            return self.expand(&parent.read_link_contents(name)?).map(|()| None);
        }
        match (last, found.is_dir()) {
            (true, _) => Ok(Some(Spot::Named { parent, found: Some(found) })),
            (false, true) => Err(Errno::ACCESS.into()),
            (false, false) => Err(Errno::NOTDIR.into()),
        }
    }

    /// Replaces the link at `path` with the names of its target, which must stay in the mount.
    fn expand(&mut self, target: &Path) -> AccessResult<()> {
        self.links.push(self.path.clone());
        if self.links.len() > MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        self.path.push("..");
        let mut target = target;
        if let Some(mount) = self.mount.filter(|_| target.is_absolute()) {
            target = target.strip_prefix(&mount.folder.path).map_err(|_| self.refuse_link())?;
            self.folders.truncate(1);
            self.path = mount.at.clone();
        }
        let target = target.to_str().ok_or(Errno::ILSEQ)?;
        if target.ends_with('/') {
            // The target must then be a directory.
            self.steps.push_front(Step { name: ".".into(), from_link: true });
        }
        for Step { name, from_link } in steps(target, true).rev() {
            self.steps.push_front(Step { name: name.into_owned().into(), from_link });
        }
        Ok(())
    }

    fn refuse_link(&self) -> AccessError {
        let link = self.links.last().unwrap_or(&self.path);
        self.view.forbid(self.purpose.on(link.clone()), LEAVES_MOUNT)
    }

    fn refuse_private(&self, found: &Metadata) -> AccessResult<()> {
        if self.view.is_private(found) {
            return Err(self.view.forbid(self.purpose.on(self.destination()), PRIVATE));
        }
        Ok(())
    }

    /// The path that was asked for, as far as its text tells.
    fn destination(&self) -> GuestPath {
        let names = self.steps.iter().take_while(|step| step.name != "..");
        names.fold(self.path.clone(), |path, step| path.join(&step.name))
    }
}
