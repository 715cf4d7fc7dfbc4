//! The files of `--record` and `--replay`.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use guildhall_model::{Recorder, Replay, Source};

use crate::site::Site;
use crate::{Error, Result};

/// The recording, and the name of the model that gave it.
pub(crate) fn replay(path: &Path, site: &mut Site) -> Result<(Source, String)> {
    let replay =
        Replay::parse(&fs::read_to_string(path).map_err(Error::file("read the recording", path))?)?;
    site.hide(path)?;
    let name = replay.model().into();
    Ok((Source::Replay(replay), name))
}

/// A recording holds all that every member read, so it is private, and it replaces nothing but
/// an earlier recording.
pub(crate) fn recorder(path: &Path, model: &str, site: &mut Site) -> Result<Recorder> {
    let other =
        |text: Vec<u8>| !text.is_empty() && Replay::parse(&String::from_utf8_lossy(&text)).is_err();
    if path.is_file() && fs::read(path).is_ok_and(other) {
        return Err(Error::Usage(format!(
            "{} exists and is not a recording. Give --record another name",
            path.display()
        )));
    }
    let file = File::options().append(true).create(true).mode(0o600).open(path);
    let file = file.and_then(|file| {
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        file.set_permissions(Permissions::from_mode(0o600)).map(|()| file)
    });
    let recorder = Recorder::new(file.map_err(Error::file("write", path))?, model);
    site.hide(path)?;
    Ok(recorder)
}
