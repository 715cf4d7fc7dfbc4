//! Who takes part in a mission.

use std::fmt;

use guildhall_policy::fold;
use serde::{Deserialize, Serialize};

use crate::{Letter, Refusal};

/// What a member is called in its run: letters, digits and a little punctuation, so it is safe
/// in a tag, a log or a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MemberName(pub(crate) String);

impl MemberName {
    /// Whatever its own name, the lead answers to this one too.
    pub const LEAD: &str = "team-lead";

    /// The name for a persona's id, which a package is free to spell as it likes.
    pub fn for_persona(id: &str) -> Self {
        let name = id.chars().map(|character| if is_plain(character) { character } else { '-' });
        Self(name.take(LONGEST_NAME).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether a reader could take `other` for this name.
    pub fn is_like(&self, other: &str) -> bool {
        fold(&self.0) == fold(other)
    }
}

pub(crate) const LONGEST_NAME: usize = 128;

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

impl TryFrom<String> for MemberName {
    type Error = Refusal;

    fn try_from(name: String) -> Result<Self, Refusal> {
        // A sub-agent's name is its parent's, a `#` and a number.
        let fits = (1..=2 * LONGEST_NAME).contains(&name.chars().count());
        let plain = name.chars().all(|character| is_plain(character) || character == '#');
        if fits && plain { Ok(Self(name)) } else { Err(Refusal::BadName) }
    }
}

impl fmt::Display for MemberName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    Lead,
    Teammate,
    /// Works for one turn, and has no mailbox.
    SubAgent {
        parent: MemberName,
        /// Which of the parent's tool calls started it.
        call: String,
        /// Whether the parent goes on meanwhile.
        background: bool,
    },
}

/// Whom a member plays.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Casting {
    pub persona: String,
    /// The most model calls in one turn, where the member's starter set it.
    pub max_turns: Option<u32>,
}

impl From<&str> for Casting {
    fn from(persona: &str) -> Self {
        Self { persona: persona.into(), max_turns: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MemberState {
    Idle,
    Working,
    /// It takes no more mail.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: MemberName,
    pub role: Role,
    pub casting: Casting,
    pub state: MemberState,
    /// Oldest first.
    pub inbox: Vec<Letter>,
    /// Which of the person's requests it was added under, from 1.
    pub request: usize,
    /// Whether it has read its mail since it was woken.
    pub has_begun: bool,
    /// The lead has asked it to shut down, and it has not answered.
    pub must_answer: bool,
    /// A sub-agent's last text, or why it has none.
    pub result: Option<Result<String, String>>,
    /// Whether its parent has been given that.
    pub(crate) collected: bool,
    /// It has read something from the lead and has not written to the lead since.
    pub(crate) owes_reply: bool,
    /// It has written to the lead at least once.
    pub(crate) reported: bool,
    /// The length of the last letter that it has written to the lead in this turn.
    pub(crate) last_letter: Option<usize>,
}

impl Member {
    pub fn parent(&self) -> Option<&MemberName> {
        match &self.role {
            Role::SubAgent { parent, .. } => Some(parent),
            _ => None,
        }
    }

    pub fn is_background(&self) -> bool {
        matches!(self.role, Role::SubAgent { background: true, .. })
    }

    pub(crate) fn is_active_teammate(&self) -> bool {
        self.role == Role::Teammate && self.state != MemberState::Stopped
    }
}
