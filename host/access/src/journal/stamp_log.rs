//! The stamps of a run's open records, in a file that is updated at every change.
//!
//! If the run is killed or the disk fills, its records stay open, and this file tells which versions
//! the run wrote. Each record has a fixed-size slot that is allocated before the first change, so an
//! update needs no new disk space.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};

use super::stamp::to_nanoseconds;
use super::{RecordId, Stamp};

const SLOT_BYTES: usize = 64;

/// What a run has done to the location of an open record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Unmodified,
    /// A change started at this time, in nanoseconds since 1970, and its result is not known.
    Modifying(u64),
    Modified(Stamp),
}

pub(super) struct StampWriter {
    file: File,
    slot_count: u64,
}

/// The contents of a run's stamp file.
pub struct StampLog {
    slots: HashMap<RecordId, Progress>,
    /// For a record that has no slot.
    default_progress: Progress,
    /// The file is not synced, so after a power failure it may lack the latest changes.
    is_complete: bool,
}

impl StampWriter {
    pub(super) fn new(file: File) -> Self {
        Self { file, slot_count: 0 }
    }

    /// Returns the index of a new slot for the record `id`.
    pub(super) fn allocate_slot(&mut self, id: RecordId) -> io::Result<u64> {
        self.write_slot(self.slot_count, id, Progress::Unmodified)?;
        self.slot_count += 1;
        Ok(self.slot_count - 1)
    }

    pub(super) fn write_slot(&self, slot: u64, id: RecordId, progress: Progress) -> io::Result<()> {
        let id = id.cast_unsigned();
        let words = match progress {
            Progress::Unmodified => [id, 0, 0, 0, 0, 0, 0, 0],
            Progress::Modifying(started) => [id, 1, started, 0, 0, 0, 0, 0],
            Progress::Modified(Stamp { inode, mode, size, modified, changed }) => {
                [id, 2, inode, mode, size, modified, changed, 0]
            }
        };
        self.file.write_all_at(words.map(u64::to_le_bytes).as_flattened(), slot * SLOT_BYTES as u64)
    }
}

impl StampLog {
    pub fn read(mut file: File) -> io::Result<Self> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let slots = bytes.as_chunks::<SLOT_BYTES>().0.iter().map(decode_slot).collect();
        let is_complete = file.metadata()?.modified()? >= get_boot_time();
        Ok(Self { slots, default_progress: Progress::Unmodified, is_complete })
    }

    /// For a run that left no stamp file, and whose last change started by `last_write`.
    pub fn from_last_write(last_write: SystemTime) -> Self {
        let default_progress = Progress::Modifying(to_nanoseconds(last_write));
        Self { slots: HashMap::new(), default_progress, is_complete: true }
    }

    pub(super) fn get_progress(&self, id: RecordId) -> Progress {
        match self.slots.get(&id).copied().unwrap_or(self.default_progress) {
            Progress::Unmodified if !self.is_complete => Progress::Modified(Stamp::MIXED),
            progress => progress,
        }
    }
}

fn decode_slot(slot: &[u8; SLOT_BYTES]) -> (RecordId, Progress) {
    let words = slot.as_chunks().0;
    let [id, tag, inode, mode, size, modified, changed] =
        std::array::from_fn(|index| u64::from_le_bytes(words[index]));
    let progress = match tag {
        0 => Progress::Unmodified,
        1 => Progress::Modifying(inode),
        _ => Progress::Modified(Stamp { inode, mode, size, modified, changed }),
    };
    (id.cast_signed(), progress)
}

/// Where the monotonic clock stops during suspend the result is late, which only distrusts a log.
fn get_boot_time() -> SystemTime {
    SystemTime::now() - Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default()
}
