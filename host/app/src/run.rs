//! `run` and `resume`: an expert or a team, from a request to its final answer.

use std::path::PathBuf;

use guildhall_store::{RunId, RunKind};
use guildhall_team::Mode;

use crate::scheduler::OnStop;
use crate::{Error, Host, Report, Result, Target};

#[derive(Clone)]
pub struct RunOptions {
    pub target: Target,
    /// More packages, whose skills, agents and hooks are added.
    pub with: Vec<PathBuf>,
    /// The person's files, which members can read in `/attachments`.
    pub attach: Vec<PathBuf>,
    pub mode: Mode,
    pub model: ModelChoice,
    /// Where to write the model's replies, for a later replay.
    pub record: Option<PathBuf>,
}

#[derive(Clone)]
pub enum ModelChoice {
    /// With no name, the one in the configuration.
    Live {
        name: Option<String>,
        base_url: Option<String>,
    },
    Replay(PathBuf),
}

impl Host {
    /// Runs until the lead answers, the run cannot go on, or `stop` is ready, which leaves the run
    /// to be resumed.
    ///
    /// An error means that nothing was started. Any later failure is in the report.
    pub async fn run(
        &self,
        options: &RunOptions,
        request: &str,
        stop: impl Future<Output = ()>,
    ) -> Result<Report> {
        if request.trim().is_empty() {
            return Err(Error::Usage("the request is empty. Say what the expert should do".into()));
        }
        let mut conversation = self.begin(options, RunKind::Run, request)?;
        let report = conversation.answer(Some(request), stop, OnStop::Suspend).await;
        conversation.close().await;
        Ok(report)
    }

    /// Goes on with a run that was interrupted, under today's policy, configuration and key.
    pub async fn resume(
        &self,
        id: Option<RunId>,
        stop: impl Future<Output = ()>,
    ) -> Result<Report> {
        let mut conversation = self.reopen(id)?;
        let request = conversation.unmade_request();
        let report = conversation.answer(request.as_deref(), stop, OnStop::Suspend).await;
        conversation.close().await;
        Ok(report)
    }
}
