use std::io;

use guildhall_access::AccessError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Fatal(String),
    #[error("the sandbox's git has no `{0}`. `git help` lists what it has")]
    Lacks(String),
    #[error(
        "`git {0}` would change the repository or reach the network, and git only reads in this \
         sandbox. The user must run it: give them the command"
    )]
    Writes(String),
    /// It has been killed, or nobody reads its output any more.
    #[error("stopped")]
    Stopped,
}

impl Error {
    pub(crate) fn status(&self) -> u8 {
        match self {
            Self::Fatal(_) | Self::Writes(_) => 128,
            Self::Lacks(_) => 129,
            Self::Stopped => 141,
        }
    }
}

pub(crate) fn fatal<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Fatal(message.into()))
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::Stopped,
            _ => Self::Fatal(error.to_string()),
        }
    }
}

impl From<AccessError> for Error {
    fn from(error: AccessError) -> Self {
        Self::Fatal(error.to_string())
    }
}

/// gix's own words can name host paths, and objects that the member may not know of.
impl From<gix::Error> for Error {
    fn from(_: gix::Error) -> Self {
        Self::Fatal("the repository lacks an object, or is damaged".into())
    }
}
