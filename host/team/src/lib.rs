//! The team state machine: the board, the mailbox and the budgets of one mission.
//!
//! A [`Mission`] takes a [`Command`] and answers with [`Event`]s, which alone change it, so its
//! events are its durable form. It is pure, and knows nothing of models, tools or storage.

mod apply;
mod assignments;
mod board;
mod budgets;
mod command;
mod event;
mod letter;
mod mailbox;
mod member;
mod members;
mod mission;
mod queue;
mod requests;
mod shutdown;
mod task;
mod turns;

pub use budgets::Budgets;
pub use command::{Command, Ending, QueueStatus, Refusal, Verdict};
pub use event::{Event, TaskNote};
pub use letter::{Letter, LetterKind};
pub use member::{Casting, Member, MemberName, MemberState, Role};
pub use mission::{Mission, MissionStatus, Mode, Protocol};
pub use task::{Artifact, Card, NewTask, Publication, Source, Task, TaskId, TaskKind, TaskStatus};

#[cfg(test)]
mod tests;
