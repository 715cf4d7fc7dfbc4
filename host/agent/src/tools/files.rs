//! Read, Write and Edit.

mod edit;
mod read;
mod restore;
mod versions;
mod write;

use std::io::ErrorKind;

use guildhall_access::{AccessError, View};
use guildhall_policy::{Bytes, GuestPath, Tool};
use serde_json::Value;

pub use self::versions::FileVersion;
pub(crate) use self::versions::FileVersions;
use self::versions::{FileKey, compute_digest};
use super::encoding::{TextFile, detect_encoding};
use super::{Call, ToolError, ToolResult, search};
use crate::{Entry, Halt};

/// The largest file that Edit, or Write after Read, loads or produces.
const MAX_FILE_BYTES: usize = 64 << 20;

impl Call<'_> {
    /// Runs Read, Write, Edit, Glob or Grep. The run's file lock is released while the user is asked for
    /// approval, so the tool then starts again, with its check for changes.
    pub(super) async fn run_file_tool(&self, tool: Tool, input: &Value) -> ToolResult {
        let agent = self.agent;
        let mut view = self.view().clone();
        loop {
            let guards = match tool {
                Tool::Read => (Some(agent.services.files.read().await), None),
                Tool::Write | Tool::Edit => (None, Some(agent.services.files.write().await)),
                _ => (None, None),
            };
            let task = tokio::task::spawn_blocking({
                let view = view.clone();
                let versions = agent.file_versions.clone();
                let input = input.clone();
                move || match tool {
                    Tool::Read => read::read_file(&view, &versions, &input),
                    Tool::Write => write::write_file(&view, &versions, &input),
                    Tool::Edit => edit::edit_file(&view, &versions, &input),
                    Tool::Glob => search::glob(&view, &input),
                    Tool::Grep => search::grep(&view, &input),
                    _ => unreachable!("{tool} is not a file tool"),
                }
            });
            let result = task.await.map_err(|error| Halt::Host(error.to_string()))?;
            drop(guards);
            let updates = agent.file_versions.take_unsaved();
            if !updates.is_empty() {
                agent.desk.record(&agent.seat.name, &[], Some(&Entry::FileVersions(updates)))?;
            }
            match result {
                Err(ToolError::Ask(question)) => view = view.ask(*question).await?,
                result => return result,
            }
        }
    }
}

/// The file that a Write or Edit call changes.
struct EditTarget<'a> {
    view: &'a View,
    versions: &'a FileVersions,
    file_path: &'a str,
    key: FileKey,
    /// What the member last saw of the file, if it has read it.
    version: Option<FileVersion>,
}

impl<'a> EditTarget<'a> {
    fn new(view: &'a View, versions: &'a FileVersions, file_path: &'a str) -> Self {
        let key = FileKey::resolve(view, file_path);
        Self { view, versions, file_path, version: versions.find(&key), key }
    }

    /// Reads and decodes the file. Fails if it has changed since the member read it.
    fn load(&self) -> Result<TextFile, ToolError> {
        let file_path = self.file_path;
        let bytes = match self.view.read(&GuestPath::workspace(), file_path, MAX_FILE_BYTES as u64)
        {
            Err(error) if error.is_not_found() && self.version.is_some() => {
                self.versions.update(&self.key, None);
                return Err(format!(
                    "{file_path} was deleted or moved after you read it, so nothing was written. \
                     To create it again, call Write"
                )
                .into());
            }
            Err(AccessError::Io(error)) if error.kind() == ErrorKind::FileTooLarge => {
                return Err(format_size_error(file_path).into());
            }
            result => result?,
        };
        let encoding = match &self.version {
            Some(version) if version.digest != Some(compute_digest(&bytes[..])?) => {
                return Err(format!(
                    "{file_path} has changed since you read it, so nothing was written. Read it \
                     again, then apply your change to the new contents"
                )
                .into());
            }
            Some(version) => version.get_encoding(),
            None => detect_encoding(&bytes[..])?.map(|detection| detection.encoding),
        };
        let encoding = encoding.unwrap_or(encoding_rs::UTF_8);
        TextFile::decode(bytes, encoding).ok_or_else(|| {
            let name = encoding.name();
            format!(
                "{file_path} is not {name} text throughout, so writing it as text would change \
                 other bytes; change it with Python"
            )
            .into()
        })
    }

    /// Replaces the contents of `file` with `text`, in the same encoding.
    fn save(
        &self,
        file: &TextFile,
        text: &str,
        unread_offset: Option<usize>,
    ) -> Result<(), ToolError> {
        let bytes = file.encode(text).map_err(|character| {
            format!(
                "{} is {} text, which cannot represent {character:?} (U+{:04X}), so nothing was \
                 written. Use another character, or first convert the file with Python",
                self.file_path,
                file.encoding.name(),
                u32::from(character)
            )
        })?;
        self.view.write(&GuestPath::workspace(), self.file_path, &bytes)?;
        if self.version.is_some() {
            // The write may have given the file a new inode.
            let key = FileKey::resolve(self.view, self.file_path);
            let digest = Some(compute_digest(&bytes[..])?);
            let version = FileVersion::new(&key, digest, file.encoding, unread_offset);
            self.versions.update(&key, Some(version));
        }
        Ok(())
    }
}

fn format_size_error(subject: &str) -> String {
    format!(
        "{subject} is larger than {}, the limit of Edit and of Write after Read; change the file \
         with Python or sed",
        Bytes(MAX_FILE_BYTES as u64)
    )
}
