//! Judging an action for this member in this place, and asking a person where policy says so.

use std::sync::atomic::Ordering::Relaxed;

use guildhall_policy::{Action, Denial, GuestPath, PathFacts, Rule, Verdict};

use super::facts::Effect;
use super::walk::{Purpose, Spot};
use super::{View, lock, open};
use crate::{AccessError, AccessResult, Answer, AuditEvent};

impl View {
    /// Judges an action, and records a denial.
    pub fn check(&self, action: &Action) -> AccessResult<()> {
        self.enforce(self.verdict(action))
    }

    pub(super) fn check_write(&self, path: &GuestPath, effect: Effect) -> AccessResult<()> {
        let action = Action::Write(path.clone());
        self.enforce(self.evaluate(&action, &self.get_facts(&action, effect)))
    }

    pub(super) fn enforce(&self, verdict: Verdict) -> AccessResult<()> {
        match verdict {
            Verdict::Allow => Ok(()),
            Verdict::Ask(question) => Err(AccessError::Ask(question)),
            Verdict::Deny(denial) => Err(self.record(*denial)),
        }
    }

    /// Tries an operation, and again after each question that it raises is answered with yes.
    pub async fn asking<T>(&self, operation: impl Fn(&Self) -> AccessResult<T>) -> AccessResult<T> {
        let mut approved = None;
        loop {
            let view = approved.as_ref().unwrap_or(self);
            match operation(view) {
                Err(AccessError::Ask(question)) => approved = Some(view.ask(*question).await?),
                done => return done,
            }
        }
    }

    /// Puts a question to a person. On a yes, returns the view in which to try that one operation
    /// again. The call's deadlines wait meanwhile.
    pub async fn ask(&self, mut question: Denial) -> AccessResult<Self> {
        let _pause = self.stopwatch().pause();
        let _turn = self.shared.asking.lock().await;
        let Denial { action, rule, .. } = question.clone();
        let answer = match &self.context().approver {
            _ if lock(&self.call.refused).contains(&action) => Some(Answer::Refused),
            _ if self.stands(&action, &rule) => Some(Answer::Once),
            None => None,
            Some(approver) => approver.ask(&question).await.inspect(|answer| {
                let (action, rule) = (action.clone(), rule.clone());
                self.trail().push(AuditEvent::Approval { action, rule, answer: *answer });
            }),
        };
        match answer {
            None => question.rule.text += ", and there is nobody to ask",
            Some(Answer::Refused) => {
                lock(&self.call.refused).insert(action);
                question.rule.text += ", and the user said no";
            }
            Some(Answer::Once) => {}
            Some(Answer::Action) => match action.site() {
                Some(site) => lock(&self.shared.standing).rules.push((rule, Some(site.into()))),
                None => drop(lock(&self.shared.standing).actions.insert(action)),
            },
            Some(Answer::Rule | Answer::Always) => {
                lock(&self.shared.standing).rules.push((rule, None))
            }
        }
        if matches!(answer, None | Some(Answer::Refused)) {
            return Err(self.record(question));
        }
        let approved = self.approved().cloned().chain([question]).collect();
        Ok(Self { approved: Some(approved), ..self.clone() })
    }

    /// What the sandbox would say to an action, with links followed as it follows them, and the
    /// action as it would then be judged. Nothing is done, and nobody is asked.
    pub fn explain(&self, action: &Action) -> (Action, Verdict) {
        let (path, purpose) = match action {
            Action::Read(path) if self.shared.mounts.holding(path).is_some() => {
                (path, Purpose::Read)
            }
            Action::Write(path) if self.shared.mounts.holding(path).is_some() => {
                (path, Purpose::Write)
            }
            _ => return (action.clone(), self.verdict(action)),
        };
        let view = self.for_call();
        let walked =
            view.walk(path, path.as_str(), purpose, true).and_then(|place| match place.spot {
                Spot::Named { found: Some(found), .. } if !found.is_file() && !found.is_dir() => {
                    Err(view.forbid(purpose.on(place.path), open::SPECIAL))
                }
                Spot::Named { parent, found: Some(found) } if found.is_file() => {
                    let action = purpose.on(place.path.clone());
                    view.check(&action)?;
                    view.open_regular_for(purpose, &parent, &place.path, false).map(|_| action)
                }
                _ => Ok(purpose.on(place.path)),
            });
        match walked {
            Err(AccessError::Denied(denial)) => (denial.action.clone(), Verdict::Deny(denial)),
            Err(AccessError::Ask(question)) => (question.action.clone(), Verdict::Ask(question)),
            // A folder on the way does not exist yet.
            Err(AccessError::Io(_)) => (action.clone(), self.verdict(action)),
            Ok(action) => (action.clone(), self.verdict(&action)),
        }
    }

