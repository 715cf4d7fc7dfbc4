//! The wal-index, for a guest that cannot map the `-shm` file into memory.
//!
//! SQLite works on a copy, which is synchronized where its protocol orders memory accesses:
//!
//! - After a lock is taken, the header is read as one consistent snapshot, and then the hash tables
//!   that it describes. Other connections cannot tell this from a thread that read shared memory at
//!   that moment and was then suspended.
//! - Before each barrier, lock and unlock, what SQLite has changed is written: the hash tables,
//!   then the header. Nothing else is written, so other connections' read marks are preserved.
//!
//! <https://sqlite.org/walformat.html> gives the layout and the lock slots.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::ops::Range;
use core::ptr::{self, null_mut};

use super::host::{File, IndexState};
use super::{Result, generate_random_bytes};

const REGION_BYTES: usize = 32 << 10;
const FRAMES_PER_REGION: usize = 4096;
/// Two copies of `WalIndexHdr`, then `WalCkptInfo`. It displaces one frame for each word.
const HEADER_BYTES: usize = 136;
const COPY_BYTES: usize = 48;
const WORD_BYTES: usize = 4;
/// The unit in which hash tables are compared.
const CHUNK_BYTES: usize = 8;

const CHANGE_COUNTER: Range<usize> = 8..12;
const IS_INITIALIZED: usize = 12;
const LAST_FRAME: usize = 16;
const SALT: Range<usize> = 32..40;
const CHECKSUM: Range<usize> = 40..48;

const WRITE_SLOT: u8 = 0;
const CHECKPOINT_SLOT: u8 = 1;
const RECOVERY_SLOT: u8 = 2;
const FIRST_READ_SLOT: u8 = 3;

type Header = [u8; HEADER_BYTES];

/// The index that SQLite last tried to lock, or null.
static mut LAST_LOCKED: *mut WalIndex = null_mut();

pub struct WalIndex {
    file: Rc<File>,
    regions: Vec<Region>,
    /// Whether the `-shm` file holds the index. Otherwise the copy is all that there is.
    is_shared: bool,
    is_writable: bool,
    /// Whether the database is locked exclusively. SQLite then writes without locking any slot.
    is_exclusive: bool,
    /// One bit for each locked slot.
    locked_slots: u8,
    /// The header that was current when the hash tables were last read.
    loaded_header: Header,
    /// The first region whose hash table SQLite may be changing.
    first_mutable_region: Option<usize>,
    /// The error of a failed write, after which the copy cannot be trusted.
    write_error: Option<c_int>,
}

struct Region {
    /// The copy that SQLite reads and writes, in words so that it is aligned.
    words: *mut [u32],
    /// The file's contents, as last read or written.
    shadow: Vec<u8>,
}

impl Region {
    fn new() -> Self {
        let words = Box::into_raw(vec![0; REGION_BYTES / WORD_BYTES].into_boxed_slice());
        Self { words, shadow: vec![0; REGION_BYTES] }
    }

    /// Returns SQLite's copy and the shadow.
    fn split(&mut self) -> (&mut [u8], &mut [u8]) {
        // SAFETY: the region owns that many bytes, and SQLite does not run while they are borrowed.
        (unsafe { &mut *self.words.cast::<[u8; REGION_BYTES]>() }, &mut self.shadow)
    }

    /// Replaces `range` of both copies with `bytes`, padded with zeros.
    fn store(&mut self, range: Range<usize>, bytes: &[u8]) {
        let (current, shadow) = self.split();
        shadow[range.clone()].fill(0);
        shadow[range.start..][..bytes.len()].copy_from_slice(bytes);
        current[range.clone()].copy_from_slice(&shadow[range]);
    }

