//! The warnings and errors of a utility that continues with the next entry after a failure.

use std::fmt::Display;
use std::io;

use crate::call::Call;

#[derive(Default)]
pub struct Diagnostics {
    messages: Vec<String>,
    has_error: bool,
}

impl Diagnostics {
    pub fn add_warning(&mut self, name: &str, message: impl Display) {
        self.messages.push(format!("{name}: {message}"));
    }

    pub fn add_error(&mut self, name: &str, message: impl Display) {
        self.add_warning(name, message);
        self.has_error = true;
    }

    /// Returns the value of `result`, or else adds its error for the entry `name`.
    pub fn check_result<T>(&mut self, name: &str, result: io::Result<T>) -> Option<T> {
        result.map_err(|error| self.add_error(name, error)).ok()
    }

    pub fn has_error(&self) -> bool {
        self.has_error
    }

    /// Writes the messages to standard error. Returns `error_status` if there is an error, or 0.
    pub async fn report_all(self, call: &Call<'_>, error_status: i32) -> i32 {
        for message in self.messages {
            call.warn(message).await;
        }
        if self.has_error { error_status } else { 0 }
    }
}
