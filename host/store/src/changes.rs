//! The journal of file changes, in one order across members, runs and processes.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Arc;

use guildhall_access::{Author, Ledger, Location, Record, RecordEnd, RecordId, Rename};
use jiff::Timestamp;
use rusqlite::{Connection, Row, Transaction, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{RunId, RunKind, Store, StoreError, now, timestamp};

struct RunLedger {
    store: Arc<Store>,
    run: RunId,
}

/// The result of [`Store::mark_pruned`].
pub struct ExpiredRecords {
    /// The pruned runs that changed something.
    pub run_count: usize,
    /// The digests that the records of pruned runs name.
    pub expired: HashSet<String>,
    /// The digests that other records name.
    pub referenced: HashSet<String>,
    pub first_run_started: Timestamp,
}

impl Ledger for RunLedger {
    fn insert(&self, records: &[Record], is_durable: bool) -> io::Result<Vec<RecordId>> {
        let insert_all = |transaction: &Transaction<'_>| {
            let mut insert = transaction.prepare_cached(
                "INSERT INTO changes (run, root, path, before, before_stamp, destination, reverts)
                 VALUES (?, ?, ?, ?, ?, ?, ?)",
            )?;
            let insert_one = |Record { location, before, before_stamp, rename, .. }: &Record| {
                Ok(insert.insert(params![
                    self.run.0,
                    location.root.as_os_str().as_bytes(),
                    location.path,
                    serde_json::to_string(before)?,
                    encode_json(before_stamp.as_ref())?,
                    rename.as_ref().map(|rename| &rename.destination),
                    rename.as_ref().and_then(|rename| rename.reverts),
                ])?)
            };
            records.iter().map(insert_one).collect()
        };
        match is_durable {
            true => self.store.write_durably(insert_all),
            false => self.store.write(insert_all),
        }
        .map_err(io::Error::other)
    }

    fn reopen(&self, id: RecordId) -> io::Result<()> {
        let sql = "UPDATE changes SET after = NULL, after_stamp = NULL WHERE id = ?";
        let updated =
            self.store.write(|transaction| Ok(transaction.prepare_cached(sql)?.execute([id])?));
        updated.map(drop).map_err(io::Error::other)
    }

    fn close(&self, ends: &[RecordEnd]) -> io::Result<()> {
        self.store.close_records(ends).map_err(io::Error::other)
    }
}

impl Store {
    pub fn ledger(self: &Arc<Self>, run: RunId) -> Box<dyn Ledger> {
        Box::new(RunLedger { store: self.clone(), run })
    }

    pub fn close_records(&self, ends: &[RecordEnd]) -> Result<(), StoreError> {
        self.write(|transaction| {
            let mut update = transaction
                .prepare_cached("UPDATE changes SET after = ?, after_stamp = ? WHERE id = ?")?;
            for RecordEnd { id, after, after_stamp } in ends {
                let after_stamp = serde_json::to_string(after_stamp)?;
                update.execute(params![encode_json(after.as_ref())?, after_stamp, id])?;
            }
            Ok(())
        })
    }

