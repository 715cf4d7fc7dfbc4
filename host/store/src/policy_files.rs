//! The files from which runs have taken their policies and secrets.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use rusqlite::params;

use crate::{Store, StoreError};

/// Absolute host paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PolicyFiles {
    pub policies: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
}

impl Store {
    pub fn add_policy_files(&self, files: &PolicyFiles) -> Result<(), StoreError> {
        if files.policies.is_empty() && files.secrets.is_empty() {
            return Ok(());
        }
        self.write(|transaction| {
            let mut insert =
                transaction.prepare_cached("INSERT OR IGNORE INTO policy_files VALUES (?, ?)")?;
            for (paths, is_secret) in [(&files.policies, false), (&files.secrets, true)] {
                for path in paths {
                    insert.execute(params![path.as_os_str().as_bytes(), is_secret])?;
                }
            }
            Ok(())
        })
    }

    pub fn list_policy_files(&self) -> Result<PolicyFiles, StoreError> {
        let connection = self.connection();
        let mut query = connection.prepare_cached("SELECT path, is_secret FROM policy_files")?;
        let mut files = PolicyFiles::default();
        for row in query.query_map([], |row| row.try_into())? {
            let (path, is_secret): (Vec<u8>, bool) = row?;
            let paths = if is_secret { &mut files.secrets } else { &mut files.policies };
            paths.push(OsString::from_vec(path).into());
        }
        Ok(files)
    }
}