    /// Writes the part of `range` from its first to its last changed `UNIT` of bytes.
    fn write_changes<const UNIT: usize>(
        &mut self,
        file: &File,
        region_index: usize,
        range: Range<usize>,
    ) -> Result {
        let (current, shadow) = self.split();
        let new_units = current[range.clone()].as_chunks::<UNIT>().0;
        let old_units = shadow[range.clone()].as_chunks::<UNIT>().0;
        let units = || new_units.iter().zip(old_units);
        let Some(first) = units().position(|(new, old)| new != old) else { return Ok(()) };
        let last = units().rposition(|(new, old)| new != old).unwrap_or(first);
        let changed = range.start + first * UNIT..range.start + (last + 1) * UNIT;
        file.write_index(get_file_offset(region_index, changed.start), &current[changed.clone()])?;
        shadow[changed.clone()].copy_from_slice(&current[changed]);
        Ok(())
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: `new` made the pointer from a box, and SQLite has unmapped the region.
        drop(unsafe { Box::from_raw(self.words) });
    }
}

impl WalIndex {
    pub fn new(file: Rc<File>) -> Self {
        Self {
            file,
            regions: vec![Region::new()],
            is_shared: false,
            is_writable: false,
            is_exclusive: false,
            locked_slots: 0,
            loaded_header: [0; HEADER_BYTES],
            first_mutable_region: None,
            write_error: None,
        }
    }

    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    pub fn map_region(&mut self, region_index: usize, should_extend: bool) -> Result<*mut u8> {
        // A full disk or quota is reported here, because `flush` cannot fail a commit.
        if should_extend && self.is_shared {
            self.file.write_index(get_file_offset(region_index, REGION_BYTES), &[])?;
        }
        while self.regions.len() <= region_index {
            let mut region = Region::new();
            if self.is_shared {
                load_hash_table(&self.file, &mut region, self.regions.len())?;
            }
            self.regions.push(region);
        }
        Ok(self.regions[region_index].words.cast())
    }

    pub fn lock(&mut self, first: u8, count: u8, is_exclusive: bool) -> Result {
        // SAFETY: there is one thread. The index stays inside its file, and `drop` clears this.
        unsafe { LAST_LOCKED = self };
        self.flush()?;
        if self.locked_slots == 0 {
            self.attach()?;
        }
        // Recovery takes the same slots, but the write slot first and without a read slot.
        let begins_write = first == WRITE_SLOT && self.locked_slots >> FIRST_READ_SLOT != 0;
        let begins_checkpoint = first == CHECKPOINT_SLOT && !self.holds_slot(WRITE_SLOT);
        if is_exclusive && (begins_write || begins_checkpoint) {
            self.upgrade()?;
        }
        if let Err(error) = self.file.lock_index(first, count, is_exclusive) {
            if first == WRITE_SLOT && self.is_shared && self.locked_slots == 0 {
                // SQLite found the header invalid, and is about to read it again.
                self.load_header()?;
            }
            return Err(error.into());
        }
        self.locked_slots |= get_slot_mask(first, count);
        if self.is_shared
            && let Err(code) = self.load_after_lock(first, count, is_exclusive)
        {
            return self.unlock(first, count).and(Err(code));
        }
        Ok(())
    }

    fn load_after_lock(&mut self, first: u8, count: u8, is_exclusive: bool) -> Result {
        let previous_header = self.get_header();
        let header = self.load_header()?;
        let is_loaded = header[..COPY_BYTES] == self.loaded_header[..COPY_BYTES];
        if first == WRITE_SLOT {
            // Entries after the last commit change without the header, if a writer rolled back.
            self.load_hash_tables(header)?;
            self.first_mutable_region = Some(get_last_region(&header));
        } else if is_exclusive && (count > 1 || first == RECOVERY_SLOT) {
            // Recovery and a restart of the log rewrite the hash tables from the start.
            self.first_mutable_region = self.first_mutable_region.and(Some(0));
        } else if first == CHECKPOINT_SLOT {
            self.load_hash_tables(header)?;
        } else if first >= FIRST_READ_SLOT && !is_exclusive && !is_loaded {
            // If the header has just changed, SQLite retries, and has to beat the next commit.
            if header[..COPY_BYTES] == previous_header[..COPY_BYTES] {
                self.load_hash_tables(header)?;
            }
        }
        Ok(())
    }

