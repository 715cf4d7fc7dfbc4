//! Noticing that any process has changed a run.

use std::sync::Arc;

use guildhall_store::Store;

use crate::{Environment, Result};

pub struct Watch {
    /// A connection that never writes, so that it sees this process's own commits too.
    store: Arc<Store>,
    seen: i64,
}

impl Environment {
    pub fn watch(&self) -> Result<Watch> {
        let store = self.store()?;
        Ok(Watch { seen: store.revision()?, store })
    }
}

impl Watch {
    /// Whether anything has been committed since the last call.
    pub fn has_changed(&mut self) -> bool {
        self.store.revision().is_ok_and(|now| std::mem::replace(&mut self.seen, now) != now)
    }
}
