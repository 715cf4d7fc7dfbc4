//! Giving a member its rights, its folders and its conversation so far.

use std::sync::Arc;

use guildhall_access::View;
use guildhall_agent::{Agent, Entry, Halt, Seat};
use guildhall_team::{Member, MemberName, Role};

use super::{Scheduler, Stage, lock};
use crate::error::halt;

impl Scheduler {
    pub(crate) fn seat_lead(self: &Arc<Self>) -> Result<Agent, Halt> {
        let lead = self.read().lead().clone();
        self.seat(&lead)
    }

    pub(super) fn seat(self: &Arc<Self>, name: &MemberName) -> Result<Agent, Halt> {
        let Stage { services, work, .. } = &self.stage;
        let (Member { role, casting, .. }, view) = (self.member(name)?, self.view(name)?);
        let entries = work.store.transcript::<Entry>(work.run.id, name.as_str()).map_err(halt)?;
        let mirror = services
            .expert
            .has_hooks()
            .then(|| work.scratch.transcript(name.as_str()))
            .transpose()
            .map_err(halt)?;
        let seat = Seat { name: name.clone(), persona: casting.persona, role, view };
        Agent::new(services.clone(), self.clone(), seat, entries.into_iter().collect(), mirror)
    }

    /// It lasts as long as the run, with the member's quotas and what the person has approved.
    fn view(&self, name: &MemberName) -> Result<View, Halt> {
        if let Some(view) = lock(&self.views).get(name) {
            return Ok(view.clone());
        }
        let Stage { services, work, .. } = &self.stage;
        let Member { role, casting, .. } = self.member(name)?;
        let persona = casting.persona;

        // The operator wrote a table for each of the roster. Anyone else gets at most what its
        // starter has, so starting an agent is no way to more.
        let starter = match role {
            Role::Lead => None,
            Role::Teammate if services.expert.contents.roster.contains(&persona) => None,
            Role::Teammate => Some(self.read().lead().clone()),
            Role::SubAgent { parent, .. } => Some(parent),
        };
        let starter = starter
            .map(|name| Ok::<_, Halt>((self.member(&name)?.casting.persona, self.view(&name)?)))
            .transpose()?;
        let mut rights = work.site.rights(&persona).held_by(name.as_str());
        // With fewer rights than its persona, it does not get that persona's home either.
        let mut owner = vec![persona.as_str()];
        if let Some((starter, view)) = &starter {
            rights = rights.narrowed_by(view.rights());
            owner.push(starter);
        }
        if starter.is_some() || *name != MemberName::for_persona(&persona) {
            owner.push(name.as_str());
        }
        let starter = starter.as_ref().map(|(_, view)| view);
        let view = work.view(rights, &owner, starter, services.expert.has_hooks()).map_err(halt)?;
        lock(&self.views).insert(name.clone(), view.clone());
        Ok(view)
    }

    fn member(&self, name: &MemberName) -> Result<Member, Halt> {
        self.read().member(name).cloned().ok_or_else(|| halt(format!("{name} is no member")))
    }
}