    pub(crate) fn verdict(&self, action: &Action) -> Verdict {
        self.evaluate(action, &self.get_facts(action, Effect::Modify))
    }

    pub(super) fn evaluate(&self, action: &Action, facts: &PathFacts) -> Verdict {
        let own = self.judge(action, facts);
        let mut packages = self.shared.overlaps.iter().filter(|overlap| overlap.is_package());
        let other = match action {
            Action::Read(path) => self.in_workspace(path).map(|path| {
                let facts = self.get_link_facts(&path);
                self.judge(&Action::Read(path), &facts)
            }),
            // Otherwise one member could rewrite the scripts that another runs with more rights.
            Action::Write(path) if packages.any(|it| path.is_within(&it.in_workspace)) => {
                let rule = Rule::built_in("the running package is read-only");
                Some(Verdict::Deny(self.rights().denial(action.clone(), rule).into()))
            }
            _ if self.context().read_only.load(Relaxed) && self.changes_anything(action) => {
                let rule = Rule::built_in("the session's mode only reads");
                Some(Verdict::Deny(self.rights().denial(action.clone(), rule).into()))
            }
            _ => None,
        };
        other.filter(|other| other.kind() < own.kind()).unwrap_or(own)
    }

    /// Outside the sandbox's own folders.
    fn changes_anything(&self, action: &Action) -> bool {
        match action {
            Action::Write(path) => {
                self.shared.mounts.holding(path).is_some_and(|(mount, _)| mount.journalled)
            }
            Action::Request { method, .. } => !["GET", "HEAD"].contains(&method.as_str()),
            _ => false,
        }
    }

    /// The evaluator's verdict, less the questions that have been answered.
    fn judge(&self, action: &Action, facts: &PathFacts) -> Verdict {
        let verdict = self.rights().judge_with(action, facts, &[]);
        if !matches!(verdict, Verdict::Ask(_)) {
            return verdict;
        }
        let standing = lock(&self.shared.standing);
        if standing.actions.contains(action) || self.approved().any(|it| it.action == *action) {
            return Verdict::Allow;
        }
        self.rights().judge_with(action, facts, &standing.waived(action))
    }

    fn stands(&self, action: &Action, rule: &Rule) -> bool {
        let facts = self.get_facts(action, Effect::Modify);
        let standing = lock(&self.shared.standing);
        let waived = standing.waived(action);
        standing.actions.contains(action)
            || waived.contains(rule)
                && self.rights().judge_with(action, &facts, &waived) == Verdict::Allow
    }

    pub(super) fn approved(&self) -> impl Iterator<Item = &Denial> {
        self.approved.iter().flat_map(|questions| questions.iter())
    }

    pub(super) fn reveals(&self, path: &GuestPath) -> bool {
        let reveals = |path: &GuestPath| self.rights().reveals(path, &self.get_link_facts(path));
        reveals(path) && self.in_workspace(path).is_none_or(|path| reveals(&path))
    }

    /// The workspace's path for a file that a package's mount shows too, where that path is judged
    /// as well. A package keeps its own files, its own `.env` too, unless policy denies them.
    pub(super) fn in_workspace(&self, path: &GuestPath) -> Option<GuestPath> {
        self.shared.overlaps.iter().find_map(|overlap| {
            let other = overlap.in_workspace.join(path.below(&overlap.at)?);
            (!overlap.is_package() || self.rights().denies_reading(&other)).then_some(other)
        })
    }

    /// Denies by a rule that no policy can lift.
    pub(crate) fn forbid(&self, action: Action, rule: &str) -> AccessError {
        self.record(self.rights().denial(action, Rule::built_in(rule)))
    }

    pub(crate) fn record(&self, denial: Denial) -> AccessError {
        self.trail().push(AuditEvent::Denial(denial.clone()));
        AccessError::Denied(Box::new(denial))
    }
}
