//! What stands in for the scheduler, where there is no team.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use async_trait::async_trait;
use guildhall_access::AuditEvent;
use guildhall_agent::{Activity, Desk, DeskError, Entries, Entry, Floor, Halt, Question};
use guildhall_model::Step;
use guildhall_store::Batch;
use guildhall_team::{Command, MemberName, Mission, Mode};

use crate::error::halt;
use crate::site::Work;

/// A desk with one member at it, and a mission that never begins.
pub(super) struct Bench {
    pub(super) work: Work,
    pub(super) mission: RwLock<Mission>,
    pub(super) floor: Arc<tokio::sync::Mutex<()>>,
}

impl Bench {
    pub(super) fn commit(&self, batch: &Batch<'_>) -> Result<(), Halt> {
        self.work.store.commit(self.work.run.id, batch).map_err(halt)
    }
}

#[async_trait]
impl Desk for Bench {
    fn mission(&self) -> RwLockReadGuard<'_, Mission> {
        self.mission.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn execute(&self, _: &MemberName, _: Command, _: Entries<'_>) -> Result<(), DeskError> {
        Err(DeskError::Halt(halt("there is no team here")))
    }

    fn set_mode(&self, _: Mode) -> Result<(), Halt> {
        Err(halt("there are no modes here"))
    }

    async fn until(&self, holds: &(dyn for<'a> Fn(&'a Mission) -> bool + Sync)) {
        if !holds(&self.mission()) {
            std::future::pending().await
        }
    }

    async fn step(&self, _: &MemberName, _: Step) -> Result<Floor, Halt> {
        Ok(self.floor.clone().lock_owned().await)
    }

    /// The conversation is the caller's, so only the audit rows are kept.
    fn record(&self, by: &MemberName, audit: &[AuditEvent], _: Option<&Entry>) -> Result<(), Halt> {
        if audit.is_empty() {
            Ok(())
        } else {
            self.commit(&Batch { member: by.as_str(), audit, ..Batch::default() })
        }
    }

    fn check_budget(&self) -> Result<(), Halt> {
        Ok(())
    }

    async fn ask(&self, _: &MemberName, _: &Question) -> Option<String> {
        None
    }

    fn show(&self, _: &MemberName, _: Activity) {}
}
