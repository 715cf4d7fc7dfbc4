//! The one way from a member to files and to the network, for guests and native tools alike, with
//! its quotas, its approvals, the originals that undo needs, and the record of what it did.
//!
//! This crate enforces what `guildhall-policy` decides. It knows nothing of WebAssembly or SQL.

pub mod ambient;
mod approval;
mod attributes;
mod audit;
mod broker;
mod credentials;
mod error;
mod index;
mod journal;
mod lease;
mod mount;
mod quota;
mod stopwatch;
mod view;

pub use approval::{Answer, Approver};
pub use audit::{AuditEvent, Change, Trail, abridge};
pub use broker::{
    Body, Broker, Connection, Internet, NetError, Network, RedactedStream, Redactor, Timeouts,
    Vault,
};
pub use error::{AccessError, AccessResult};
pub use index::UserFiles;
pub use journal::{
    Author, History, Journal, Ledger, Location, NetChange, Originals, Record, RecordEnd, RecordId,
    Removal, Rename, Stamp, StampLog, State, Undone,
};
pub use mount::{HostFolder, Identity, Mounts};
pub use quota::Usage;
pub use stopwatch::Stopwatch;
pub use view::{
    Context, Device, Entry, HiddenFiles, Kind, Node, OpenFile, OpenOptions, Stat, Times, View,
    Visit, WorkTree,
};
