//! What is written while a run goes on, and reading it back.

use guildhall_access::AuditEvent;
use guildhall_team::Event;
use rusqlite::params;
use serde::de::DeserializeOwned;

use crate::{RunId, Store, StoreError, now};

/// One step of a run. All of it is committed, or none.
#[derive(Default)]
pub struct Batch<'a> {
    /// A new request of the person's.
    pub request: Option<&'a str>,
    pub events: &'a [Event],
    /// Whose the audit rows are.
    pub member: &'a str,
    pub audit: &'a [AuditEvent],
    /// The next entries of members' transcripts, as JSON.
    pub entries: &'a [(&'a str, String)],
    /// How the run ended, if this is its last step.
    pub outcome: Option<&'a str>,
}

impl Store {
    pub fn commit(&self, RunId(run): RunId, batch: &Batch<'_>) -> Result<(), StoreError> {
        let at = now();
        self.write(|transaction| {
            let execute = |sql, values: &[&dyn rusqlite::ToSql]| {
                transaction.prepare_cached(sql)?.execute(values)
            };
            if let Some(text) = batch.request {
                execute("INSERT INTO requests (run, text) VALUES (?, ?)", params![run, text])?;
                execute(
                    "UPDATE runs SET request = ? WHERE id = ? AND request = ''",
                    params![text, run],
                )?;
            }
            for event in batch.events {
                execute(
                    "INSERT INTO events (run, at, event) VALUES (?, ?, ?)",
                    params![run, at, serde_json::to_string(event)?],
                )?;
                if let Event::MissionChanged { status } = event {
                    execute(
                        "UPDATE runs SET status = ? WHERE id = ?",
                        params![status.to_string(), run],
                    )?;
                }
            }
            for event in batch.audit {
                execute(
                    "INSERT INTO audit (run, request, at, member, event)
                     VALUES (?1, (SELECT max(id) FROM requests WHERE run = ?1), ?2, ?3, ?4)",
                    params![run, at, batch.member, serde_json::to_string(event)?],
                )?;
            }
            for (member, entry) in batch.entries {
                execute(
                    "INSERT INTO transcripts (run, member, entry) VALUES (?, ?, ?)",
                    params![run, member, entry],
                )?;
            }
            if let Some(outcome) = batch.outcome {
                execute(
                    "UPDATE runs SET ended = ?, outcome = ? WHERE id = ?",
                    params![at, outcome, run],
                )?;
            }
            Ok(())
        })
    }

    /// A mission's events, oldest first.
    pub fn events(&self, run: RunId) -> Result<Vec<Event>, StoreError> {
        self.records("SELECT event FROM events WHERE run = ? ORDER BY id", params![run.0])
    }

    pub fn transcript<T: DeserializeOwned>(
        &self,
        run: RunId,
        member: &str,
    ) -> Result<Vec<T>, StoreError> {
        self.records(
            "SELECT entry FROM transcripts WHERE run = ? AND member = ? ORDER BY id",
            params![run.0, member],
        )
    }

    fn records<T: DeserializeOwned>(
        &self,
        sql: &str,
        values: &[&dyn rusqlite::ToSql],
    ) -> Result<Vec<T>, StoreError> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(sql)?;
        query
            .query_and_then(values, |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))?
            .collect()
    }
}
