//! `demo`: the embedded example team, with its model's replies replayed.

use crate::{Error, Host, Mode, ModelChoice, Result, RunOptions, Target};

const REQUEST: &str = "Audit expenses.csv and write a report.";

impl Host {
    /// Unpacks the example into a new temporary folder, which is kept so that the report can be
    /// read, and returns what runs it, with its request.
    pub fn demo(&self) -> Result<(RunOptions, &'static str)> {
        let temporary = std::env::temp_dir();
        let folder = tempfile::TempDir::with_prefix("guildhall-demo-")
            .map_err(Error::file("write in", &temporary))?
            .keep();
        self.guests.demo.unpack(&folder).map_err(Error::file("write in", &folder))?;
        // The recording holds for the built-in default, whatever the operator's own policy is.
        let options = RunOptions {
            target: Target {
                package: folder.join("package"),
                workspace: Some(folder.join("workspace")),
                policy: Some(folder.join("policy.toml")),
            },
            with: Vec::new(),
            attach: Vec::new(),
            mode: Mode::Craft,
            model: ModelChoice::Replay(folder.join("recording.jsonl")),
            record: None,
        };
        Ok((options, REQUEST))
    }
}
