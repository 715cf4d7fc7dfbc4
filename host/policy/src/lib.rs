//! What each member may do: the policy format, the rights that it gives, and the one evaluator.
//!
//! Everything here is pure. This crate knows guest paths and URLs, and nothing of the host's files
//! or network.

mod action;
mod address;
mod builtin;
mod denial;
mod diff;
mod edit;
mod entries;
mod file;
mod fold;
mod glob;
mod grant;
mod judge;
mod limits;
mod net;
mod path;
mod resolve;
mod restriction;
mod rights;
mod secret;
mod subject;
mod suggest;
mod url;

pub use crate::action::{Action, Tool};
pub use crate::denial::{Addition, Denial, Origin, Rule};
pub use crate::diff::Difference;
pub use crate::entries::{Mail, Mount, Web};
pub use crate::file::{Expectation, PolicyError, PolicyFile};
pub use crate::fold::fold;
pub use crate::glob::{Glob, GlobError};
pub use crate::judge::{NameClass, PathFacts, Verdict, classify_name};
pub use crate::limits::{Bytes, Limit, Limits, Span};
pub use crate::path::GuestPath;
pub use crate::resolve::{Policy, Tested};
pub use crate::rights::{Listing, Rights};
pub use crate::secret::{Secret, SecretSource};
pub use crate::subject::{Installation, Subject};
pub use crate::url::Url;

#[cfg(test)]
mod tests;
