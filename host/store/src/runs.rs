//! The list of runs. An `exec` is a run with no model.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, params, params_from_iter};
use serde::Serialize;

use crate::{Store, StoreError, now, timestamp};

/// A run's number, which is never used twice in one home.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct RunId(pub(crate) i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunKind {
    Run,
    Chat,
    Exec,
    Undo,
}

pub struct NewRun<'a> {
    pub kind: RunKind,
    pub package: &'a str,
    /// Where the package is on the host.
    pub source: &'a str,
    pub workspace: &'a str,
    pub policy: Option<&'a str>,
    /// What the person asked for, or the command line.
    pub request: &'a str,
    /// What else resuming it needs, as JSON.
    pub settings: &'a str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub id: RunId,
    /// `run`, `chat`, `exec` or `undo`.
    pub kind: RunKind,
    pub package: String,
    pub source: String,
    pub workspace: String,
    pub policy: Option<String>,
    pub request: String,
    #[serde(skip)]
    pub settings: String,
    #[serde(serialize_with = "crate::as_text")]
    pub started: Timestamp,
    #[serde(skip)]
    pub ended: Option<Timestamp>,
    /// How it ended. A run that is live, or was killed, has none.
    pub outcome: Option<String>,
    /// Its mission's.
    pub status: Option<String>,
    pub archived: bool,
    /// When its changes and their originals were given up.
    #[serde(skip)]
    pub pruned: Option<Timestamp>,
}

/// Which runs are meant.
#[derive(Clone, Copy, Debug)]
pub enum Which {
    Numbered(RunId),
    /// An undo is never meant by this, so that a second `undo` does not bring the changes back.
    Latest,
    /// The latest `run` or `chat`.
    LatestMission,
    /// This many of the latest that are not archived.
    Recent(u32),
    All,
}

impl Store {
    pub fn begin(&self, run: &NewRun<'_>) -> Result<Run, StoreError> {
        let kind = run.kind.to_string();
        self.write(|transaction| {
            let sql = "INSERT INTO runs (kind, package, source, workspace, policy, request, settings, started)
                       VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING *";
            let values = params![kind, run.package, run.source, run.workspace, run.policy, run.request, run.settings, now()];
            Ok(transaction.query_one(sql, values, read)?)
        })
    }

    /// Marks a run as at work again.
    pub fn reopen(&self, run: RunId) -> Result<(), StoreError> {
        self.write(|transaction| {
            Ok(transaction.execute("DELETE FROM inquiries WHERE run = ?", [run.0])?)
        })?;
        self.update(run, "ended = NULL, outcome = NULL, archived = NULL, pruned = NULL, cancel = 0")
    }

    pub fn archive(&self, run: RunId) -> Result<(), StoreError> {
        self.update(run, &format!("archived = {}", now()))
    }

    /// Asks the process that owns a run to cancel it.
    pub fn request_cancel(&self, run: RunId) -> Result<(), StoreError> {
        self.update(run, "cancel = 1")
    }

    /// Whether that has been asked since the last call.
    pub fn take_cancel(&self, run: RunId) -> Result<bool, StoreError> {
        let asked = self
            .connection()
            .prepare_cached("SELECT 1 FROM runs WHERE id = ? AND cancel")?
            .exists([run.0])?;
        if asked { self.update(run, "cancel = 0").map(|()| true) } else { Ok(false) }
    }

    fn update(&self, run: RunId, changes: &str) -> Result<(), StoreError> {
        self.write(|transaction| {
            Ok(transaction
                .execute(&format!("UPDATE runs SET {changes} WHERE id = ?"), [run.0])
                .map(drop)?)
        })
    }

    /// Oldest first.
    pub fn runs(&self, which: Which) -> Result<Vec<Run>, StoreError> {
        let (rest, id) = match which {
            Which::Numbered(id) => ("WHERE id = ?", Some(id.0)),
            Which::Latest => (
                "WHERE kind != 'undo' AND (kind != 'exec' OR archived IS NULL) ORDER BY id DESC LIMIT 1",
                None,
            ),
            Which::LatestMission => {
                ("WHERE kind IN ('run', 'chat') ORDER BY id DESC LIMIT 1", None)
            }
            Which::Recent(count) => (
                "WHERE id IN (SELECT id FROM runs WHERE archived IS NULL ORDER BY id DESC LIMIT ?) ORDER BY id",
                Some(count.into()),
            ),
            Which::All => ("ORDER BY id", None),
        };
        let connection = self.connection();
        let mut query = connection.prepare(&format!("SELECT * FROM runs {rest}"))?;
        Ok(query.query_map(params_from_iter(id), read)?.collect::<Result<_, _>>()?)
    }
}

impl Run {
    pub fn has_mission(&self) -> bool {
        matches!(self.kind, RunKind::Run | RunKind::Chat)
    }
}

fn read(row: &Row<'_>) -> rusqlite::Result<Run> {
    let time = |column| row.get(column).map(|time: Option<i64>| time.map(timestamp));
    Ok(Run {
        id: RunId(row.get("id")?),
        kind: row.get("kind")?,
        package: row.get("package")?,
        source: row.get("source")?,
        workspace: row.get("workspace")?,
        policy: row.get("policy")?,
        request: row.get("request")?,
        settings: row.get("settings")?,
        outcome: row.get("outcome")?,
        status: row.get("status")?,
        started: timestamp(row.get("started")?),
        ended: time("ended")?,
        archived: time("archived")?.is_some(),
        pruned: time("pruned")?,
    })
}

impl From<Option<RunId>> for Which {
    fn from(id: Option<RunId>) -> Self {
        id.map_or(Self::Latest, Self::Numbered)
    }
}

impl FromStr for RunId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().parse().map(Self).map_err(|_| "a run is named by its number")
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for RunKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromSql for RunKind {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let (name, all) = (value.as_str()?, [Self::Run, Self::Chat, Self::Exec, Self::Undo]);
        all.into_iter().find(|kind| kind.to_string() == name).ok_or(FromSqlError::InvalidType)
    }
}
