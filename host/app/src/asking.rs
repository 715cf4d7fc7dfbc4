//! Putting approvals and questions to a person: at the terminal and in the console at once, and
//! whichever answers first. Nothing else can answer.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use guildhall_access::{Answer, Approver};
use guildhall_agent::Question;
use guildhall_policy::{Action, Denial};
use guildhall_store::{RunId, Store};
use serde::{Deserialize, Serialize};

use crate::live::is_held;
use crate::{Environment, Error, Host, Observer, PackageId, Progress, Result};

const POLL: Duration = Duration::from_millis(50);

/// Someone at this process's own front end. Each gives no answer if there is nobody after all, and
/// dropping the future withdraws the question.
#[async_trait]
pub trait Person: Send + Sync {
    async fn approve(&self, approval: &Approval) -> Option<Answer>;

    /// A choice's label, several joined by commas, or the person's own words.
    async fn answer(&self, member: &str, question: &Question) -> Option<String>;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Approval {
    pub denial: Denial,
    /// The ways to say yes, the narrowest first, each with what it allows.
    pub choices: [(Answer, String); 3],
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Inquiry {
    Approval(Box<Approval>),
    Question { member: String, question: Question },
}

#[derive(Serialize)]
pub struct Pending {
    pub id: i64,
    pub run: RunId,
    #[serde(flatten)]
    pub inquiry: Inquiry,
}

/// One run's way to a person.
pub(crate) struct Asker {
    pub(crate) environment: Environment,
    pub(crate) store: Arc<Store>,
    pub(crate) run: RunId,
    pub(crate) person: Option<Arc<dyn Person>>,
    pub(crate) observer: Observer,
    /// The package, if the home policy's table for it is what grants here.
    pub(crate) installed: Option<PackageId>,
    pub(crate) has_web: AtomicBool,
}

struct Row<'a>(&'a Store, i64);

#[async_trait]
impl Approver for Asker {
    async fn ask(&self, denial: &Denial) -> Option<Answer> {
        let is_web = matches!(&denial.additions[..], [only] if only.key == "web");
        if is_web && self.has_web.load(Relaxed) {
            return Some(Answer::Always);
        }
        let same = match &denial.action {
            Action::Fetch(_) => "this host, for this run",
            Action::Search(_) => "any search, for this run",
            _ => "this action, for this run",
        };
        let widest = match self.installed.as_ref().filter(|_| is_web) {
            Some(id) => (Answer::Always, format!("always: any search or public host, for {id}")),
            None if is_web => {
                (Answer::Rule, "always in this run: any search or public host".into())
            }
            None => (Answer::Rule, "all that this rule covers, for this run".into()),
        };
        let choices = [(Answer::Once, "this once".into()), (Answer::Action, same.into()), widest];
        let approval = Approval { denial: denial.clone(), choices };
        let read = |reply: String| {
            let offered = approval.choices.iter().map(|(answer, _)| *answer);
            offered.into_iter().find(|it| serde_json::json!(it) == reply).unwrap_or(Answer::Refused)
        };
        let own = async { self.person.as_ref()?.approve(&approval).await };
        match (
            self.put(Inquiry::Approval(approval.clone().into()), own, read).await?,
            &self.installed,
        ) {
            (Answer::Always, Some(id))
                if self.environment.allow_web(id, &denial.additions[0].member).is_ok() =>
            {
                self.has_web.store(true, Relaxed);
                Some(Answer::Always)
            }
            (Answer::Always, _) => Some(Answer::Rule),
            (answer, _) => Some(answer),
        }
    }
}

impl Asker {
    pub(crate) async fn answer(&self, member: &str, question: Question) -> Option<String> {
        let own = async { self.person.as_ref()?.answer(member, &question).await };
        self.put(
            Inquiry::Question { member: member.into(), question: question.clone() },
            own,
            |reply| reply,
        )
        .await
    }

    async fn put<T: Sync>(
        &self,
        inquiry: Inquiry,
        own: impl Future<Output = Option<T>>,
        read: impl Fn(String) -> T,
    ) -> Option<T> {
        let row = self.store.inquire(self.run, &inquiry).map(|id| Row(&self.store, id));
        let Ok(Row(_, id)) = row else { return own.await };
        let replied = async {
            loop {
                tokio::time::sleep(POLL).await;
                if let Ok(Some(reply)) = self.store.reply_to(id) {
                    return read(reply);
                }
            }
        };
        let own = async {
            let answer = own.await;
            let waits = || answer.is_none() && is_held(&self.environment.console_lock());
            if waits() {
                (self.observer)(Progress::AskedInConsole);
            }
            while waits() {
                tokio::time::sleep(POLL).await;
            }
            answer
        };
        tokio::select! {
            reply = replied => Some(reply),
            answer = own => answer,
        }
    }
}

impl Drop for Row<'_> {
    fn drop(&mut self) {
        drop(self.0.withdraw(self.1));
    }
}

impl Environment {
    fn console_lock(&self) -> PathBuf {
        self.home.join("console.lock")
    }
}

impl Host {
    /// While the result is held, a run with no terminal waits for [`Self::reply`], and is not denied.
    pub fn attend(&self) -> Result<impl Send + Sync + use<>> {
        let path = self.environment.console_lock();
        let file = guildhall_fs::open_lock_file(&path).map_err(Error::file("write", &path))?;
        // A run that is looking holds the lock for an instant.
        while file.try_lock().is_err() {
            if is_held(&path) {
                return Err(Error::Usage(
                    "a console is open on this home folder already. Use that one, or stop it"
                        .into(),
                ));
            }
        }
        Ok(file)
    }

    /// What live runs wait for, oldest first.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        let (gate, all) = (self.environment.gate(false)?, self.store()?.inquiries()?.into_iter());
        Ok(all
            .filter(|(_, run, _)| gate.is_live(*run))
            .map(|(id, run, inquiry)| Pending { id, run, inquiry })
            .collect())
    }

    /// For an approval, `reply` is one of its choices as JSON spells it. Any other refuses.
    pub fn reply(&self, id: i64, reply: &str) -> Result<()> {
        let late = || Error::Usage("that has been answered already, or is no longer asked".into());
        self.store()?.reply(id, reply)?.then_some(()).ok_or_else(late)
    }
}
