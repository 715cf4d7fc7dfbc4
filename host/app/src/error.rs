use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use guildhall_agent::Halt;
use guildhall_model::ModelError;
use guildhall_package::PackageError;
use guildhall_policy::PolicyError;
use guildhall_sandbox::HostError;
use guildhall_store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each is one whole message: what went wrong, and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no package at {}. Give the path of a package's folder or zip, or an installed package's name", .0.display())]
    NoPackage(PathBuf),
    #[error("cannot load the package {}: {source}", path.display())]
    Package { path: PathBuf, source: PackageError },
    #[error("cannot {doing} {}: {source}", path.display())]
    File { doing: &'static str, path: PathBuf, source: io::Error },
    #[error("{package} has no member `{name}`. It has: {known}")]
    NoMember { package: String, name: String, known: String },
    /// What the person asked for cannot be done as they asked for it.
    #[error("{0}")]
    Usage(String),
    #[error("the policy is not valid: {0}")]
    Policy(#[from] PolicyError),
    #[error("the ceiling forbids this: {0}")]
    Ceiling(PolicyError),
    #[error("cannot start the sandbox: {0}")]
    Sandbox(#[from] HostError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Halt(#[from] Halt),
}

impl Error {
    /// For `map_err`: names the file that an operation failed on.
    pub(crate) fn file(doing: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::File { doing, path: path.into(), source }
    }
}

pub(crate) fn halt(error: impl Display) -> Halt {
    Halt::Host(error.to_string())
}
