use std::io;

use guildhall_policy::Denial;

pub type AccessResult<T> = Result<T, AccessError>;

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("{0}")]
    Denied(Box<Denial>),
    /// Nothing has been done. [`crate::View::ask`] gives a view in which to try again.
    #[error("{}, which needs approval: {}", .0.action, .0.rule)]
    Ask(Box<Denial>),
    /// The file system's own answer, which any program could have had.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<rustix::io::Errno> for AccessError {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl AccessError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}
