//! `prompt`: the system prompt that a member would be given.

use guildhall_agent::Seat;
use guildhall_team::MemberName;

use crate::site::{self, Site};
use crate::{Host, Result, Target};

impl Host {
    pub fn prompt(&self, target: &Target, member: Option<&str>) -> Result<String> {
        let (site, installed) = Site::open(self, target)?;
        let expert = site.load(installed)?;
        let persona = site::member(&expert, member)?;
        let (role, rights) = site.usual_part(&expert, persona);
        let seat = Seat {
            name: MemberName::for_persona(persona),
            persona: persona.into(),
            role,
            view: site.bare_view(rights),
        };
        Ok(seat.prompt(
            &expert,
            &self.environment.own_text("profile.md")?,
            self.environment.config()?.search.is_some(),
        ))
    }
}
