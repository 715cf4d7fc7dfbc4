//! Opening the database at today's format.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::{Connection, TransactionBehavior};

use crate::database::{Database, DatabaseLock};
use crate::{StoreError, add_suffix};

/// The format version is how many of these have been applied. One that is released never changes.
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/1.sql"),
    include_str!("../migrations/2.sql"),
    include_str!("../migrations/3.sql"),
];

/// "GHAL".
const APPLICATION_ID: u32 = 0x4748_414c;

pub(crate) fn open(path: &Path, migrations: &[&str]) -> Result<Database, StoreError> {
    let lock = DatabaseLock::acquire(path)?;
    if path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        create_database(path, migrations)?;
    }
    let mut database = Database::open(path, &lock)?;
    let migrated = migrate(&mut database, path, migrations);
    // Closing the database takes this lock.
    drop(lock);
    migrated.map_err(|error| error.with_path(path))?;
    Ok(database)
}

/// Builds the database under a temporary name, so that a kill never leaves an empty or partial file
/// at `path`. SQLite gives the `-wal` and `-shm` files the mode of the database.
fn create_database(path: &Path, migrations: &[&str]) -> Result<(), StoreError> {
    let temporary_path = path.with_extension("new");
    let mut options = File::options();
    options.write(true).create(true).truncate(true).mode(0o600);
    options.open(&temporary_path).map_err(StoreError::file(&temporary_path))?;
    let mut connection = Connection::open(&temporary_path)?;
    migrate(&mut connection, &temporary_path, migrations)?;
    // Unlike the one that closing makes, this checkpoint reports a failure.
    connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    connection.close().map_err(|(_, error)| error)?;
    let publish = || {
        set_aside_orphaned_log(path)?;
        fs::rename(&temporary_path, path)?;
        File::open(path.with_file_name("."))?.sync_all()
    };
    publish().map_err(StoreError::file(path))
}

/// SQLite would apply the log of a database that was moved away to the new one. That log may hold
/// the old database's last commits, so it is kept under another name.
fn set_aside_orphaned_log(path: &Path) -> io::Result<()> {
    let wal_path = add_suffix(path, "-wal");
    if wal_path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
        let kept_path = add_suffix(&wal_path, &format!(".{}", crate::now()));
        fs::rename(&wal_path, &kept_path)?;
        log::warn!("moved the log of a missing database to {}", kept_path.display());
    }
    for path in [wal_path, add_suffix(path, "-shm")] {
        if path.exists() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn migrate(
    connection: &mut Connection,
    path: &Path,
    migrations: &[&str],
) -> Result<(), StoreError> {
    let number = |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, u32>(0));
    let version = number("user_version")?;
    if number("application_id")? != APPLICATION_ID && (version, number("schema_version")?) != (0, 0)
    {
        return Err(StoreError::Damaged {
            path: path.into(),
            detail: "it has other tables".into(),
        });
    }
    let newer = || StoreError::Newer { path: path.into(), found: version };
    let pending = migrations.get(version as usize..).ok_or_else(newer)?;

    // A commit survives the end of the process at once, and a power cut from the next checkpoint.
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
    if !pending.is_empty() {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{fs, thread};

    use tempfile::TempDir;

    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')";
    const SECOND: &str = "ALTER TABLE notes ADD COLUMN stars DEFAULT 3";

    fn notes(connection: &Connection) -> Vec<(String, u32)> {
        let mut query = connection.prepare("SELECT text, stars FROM notes").unwrap();
        query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    }

    #[test]
    fn a_migration_keeps_the_data_and_a_failed_one_changes_nothing() {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("db");
        open(&path, &[FIRST]).unwrap();
        assert!(open(&path, &[FIRST, SECOND, "not SQL"]).is_err());
        assert_eq!(notes(&open(&path, &[FIRST, SECOND]).unwrap()), [("kept".into(), 3)]);
        assert!(matches!(open(&path, &[FIRST]), Err(StoreError::Newer { found: 2, .. })));
    }

    #[test]
    fn first_opens_at_once_all_succeed_and_migrate_once() {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("db");
        thread::scope(|scope| {
            for _ in 0..32 {
                scope.spawn(|| assert_eq!(notes(&open(&path, &[FIRST, SECOND]).unwrap()).len(), 1));
            }
        });
    }

    #[test]
    fn checkpoints_bound_the_log_and_need_no_full_check_afterwards() {
        let directory = TempDir::new().unwrap();
        let path = directory.path().join("db");
        let mut database = open(&path, &[FIRST]).unwrap();
        for _ in 0..200 {
            let insert = "INSERT INTO notes VALUES (zeroblob(100000))";
            database.run_transaction(|transaction| Ok(transaction.execute(insert, [])?)).unwrap();
        }
        let assert_stamp_is_current = || {
            let stamp = guildhall_fs::FileStamp::from(&path.metadata().unwrap());
            assert_eq!(fs::read_to_string(path.with_extension("lock")).unwrap(), stamp.to_string());
        };
        assert!(add_suffix(&path, "-wal").metadata().unwrap().len() < 5 << 20);
        assert_stamp_is_current();
        drop(database);
        assert!(!add_suffix(&path, "-wal").exists());
        assert_stamp_is_current();
    }

    #[test]
    fn damage_that_leaves_the_stamp_valid_stops_writes_once_a_query_finds_it() {
        let directory = TempDir::new().unwrap();
        let path = directory.path().join("db");
        drop(open(&path, &[FIRST, "CREATE TABLE others (text)"]).unwrap());
        let mut contents = fs::read(&path).unwrap();
        contents[4096..8192].fill(0xff);
        fs::write(&path, &contents).unwrap();
        let stamp = guildhall_fs::FileStamp::from(&path.metadata().unwrap());
        fs::write(path.with_extension("lock"), stamp.to_string()).unwrap();

        let migrations = [FIRST, ""];
        let mut database = open(&path, &migrations).unwrap();
        for table in ["notes", "others"] {
            let insert = format!("INSERT INTO {table} VALUES ('new')");
            let result =
                database.run_transaction(|transaction| Ok(transaction.execute(&insert, [])?));
            assert!(matches!(result, Err(StoreError::Damaged { .. })), "{table}");
        }
        drop(database);
        assert!(matches!(open(&path, &migrations), Err(StoreError::Damaged { .. })));
        assert!(fs::read(&path).unwrap() == contents);
    }

    #[test]
    fn a_damaged_or_foreign_file_is_refused_and_kept() {
        let folder = TempDir::new().unwrap();
        let (damaged, foreign) = (folder.path().join("a"), folder.path().join("b"));
        fs::write(&damaged, "not a database".repeat(100)).unwrap();
        Connection::open(&foreign).unwrap().execute_batch(FIRST).unwrap();
        for path in [damaged, foreign] {
            let before = fs::read(&path).unwrap();
            assert!(matches!(open(&path, MIGRATIONS), Err(StoreError::Damaged { .. })));
            assert_eq!(fs::read(&path).unwrap(), before);
        }
    }
}
