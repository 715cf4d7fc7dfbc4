//! Guildhall's use cases, one function each, for every front end to call.
//!
//! This is the only crate that reads the environment and the operator's files. It prints nothing.

mod asking;
mod attachments;
mod audit;
mod authoring;
mod builtin;
mod changes;
mod config;
mod conversation;
mod demo;
mod environment;
mod error;
mod exec;
mod gallery;
mod git;
mod host;
pub mod inert;
mod init;
mod install;
mod live;
mod markets;
mod missions;
mod origin;
mod package_data;
mod paths;
mod policy;
mod policy_files;
mod progress;
mod prompt;
mod recording;
mod report;
mod review;
mod run;
mod scheduler;
mod scratch;
mod secrets;
mod shelf;
mod site;
mod source;
mod undo;
mod watch;
mod workbench;

pub use guildhall_access::{Answer, AuditEvent, Network, Undone};
pub use guildhall_agent::{Activity, Choice, Question};
pub use guildhall_model::{Message, ToolSpec, Update, Usage};
pub use guildhall_package::{Face, Fault, Showcase, Skill};
pub use guildhall_policy::{
    Action, Bytes, Denial, Difference, Expectation, Listing, Tested, Verdict,
};
pub use guildhall_review::{Finding, Level, sarif};
pub use guildhall_sandbox::{
    Allocation, COMPILE_COMMAND, Embedded, HookEvent, HookToolCall, HookVerdict, Reader, Runtimes,
    Stdio, Writer, compile_for_parent, pipe, pipe_on_demand,
};
pub use guildhall_store::{AuditRow, Run, RunId, Which};
pub use guildhall_team::{Event, Mode, TaskStatus};

pub use crate::asking::{Approval, Inquiry, Pending, Person};
pub use crate::audit::AuditFilter;
pub use crate::builtin::ASSISTANT;
pub use crate::changes::FileChange;
pub use crate::conversation::Conversation;
pub use crate::environment::Environment;
pub use crate::error::{Error, Result};
pub use crate::exec::{Executed, Session};
pub use crate::gallery::Picture;
pub use crate::host::{Guests, Host};
pub use crate::init::{Language, init};
pub use crate::install::{Candidate, Installing, Shelved, Uninstalled};
pub use crate::markets::{Found, MY_EXPERTS, Market};
pub use crate::missions::{Listed, Overview, Participant, Posted};
pub use crate::origin::Origin;
pub use crate::paths::typed_path;
pub use crate::policy::{Checked, Explanation, MemberRights, Shown};
pub use crate::progress::{Observer, Progress};
pub use crate::report::{Contribution, Delivery, Report};
pub use crate::review::Review;
pub use crate::run::{ModelChoice, RunOptions};
pub use crate::shelf::{PackageId, Pin};
pub use crate::site::Target;
pub use crate::undo::{Pruned, Undo};
pub use crate::watch::Watch;
pub use crate::workbench::Workbench;
