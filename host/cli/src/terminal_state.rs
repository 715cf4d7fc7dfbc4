//! What this process has changed about its terminal, and undoing that without blocking.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};

pub(crate) const NO_WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 0 };
const RESET_STYLE: &str = "\x1b[0m";
const DISABLE_BRACKETED_PASTE: &str = "\x1b[?2004l";

/// The modes of standard input, while a line editor has it in raw mode.
static ORIGINAL_MODES: Mutex<Option<Termios>> = Mutex::new(None);
static HAS_GUEST_STYLE: AtomicBool = AtomicBool::new(false);

/// Runs `read_line`, which puts the terminal in raw mode, so that a signal can undo that.
pub(crate) fn with_saved_modes<T>(read_line: impl FnOnce() -> T) -> T {
    *lock_original_modes() = tcgetattr(io::stdin()).ok();
    let line = read_line();
    *lock_original_modes() = None;
    line
}

/// Records that a guest has set a colour, which would otherwise apply to Guildhall's own messages.
pub(crate) fn record_guest_style() {
    HAS_GUEST_STYLE.store(true, Relaxed);
}

/// Returns what to write to `stream` before a message of Guildhall's own.
pub(crate) fn get_style_reset(stream: &impl IsTerminal) -> &'static str {
    if HAS_GUEST_STYLE.load(Relaxed) && stream.is_terminal() { RESET_STYLE } else { "" }
}

/// Undoes raw mode and a guest's colours. A failure means that the terminal is gone.
pub(crate) fn restore_terminal() {
    // A background process would be stopped for changing the modes.
    let is_background = || tcgetpgrp(io::stdin()).is_ok_and(|id| id != rustix::process::getpgrp());
    if let Some(modes) = lock_original_modes().take()
        && !is_background()
        && tcsetattr(io::stdin(), OptionalActions::Now, &modes).is_ok()
        && io::stdout().is_terminal()
    {
        write_without_blocking(io::stdout(), &format!("{DISABLE_BRACKETED_PASTE}\n"));
    }
    write_without_blocking(io::stdout(), get_style_reset(&io::stdout()));
    write_without_blocking(io::stderr(), get_style_reset(&io::stderr()));
}

/// Returns whether a write to standard output or standard error would block.
pub(crate) fn is_output_blocked() -> bool {
    is_blocked(&io::stdout()) || is_blocked(&io::stderr())
}

/// Writes a short `text` if `stream` has room. It bypasses the lock that a blocked thread may hold.
pub(crate) fn write_without_blocking(stream: impl AsFd, text: &str) {
    if !text.is_empty() && !is_blocked(&stream) {
        rustix::io::write(stream, text.as_bytes()).ok();
    }
}

fn is_blocked(stream: &impl AsFd) -> bool {
    poll(&mut [PollFd::new(stream, PollFlags::OUT)], Some(&NO_WAIT)) == Ok(0)
}

fn lock_original_modes() -> MutexGuard<'static, Option<Termios>> {
    ORIGINAL_MODES.lock().unwrap_or_else(PoisonError::into_inner)
}
