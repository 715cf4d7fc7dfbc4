//! One member's files, and its way to everything else that policy governs.
//!
//! Every path is walked on directory handles, one name at a time and never through a link
//! (`walk`). Each operation then judges the path that the walk arrived at, and acts on the last
//! handle.

mod call;
mod change;
mod facts;
mod file;
mod journalling;
mod limits;
mod node;
mod open;
mod read;
mod rename;
mod replace;
mod repository;
mod tree;
mod verdict;
mod walk;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use guildhall_policy::{Denial, GuestPath, Rights};

pub(crate) use self::call::AUDIT_FLUSH_INTERVAL;
use self::call::{Call, Deadline};
pub use self::change::Times;
pub use self::file::OpenFile;
pub use self::node::{Device, Entry, Kind, Node, Stat};
pub use self::open::OpenOptions;
pub use self::repository::{HiddenFiles, WorkTree};
pub use self::tree::Visit;
pub(crate) use self::walk::{MAX_DEPTH, MAX_LINKS};
use crate::approval::Standing;
use crate::index::Index;
use crate::mount::Overlap;
use crate::{Approver, AuditEvent, Broker, Change, Journal, Mounts, Stopwatch, Trail, Usage};

/// The files that one member sees, under that member's rights.
///
/// Each operation takes a folder and a path as a program would spell it, relative to that folder
/// or absolute.
#[derive(Clone)]
pub struct View {
    shared: Arc<Shared>,
    call: Arc<Call>,
    /// The questions that a person has said yes to for the operation in progress.
    approved: Option<Arc<[Denial]>>,
    deadline: Option<Arc<Deadline>>,
}

/// What a member shares with others in its run. By default there is nobody to ask and no journal,
/// so none of the user's files can change.
#[derive(Clone, Default)]
pub struct Context {
    pub journal: Option<Arc<Journal>>,
    pub approver: Option<Arc<dyn Approver>>,
    pub broker: Arc<Broker>,
    pub usage: Arc<Usage>,
    /// Set while the session only reads, whatever policy grants.
    pub read_only: Arc<AtomicBool>,
}

/// What lasts as long as the member.
struct Shared {
    rights: Rights,
    mounts: Mounts,
    overlaps: Vec<Overlap>,
    index: Index,
    context: Context,
    standing: Mutex<Standing>,
    /// Held while a question is open, whose answer may settle the next one.
    asking: tokio::sync::Mutex<()>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl View {
    pub fn new(rights: Rights, mounts: Mounts, context: Context) -> Self {
        let (overlaps, standing, asking) =
            (mounts.overlaps(), Mutex::default(), Default::default());
        let index = Index::default();
        let shared = Shared { rights, mounts, overlaps, index, context, standing, asking };
        Self { shared: Arc::new(shared), call: Arc::default(), approved: None, deadline: None }
    }

    /// The same view for another call, with an empty trail of its own.
    #[must_use]
    pub fn for_call(&self) -> Self {
        Self { shared: self.shared.clone(), call: Arc::default(), approved: None, deadline: None }
    }

    pub fn rights(&self) -> &Rights {
        &self.shared.rights
    }

    pub fn context(&self) -> &Context {
        &self.shared.context
    }

    pub fn trail(&self) -> &Trail {
        &self.call.trail
    }

    pub fn stopwatch(&self) -> &Stopwatch {
        &self.call.stopwatch
    }

    /// What policy adds to a guest's environment.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let vault = &self.context().broker.vault;
        let secrets =
            self.rights().secrets().filter_map(|it| Some((it.name.clone(), vault.shown(it)?)));
        self.rights().variables().map(|(name, value)| (name.into(), value.into())).chain(secrets)
    }

    /// Whether a package's folder and the workspace have files in common.
    pub fn has_overlap(&self) -> bool {
        !self.shared.overlaps.is_empty()
    }

    fn changed(&self, change: Change, path: &GuestPath) {
        self.trail().push(AuditEvent::Change { change, path: path.clone() });
    }
}
