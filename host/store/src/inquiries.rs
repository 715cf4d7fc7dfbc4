//! Open approvals and questions. A row lasts for as long as its run waits.

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{RunId, Store, StoreError};

impl Store {
    /// Gives a number that is never used again, so a late reply cannot answer another.
    pub fn inquire(&self, run: RunId, inquiry: &impl Serialize) -> Result<i64, StoreError> {
        let values = params![run.0, serde_json::to_string(inquiry)?];
        self.write(|transaction| {
            Ok(transaction
                .prepare("INSERT INTO inquiries (run, inquiry) VALUES (?, ?)")?
                .insert(values)?)
        })
    }

    /// Those with no reply, oldest first.
    pub fn inquiries<T: DeserializeOwned>(&self) -> Result<Vec<(i64, RunId, T)>, StoreError> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(
            "SELECT id, run, inquiry FROM inquiries WHERE reply IS NULL ORDER BY id",
        )?;
        let rows = query.query_and_then([], |row| {
            Ok((row.get(0)?, RunId(row.get(1)?), serde_json::from_str(&row.get::<_, String>(2)?)?))
        });
        rows?.collect()
    }

    /// Whether it was still open.
    pub fn reply(&self, id: i64, reply: &str) -> Result<bool, StoreError> {
        let sql = "UPDATE inquiries SET reply = ? WHERE id = ? AND reply IS NULL";
        self.write(|transaction| Ok(transaction.execute(sql, params![reply, id])? > 0))
    }

    pub fn reply_to(&self, id: i64) -> Result<Option<String>, StoreError> {
        Ok(self
            .connection()
            .prepare_cached("SELECT reply FROM inquiries WHERE id = ?")?
            .query_one([id], |row| row.get(0))?)
    }

    pub fn withdraw(&self, id: i64) -> Result<(), StoreError> {
        self.write(|transaction| {
            Ok(transaction.execute("DELETE FROM inquiries WHERE id = ?", [id]).map(drop)?)
        })
    }

    /// A number that changes whenever another connection commits.
    pub fn revision(&self) -> Result<i64, StoreError> {
        Ok(self.connection().pragma_query_value(None, "data_version", |row| row.get(0))?)
    }
}
