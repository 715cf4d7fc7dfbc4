//! One request, from the person's words to the report.

use std::sync::Arc;
use std::time::Duration;

use guildhall_agent::Halt;
use guildhall_store::Batch;
use guildhall_team::Letter;

use super::turns::Turns;
use super::{Scheduler, lock};
use crate::Report;

/// How soon a `cancel` in another process is noticed.
const POLL: Duration = Duration::from_millis(100);
pub(crate) const CANCELLED: &str = "the run was cancelled";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnStop {
    /// The mission stays open, to be resumed.
    Suspend,
    Cancel,
}

impl Scheduler {
    /// With no request, goes on with the one that is open. Nothing is left running.
    pub(crate) async fn answer(
        self: &Arc<Self>,
        request: Option<&str>,
        notices: Vec<Letter>,
        start: &mut Option<&'static str>,
        stop: impl Future<Output = ()>,
        on_stop: OnStop,
    ) -> Report {
        let mut turns = Turns::default();
        let work = async {
            if let Err(refusal) = self.take_in(request, notices, start, &mut turns).await? {
                return Ok(Some(refusal));
            }
            self.drive(&mut turns).await.map(|()| None::<String>)
        };
        let suspends = on_stop == OnStop::Suspend;
        let stopped = tokio::select! {
            ended = work => ended.map_or_else(|halt: Halt| Some((halt.to_string(), suspends)), |refusal| Some((refusal?, false))),
            () = stop => Some((if suspends { "the run was interrupted" } else { "stopped" }.into(), suspends)),
            () = self.cancel_requested() => Some((CANCELLED.into(), false)),
        };
        turns.stop().await;
        lock(&self.unshown).clear();
        let answer = self.conclude(stopped);
        let mission = self.read();
        lock(&self.tally).report(&self.stage, &mission, answer)
    }

    /// `has_started` says whether hooks were told of the session's start.
    pub(crate) async fn close(self: &Arc<Self>, has_started: bool) {
        if has_started
            && self.stage.services.expert.has_hooks()
            && let Ok(lead) = self.seat_lead()
        {
            // Whatever the hooks say is in the audit log, and the run is over.
            drop(lead.end_session("other").await);
        }
        let is_open = self.read().outcome().is_none() && self.read().requests() > 0;
        self.stage.work.scratch.keep(is_open);
    }

    /// Gives the mission a request, unless a hook has a reason against it.
    async fn take_in(
        self: &Arc<Self>,
        request: Option<&str>,
        mut notices: Vec<Letter>,
        start: &mut Option<&'static str>,
        turns: &mut Turns,
    ) -> Result<Result<(), String>, Halt> {
        if request.is_none() && self.read().requests() == 0 {
            return Ok(Err("it has had no request. `guildhall chat --resume` opens it".into()));
        }
        if let (None, Some(outcome)) = (request, self.read().outcome()) {
            return Ok(outcome
                .map(drop)
                .map_err(|reason| format!("it is over, and cannot go on: {reason}")));
        }
        self.commit(&Batch { request, ..Batch::default() })?;
        let mut lead = self.seat_lead()?;
        if let Some(source) = start.take() {
            lead.start_session(source).await?;
        }
        if let Some(request) = request {
            let request = self.stage.paths.to_guest(request);
            let (addressee, request) =
                self.addressee(&request).map_or((None, &*request), |(id, rest)| (Some(id), rest));
            let (text, notes) = match lead.receive(request).await? {
                Ok(received) => received,
                Err(refusal) => return Ok(Err(refusal)),
            };
            notices.extend(notes);
            self.change(|mission| {
                // A chat that is reopened may have been cut off in the middle of its last request.
                let left = if mission.requests() > 0 {
                    mission.cancel("a new request came")
                } else {
                    Vec::new()
                };
                [left, mission.request(addressee.as_deref(), notices, text)].concat()
            })?;
        }
        turns.rest(self.read().lead().clone(), lead);
        Ok(Ok(()))
    }

    /// The teammate that `@name` at a request's start means, and the rest of the request.
    fn addressee<'a>(&self, request: &'a str) -> Option<(String, &'a str)> {
        let (name, rest) = request
            .trim_start()
            .strip_prefix('@')?
            .split_once([' ', '\n', ':', ',', '：', '，'])?;
        let (mission, expert) = (self.read(), &self.stage.services.expert);
        let seated = mission
            .members()
            .iter()
            .find(|member| member.parent().is_none() && member.name.is_like(name));
        let on_roster = || {
            expert.persona_id(name).filter(|id| expert.contents.roster.iter().any(|it| it == id))
        };
        Some((
            seated.map(|member| member.name.as_str()).or_else(on_roster)?.into(),
            rest.trim_start(),
        ))
    }

    async fn cancel_requested(&self) {
        let work = &self.stage.work;
        loop {
            tokio::time::sleep(POLL).await;
            if work.store.take_cancel(work.run.id).unwrap_or(false) {
                return;
            }
        }
    }

    /// `stopped` is why there is no answer, and whether the mission stays open all the same.
    fn conclude(&self, stopped: Option<(String, bool)>) -> Result<String, String> {
        if let Some((reason, false)) = &stopped {
            self.change(|mission| mission.cancel(reason)).map_err(|halt| halt.to_string())?;
        }
        let answer = match (stopped, self.read().outcome()) {
            (Some((reason, _)), _) => Err(reason),
            (_, Some(Err(reason))) => Err(reason.into()),
            (_, Some(Ok(answer))) if !answer.trim().is_empty() => Ok(answer.to_owned()),
            _ => Err("the lead ended without an answer. Run it again, or try another model".into()),
        };
        let outcome = answer.as_ref().map_or_else(String::as_str, |_| "done");
        let closed = self.commit(&Batch { outcome: Some(outcome), ..Batch::default() });
        answer.and_then(|answer| closed.map(|()| answer).map_err(|halt| halt.to_string()))
    }
}