    pub fn has_open_records(&self, run: RunId) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM changes WHERE run = ? AND after IS NULL AND after_stamp IS NULL";
        Ok(self.connection().prepare(sql)?.exists([run.0])?)
    }

    /// Returns the records that [`guildhall_access::History`] needs for `run`, oldest first.
    pub fn list_records(&self, run: RunId) -> Result<Vec<(Record, Author)>, StoreError> {
        let connection = self.connection();
        let undone_runs = list_undone_runs(&connection)?;
        let mut query = connection.prepare(
            "WITH related AS MATERIALIZED (
                 SELECT id, run FROM changes WHERE id >= (SELECT min(id) FROM changes WHERE run = ?1)
                 AND (run = ?1 OR (root, path) IN (
                     SELECT root, path FROM changes WHERE run = ?1
                     UNION SELECT root, destination FROM changes WHERE run = ?1 AND destination NOTNULL)))
             SELECT changes.*, kind FROM changes JOIN runs ON runs.id = run WHERE changes.id IN (
                 SELECT id FROM related UNION SELECT id FROM changes WHERE destination NOTNULL
                 UNION SELECT id FROM changes WHERE run IN (
                     SELECT run FROM related INTERSECT SELECT value FROM json_each(?2)))
             ORDER BY changes.id",
        )?;
        let values = params![run.0, serde_json::to_string(&undone_runs)?];
        let records = query.query_and_then(values, |row| {
            let author = match row.get("run")? {
                id if id == run.0 => Author::ThisRun,
                _ if row.get::<_, RunKind>("kind")? == RunKind::Undo => Author::Undo,
                id if undone_runs.contains(&id) => Author::UndoneRun,
                _ => Author::OtherRun,
            };
            Ok((read_record(row)?, author))
        })?;
        records.collect()
    }

    /// Marks the runs that have records and were last active before `cutoff`. Their records stay
    /// until [`Self::delete_pruned_records`].
    pub fn mark_pruned(&self, cutoff: Timestamp) -> Result<ExpiredRecords, StoreError> {
        self.write_durably(|transaction| {
            transaction.execute(
                "UPDATE runs SET pruned = ? WHERE id IN (SELECT run FROM changes)
                 AND coalesce(ended, (SELECT max(at) FROM audit WHERE run = runs.id), started) < ?",
                [now(), cutoff.as_microsecond()],
            )?;
            let mut query = transaction.prepare(
                "WITH selected AS (SELECT before, after FROM changes JOIN runs ON runs.id = run
                                   WHERE (pruned IS NOT NULL) = ?)
                 SELECT coalesce(before ->> 'sha256', '') FROM selected
                 UNION SELECT coalesce(after ->> 'sha256', '') FROM selected",
            )?;
            let mut list_digests = |is_pruned: bool| -> rusqlite::Result<_> {
                query.query_map([is_pruned], |row| row.get(0))?.collect()
            };
            let sql = "SELECT count(DISTINCT run) FROM changes JOIN runs ON runs.id = run
                       WHERE pruned AND after IS NOT before";
            let run_count: u32 = transaction.query_one(sql, [], |row| row.get(0))?;
            let first_started: Option<i64> =
                transaction.query_one("SELECT min(started) FROM runs", [], |row| row.get(0))?;
            Ok(ExpiredRecords {
                run_count: run_count as usize,
                expired: list_digests(true)?,
                referenced: list_digests(false)?,
                first_run_started: timestamp(first_started.unwrap_or_else(now)),
            })
        })
    }

    pub fn delete_pruned_records(&self) -> Result<(), StoreError> {
        let sql = "DELETE FROM changes WHERE run IN (SELECT id FROM runs WHERE pruned)";
        self.write(|transaction| Ok(transaction.execute(sql, []).map(drop)?))
    }
}

/// Returns the runs that have an undo which has not been undone itself.
fn list_undone_runs(connection: &Connection) -> Result<HashSet<i64>, StoreError> {
    // The request of an undo is `undo RUN`.
    let mut query = connection.prepare(
        "SELECT id, CAST(substr(request, 6) AS INTEGER) FROM runs WHERE kind = 'undo' ORDER BY id DESC",
    )?;
    let mut undone_runs = HashSet::new();
    for row in query.query_map([], |row| row.try_into())? {
        let (undo, undone): (i64, i64) = row?;
        if !undone_runs.contains(&undo) {
            undone_runs.insert(undone);
        }
    }
    Ok(undone_runs)
}

fn read_record(row: &Row<'_>) -> Result<Record, StoreError> {
    let reverts = row.get("reverts")?;
    let destination: Option<String> = row.get("destination")?;
    Ok(Record {
        id: row.get("id")?,
        location: Location {
            root: OsString::from_vec(row.get("root")?).into(),
            path: row.get("path")?,
        },
        before: serde_json::from_str(&row.get::<_, String>("before")?)?,
        before_stamp: decode_json(row.get("before_stamp")?)?,
        after: decode_json(row.get("after")?)?,
        after_stamp: decode_json(row.get("after_stamp")?)?,
        rename: destination.map(|destination| Rename { destination, reverts }),
    })
}

fn encode_json(value: Option<&impl Serialize>) -> serde_json::Result<Option<String>> {
    value.map(serde_json::to_string).transpose()
}

fn decode_json<T: DeserializeOwned>(text: Option<String>) -> serde_json::Result<Option<T>> {
    text.as_deref().map(serde_json::from_str).transpose()
}
