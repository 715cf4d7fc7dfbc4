//! The three ways not to succeed, kept apart: a refusal, a guest's fault, and a host error.

use std::path::PathBuf;

use guildhall_policy::{Bytes, Span};

/// How a process ended: with a status of its own choosing, or not.
pub type Exit = Result<u8, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    NotFound(String),
    /// The program exists and cannot be run.
    #[error("{0}")]
    Refused(String),
    #[error("more than {0} processes at once; `limits.processes` in the policy sets this")]
    TooManyProcesses(u64),
    #[error("stopped at its time limit of {0}")]
    TimedOut(Span),
    #[error("ran out of its {0} of memory; `limits.memory` in the policy sets this")]
    OutOfMemory(Bytes),
    #[error("stopped after {0} of output; `limits.output` in the policy sets this")]
    TooMuchOutput(Bytes),
    #[error("crashed: {0}")]
    Crashed(String),
    /// The audit log or the journal cannot be written.
    #[error("stopped, because {0}")]
    Stopped(String),
    #[error("killed")]
    Killed,
    #[error("Guildhall could not run it: {0}")]
    Host(String),
}

impl Failure {
    /// The exit status that a shell would report.
    pub fn status(&self) -> u8 {
        match self {
            Self::TimedOut(_) => 124,
            Self::Host(_) | Self::Stopped(_) => 125,
            Self::Refused(_) | Self::TooManyProcesses(_) => 126,
            Self::NotFound(_) => 127,
            Self::Crashed(_) => 134,
            Self::OutOfMemory(_) | Self::TooMuchOutput(_) | Self::Killed => 137,
        }
    }

    /// Whether none of the guest's code ran.
    pub fn never_started(&self) -> bool {
        matches!(
            self,
            Self::NotFound(_) | Self::Refused(_) | Self::TooManyProcesses(_) | Self::Host(_)
        )
    }
}

/// Something is wrong with the machine or with Guildhall, not with a guest.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error(
        "cannot write to the cache directory {}: {source}. Make it writable, or set \
         GUILDHALL_CACHE to another directory", directory.display()
    )]
    Cache { directory: PathBuf, source: std::io::Error },
    #[error("{0:#}")]
    Engine(wasmtime::Error),
}

impl From<wasmtime::Error> for HostError {
    fn from(error: wasmtime::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Self::Host(error.to_string())
    }
}