    pub fn unlock(&mut self, first: u8, count: u8) -> Result {
        let flushed = self.flush();
        if first == WRITE_SLOT {
            self.first_mutable_region = None;
            if !self.is_shared {
                self.make_header_unique();
            }
        }
        self.locked_slots &= !get_slot_mask(first, count);
        self.file.unlock_index(first, count)?;
        flushed
    }

    /// Brings the copy up to date, because SQLite is about to use it without taking any lock.
    pub fn begin_exclusive_mode(&mut self) -> Result {
        if !self.is_exclusive {
            self.lock(CHECKPOINT_SLOT, 1, true)?;
            self.unlock(CHECKPOINT_SLOT, 1)?;
            self.is_exclusive = true;
        }
        Ok(())
    }

    pub fn end_exclusive_mode(&mut self) -> Result {
        let flushed = self.flush();
        self.is_exclusive = false;
        flushed
    }

    /// Fails if the page that was just read may be newer than a private index.
    pub fn check_snapshot(&self) -> Result {
        if self.is_shared { Ok(()) } else { Ok(self.file.check_snapshot()?) }
    }

    /// Writes SQLite's changes to the file.
    pub fn flush(&mut self) -> Result {
        if self.is_shared && self.write_error.is_none() {
            let first_region = if self.is_exclusive { Some(0) } else { self.first_mutable_region };
            self.write_error = self.write_changes(first_region).err();
        }
        self.write_error.map_or(Ok(()), Err)
    }

    fn write_changes(&mut self, first_region: Option<usize>) -> Result {
        for region_index in first_region.unwrap_or(usize::MAX)..self.regions.len() {
            let range = get_hash_table_range(region_index);
            self.regions[region_index].write_changes::<CHUNK_BYTES>(
                &self.file,
                region_index,
                range,
            )?;
        }
        let region = &mut self.regions[0];
        region.write_changes::<COPY_BYTES>(&self.file, 0, 0..2 * COPY_BYTES)?;
        for offset in (2 * COPY_BYTES..HEADER_BYTES).step_by(WORD_BYTES) {
            region.write_changes::<WORD_BYTES>(&self.file, 0, offset..offset + WORD_BYTES)?;
        }
        Ok(())
    }

    fn holds_slot(&self, slot: u8) -> bool {
        self.locked_slots & get_slot_mask(slot, 1) != 0
    }

    fn attach(&mut self) -> Result {
        let state = self.file.attach_index()?;
        let is_shared = state == IndexState::Shared;
        if state == IndexState::Stale || is_shared != self.is_shared {
            self.regions.iter_mut().for_each(|region| region.store(0..REGION_BYTES, &[]));
            self.loaded_header = [0; HEADER_BYTES];
            self.is_shared = is_shared;
        }
        Ok(())
    }

    fn upgrade(&mut self) -> Result {
        if self.is_writable {
            return Ok(());
        }
        let must_publish = self.file.upgrade_index()?;
        self.is_writable = true;
        if must_publish {
            // The file is empty, and the shadows of a private index are all zeros.
            self.is_shared = true;
            self.write_error = self.write_changes(Some(0)).err();
            if self.write_error.is_some() {
                // This releases the lock that keeps other connections out of the file.
                self.file.close_index(false)?;
            }
        }
        self.flush()
    }

    fn get_header(&mut self) -> Header {
        let mut header = [0; HEADER_BYTES];
        header.copy_from_slice(&self.regions[0].split().0[..HEADER_BYTES]);
        header
    }

    /// One read is not atomic, so this repeats it until two agree.
    fn load_header(&mut self) -> Result<Header> {
        let mut bytes = self.file.read_index(0, HEADER_BYTES as u32)?;
        loop {
            let repeated = self.file.read_index(0, HEADER_BYTES as u32)?;
            if repeated == bytes {
                self.regions[0].store(0..HEADER_BYTES, &bytes);
                return Ok(self.get_header());
            }
            bytes = repeated;
        }
    }

