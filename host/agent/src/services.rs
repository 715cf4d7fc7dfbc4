//! What all the members of a run share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use guildhall_access::View;
use guildhall_model::Model;
use guildhall_sandbox::{Command, Output, Sandbox};
use guildhall_team::Role;
use tokio::sync::{RwLock, Semaphore, SemaphorePermit};

use crate::Expert;

pub struct Services {
    pub expert: Arc<Expert>,
    pub sandbox: Arc<Sandbox>,
    pub model: Model,
    /// One is held for each model call and each running command, and never while waiting on a
    /// sub-agent or a person. The lead needs none, so it can always stop the others.
    pub slots: Semaphore,
    /// One is held for each running command of every run in the process, which bounds its memory.
    pub commands: Arc<Semaphore>,
    /// Edit reads a file and then writes it, so another member's Read, Write or Edit must wait.
    pub files: RwLock<()>,
    /// How often hooks may keep one turn from ending.
    pub stop_blocks: usize,
    /// There is one in a chat with no expert, where there are marketplaces.
    pub recommender: Option<crate::Recommender>,
    pub search: Option<crate::SearchProvider>,
    /// What the person has written about themselves.
    pub profile: String,
    /// How often each prompt hook has asked the model, for each member.
    pub asides: Mutex<HashMap<String, usize>>,
}

impl Services {
    pub(crate) async fn slot(&self, role: &Role) -> Option<SemaphorePermit<'_>> {
        if *role == Role::Lead { None } else { self.slots.acquire().await.ok() }
    }

    /// Runs a member's command, once there is room for it.
    pub(crate) async fn command(
        &self,
        role: &Role,
        view: &View,
        command: Command,
        timeout: Option<Duration>,
        keep: usize,
    ) -> Output {
        let (mut slot, _room) = (self.slot(role).await, self.commands.acquire().await);
        let lend_slot = async {
            loop {
                view.stopwatch().until_paused(true).await;
                drop(slot.take());
                view.stopwatch().until_paused(false).await;
                slot = self.slot(role).await;
            }
        };
        tokio::select! {
            output = self.sandbox.run(view.clone(), command, &[], timeout, keep) => output,
            never = lend_slot => never,
        }
    }
}
