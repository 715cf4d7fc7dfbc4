//! One member's turn: its prompt, its tools and the package's hooks.
//!
//! This crate owns everything that a model reads. It reaches its team and the database only
//! through a [`Desk`], and files only through the member's view.

mod agent;
mod compaction;
mod desk;
mod expert;
mod hooks;
mod intake;
mod prompt;
mod services;
mod text;
mod tools;
mod transcript;
mod turn;

pub use agent::Agent;
pub use desk::{Activity, Choice, Desk, DeskError, Entries, Floor, Halt, Question};
pub use expert::{Expert, Installed};
pub use prompt::Seat;
pub use services::Services;
pub use text::plain_result;
pub use tools::{FileVersion, Recommender, SearchKind, SearchProvider, Suggestion};
pub use transcript::{Entry, Transcript};