    /// Reads the hash tables that can have changed between `loaded_header` and `header`.
    fn load_hash_tables(&mut self, header: Header) -> Result {
        let loaded = &self.loaded_header;
        let is_same_log = is_valid(loaded) && is_valid(&header) && loaded[SALT] == header[SALT];
        let first_region =
            if is_same_log { get_last_region(loaded).min(get_last_region(&header)) } else { 0 };
        for (region_index, region) in self.regions.iter_mut().enumerate().skip(first_region) {
            load_hash_table(&self.file, region, region_index)?;
        }
        self.loaded_header = header;
        Ok(())
    }

    /// SQLite keeps its page cache while the header is unchanged, and every index that is built
    /// from an empty log has the same header, whatever a checkpoint has written to the database.
    fn make_header_unique(&mut self) {
        let mut header = self.get_header();
        if !is_valid(&header) {
            return;
        }
        header[CHANGE_COUNTER].copy_from_slice(&generate_random_bytes::<WORD_BYTES>());
        let mut sums = [0_u32; 2];
        for offset in (0..CHECKSUM.start).step_by(2 * WORD_BYTES) {
            sums[0] = sums[0].wrapping_add(get_word(&header, offset)).wrapping_add(sums[1]);
            sums[1] =
                sums[1].wrapping_add(get_word(&header, offset + WORD_BYTES)).wrapping_add(sums[0]);
        }
        header[CHECKSUM].copy_from_slice(sums.map(u32::to_le_bytes).as_flattened());
        header.copy_within(..COPY_BYTES, COPY_BYTES);
        self.regions[0].split().0[..HEADER_BYTES].copy_from_slice(&header);
    }
}

impl Drop for WalIndex {
    fn drop(&mut self) {
        // SAFETY: there is one thread.
        unsafe {
            if ptr::eq(LAST_LOCKED, self) {
                LAST_LOCKED = null_mut();
            }
        }
    }
}

/// SQLite sleeps between attempts to begin a read, and then uses the header before it takes a
/// lock. Beside a busy writer, a header from before the sleep would fail every attempt.
pub fn refresh_after_sleep() {
    // SAFETY: the pointer is null or valid, and no method of the index is running.
    if let Some(index) = unsafe { LAST_LOCKED.as_mut() }
        && index.is_shared
        && index.locked_slots == 0
        && index.flush().is_ok()
    {
        // The next lock reads the header again, and returns any error.
        let _ = index.load_header();
    }
}

fn load_hash_table(file: &File, region: &mut Region, region_index: usize) -> Result {
    let range = get_hash_table_range(region_index);
    let bytes = file.read_index(get_file_offset(region_index, range.start), range.len() as u32)?;
    region.store(range, &bytes);
    Ok(())
}

fn get_file_offset(region_index: usize, offset: usize) -> u64 {
    (region_index * REGION_BYTES + offset) as u64
}

fn get_hash_table_range(region_index: usize) -> Range<usize> {
    if region_index == 0 { HEADER_BYTES..REGION_BYTES } else { 0..REGION_BYTES }
}

fn get_slot_mask(first: u8, count: u8) -> u8 {
    (first..first + count).fold(0, |mask, slot| mask | (1 << slot))
}

fn get_word(header: &Header, offset: usize) -> u32 {
    u32::from_le_bytes(header.as_chunks().0[offset / WORD_BYTES])
}

fn is_valid(header: &Header) -> bool {
    header[IS_INITIALIZED] != 0 && header[..COPY_BYTES] == header[COPY_BYTES..2 * COPY_BYTES]
}

/// Returns the index of the region that holds the last committed frame.
fn get_last_region(header: &Header) -> usize {
    let last_frame = get_word(header, LAST_FRAME) as usize;
    last_frame.saturating_add(HEADER_BYTES / WORD_BYTES - 1) / FRAMES_PER_REGION
}
