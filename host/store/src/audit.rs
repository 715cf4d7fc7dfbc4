//! Reading the audit log.

use std::collections::HashMap;
use std::sync::Arc;

use guildhall_access::{AuditEvent, abridge};
use jiff::Timestamp;
use rusqlite::Row;
use serde::Serialize;

use crate::{Run, RunId, Store, StoreError, timestamp};

#[derive(Debug, Serialize)]
pub struct AuditRow {
    pub run: RunId,
    #[serde(serialize_with = "crate::as_text")]
    pub at: Timestamp,
    pub member: String,
    /// What the person asked for, which led to all that the run did.
    pub root_request: Arc<str>,
    #[serde(flatten)]
    pub event: AuditEvent,
}

impl Store {
    /// The rows of a run's audit log that are `wanted`, oldest first.
    pub fn audit(
        &self,
        run: &Run,
        wanted: impl Fn(&AuditRow) -> bool,
    ) -> Result<Vec<AuditRow>, StoreError> {
        let connection = self.connection();
        let mut query = connection.prepare_cached("SELECT id, text FROM requests WHERE run = ?")?;
        let request =
            |row: &Row<'_>| Ok((row.get(0)?, Arc::from(abridge(&row.get::<_, String>(1)?))));
        let requests: HashMap<Option<i64>, Arc<str>> =
            query.query_map([run.id.0], request)?.collect::<Result<_, _>>()?;
        let first = Arc::from(abridge(&run.request));

        let mut query = connection.prepare_cached(
            "SELECT request, at, member, event FROM audit WHERE run = ? ORDER BY id",
        )?;
        let rows = query.query_and_then([run.id.0], |row| {
            let (request, at, member, event): (Option<i64>, i64, String, String) =
                row.try_into()?;
            let (root_request, event) =
                (requests.get(&request).unwrap_or(&first).clone(), serde_json::from_str(&event)?);
            Ok(AuditRow { run: run.id, at: timestamp(at), member, root_request, event })
        })?;
        rows.filter(|row| row.as_ref().map_or(true, &wanted)).collect()
    }
}
