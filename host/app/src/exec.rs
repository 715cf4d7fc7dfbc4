//! `exec`: commands in one member's sandbox, with no model.

use std::future::Future;
use std::sync::Arc;

use guildhall_access::{AuditEvent, View};
use guildhall_agent::Installed;
use guildhall_package::GENERAL_PURPOSE;
use guildhall_sandbox::{Failure, HookEvent, HookVerdict, Sandbox, Stdio};
use guildhall_store::{Batch, RunKind};

use crate::site::{self, Site, Work};
use crate::{Host, Result, Target};

/// One member's sandbox, open for commands. It is one run in the audit log.
pub struct Session {
    sandbox: Arc<Sandbox>,
    work: Work,
    installed: Installed,
    member: String,
    view: View,
}

pub struct Executed {
    pub status: u8,
    /// Whether the host ended the command.
    pub stopped: bool,
    /// The denials, missing commands and faults, whatever the command made of them.
    pub trouble: Vec<AuditEvent>,
}

impl Host {
    /// As [`Sandbox::preload`].
    pub fn preload(&self, program: &str) {
        self.sandbox.preload(program);
    }

    /// Opens the sandbox of `member`, or the lead's. `purpose` describes the run in the log.
    pub fn session(&self, target: &Target, member: Option<&str>, purpose: &str) -> Result<Session> {
        let (site, mut installed) = Site::open(self, target)?;
        let mut rights = site.rights(GENERAL_PURPOSE);
        // A plain package's personas and skills have no bearing on a command, so they are not read.
        if member.is_some()
            || installed.package.lead() != GENERAL_PURPOSE
            || site.has_member_tables()
        {
            let expert = site.load(installed)?;
            rights = site.usual_part(&expert, site::member(&expert, member)?).1;
            installed = expert.installed;
        }
        let (work, member) = (
            site.begin(self, &[&installed], RunKind::Exec, purpose, "")?,
            rights.member().to_owned(),
        );
        let view = work.view(rights, &[&member], None, false)?;
        Ok(Session { sandbox: self.sandbox.clone(), work, installed, member, view })
    }
}

impl Session {
    /// Runs a command to its end, or until `cancel` is ready.
    pub async fn exec(
        &self,
        argv: Vec<String>,
        stdio: Stdio,
        cancel: impl Future<Output = ()>,
    ) -> Result<Executed> {
        let view = self.view.for_call();
        let child = self.sandbox.start(view.clone(), self.installed.command(argv), stdio, None);
        let exit = tokio::select! {
            exit = child.wait() => exit,
            never = view.stream_audit(self.create_audit_writer()) => match never {},
            () = cancel => {
                child.kill();
                child.wait().await
            }
        };
        let stopped = matches!(
            exit,
            Err(Failure::Killed
                | Failure::Stopped(_)
                | Failure::TimedOut(_)
                | Failure::TooMuchOutput(_))
        );
        let status = exit.unwrap_or_else(|failure| failure.status());
        let trouble = self.commit(&view, Some(&format!("exit status {status}"))).await?;
        Ok(Executed { status, stopped, trouble })
    }

    /// Calls the hook component at `path` in the package.
    pub async fn hook(&self, path: &str, event: HookEvent) -> Result<Result<HookVerdict, Failure>> {
        let view = self.view.for_call();
        let command = self.installed.command(vec![self.installed.root.join(path).to_string()]);
        let verdict = tokio::select! {
            biased;
            verdict = self.sandbox.call_hook(view.clone(), command, event, None) => verdict,
            never = view.stream_audit(self.create_audit_writer()) => match never {},
        };
        self.commit(&view, None).await.map(|_| verdict)
    }

    fn create_audit_writer(&self) -> impl Fn(&[AuditEvent]) -> Result<()> + Clone + use<> {
        let store = self.work.store.clone();
        let run = self.work.run.id;
        let member = self.member.clone();
        move |audit| Ok(store.commit(run, &Batch { member: &member, audit, ..Batch::default() })?)
    }

    /// Ends a call, commits its audit rows, and returns its denials, missing commands and faults.
    async fn commit(&self, view: &View, outcome: Option<&str>) -> Result<Vec<AuditEvent>> {
        view.end();
        view.settle().await;
        Ok(view.trail().commit(|audit| {
            let batch = Batch { member: &self.member, audit, outcome, ..Batch::default() };
            self.work.store.commit(self.work.run.id, &batch)
        })?)
    }
}
