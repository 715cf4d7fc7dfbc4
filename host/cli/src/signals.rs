//! SIGINT, SIGTERM and SIGHUP.
//!
//! A thread receives them, so they work whatever the main thread is blocked on. With no listener, a
//! signal ends the process at once. With one, the command stops in order, and is ended if that
//! stalls. Ending it is as safe as `kill -9`: the run can be resumed.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::sync::oneshot;

use crate::terminal_state;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// `timeout` and shells send one signal both to a process and to its group.
const DUPLICATE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a command that is blocked on a lock or on its output has to stop.
const BLOCKED_STOP_TIMEOUT: Duration = Duration::from_secs(1);
/// How long any command has to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

static STATE: Mutex<State> = Mutex::new(State { listeners: Vec::new(), stop_request: None });

struct State {
    listeners: Vec<Listener>,
    stop_request: Option<StopRequest>,
}

struct Listener {
    signals: &'static [c_int],
    sender: oneshot::Sender<()>,
}

/// A signal that a listener has received, and that the command has not finished acting on.
#[derive(Clone, Copy)]
struct StopRequest {
    signal: c_int,
    time: Instant,
}

pub(crate) fn install_handlers() -> io::Result<()> {
    let hangup = (!is_hangup_ignored()).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        loop {
            let stop_request = lock_state().stop_request;
            match stop_request {
                None => signals.wait().for_each(handle_signal),
                Some(request) => {
                    enforce_timeouts(request);
                    thread::sleep(POLL_INTERVAL);
                    signals.pending().for_each(handle_signal);
                }
            }
        }
    })?;
    Ok(())
}

/// Listens, from this call until the result is dropped, for any of the three signals.
pub(crate) fn wait_for_termination() -> impl Future<Output = ()> {
    listen(&[SIGINT, SIGTERM, SIGHUP])
}

/// Listens for SIGINT alone. A command that goes on afterwards calls [`complete_stop`].
pub(crate) fn wait_for_interrupt() -> impl Future<Output = ()> {
    listen(&[SIGINT])
}

/// Declares that the interrupted work has stopped, so the process is not ended.
pub(crate) fn complete_stop() {
    lock_state().stop_request = None;
}

fn listen(signals: &'static [c_int]) -> impl Future<Output = ()> {
    let (sender, receiver) = oneshot::channel();
    let mut state = lock_state();
    state.listeners.retain(|listener| !listener.sender.is_closed());
    state.listeners.push(Listener { signals, sender });
    async { receiver.await.unwrap_or_default() }
}

fn handle_signal(signal: c_int) {
    let mut state = lock_state();
    let listeners = state.listeners.extract_if(.., |listener| listener.signals.contains(&signal));
    let notified_count = listeners.filter_map(|listener| listener.sender.send(()).ok()).count();
    let is_duplicate = state
        .stop_request
        .is_some_and(|first| first.signal == signal && first.time.elapsed() < DUPLICATE_INTERVAL);
    if notified_count > 0 {
        state.stop_request.get_or_insert(StopRequest { signal, time: Instant::now() });
    } else if !is_duplicate {
        end_process(signal, "");
    }
}

fn enforce_timeouts(StopRequest { signal, time }: StopRequest) {
    let reason = match time.elapsed() {
        elapsed if elapsed < BLOCKED_STOP_TIMEOUT => return,
        _ if guildhall_fs::has_long_lock_wait() => "another process holds a lock that it needs",
        _ if terminal_state::is_output_blocked() => "its output is not being read",
        elapsed if elapsed < STOP_TIMEOUT => return,
        _ => "it took too long to stop",
    };
    let message = format!(
        "guildhall: ended without cleaning up, because {reason}. `guildhall runs` lists what can \
         be resumed\n"
    );
    end_process(signal, &message);
}

/// Ends the process by `signal`, so that its parent sees the cause.
fn end_process(signal: c_int, message: &str) -> ! {
    terminal_state::restore_terminal();
    terminal_state::write_without_blocking(io::stderr(), message);
    drop(signal_hook::low_level::emulate_default_handler(signal));
    signal_hook::low_level::exit(128 + signal)
}

/// Under `nohup`, a run must outlive its terminal.
fn is_hangup_ignored() -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    #[expect(unsafe_code)]
    // SAFETY: with a null new action this only fills `action`, for which zeros are valid too.
    let action = unsafe {
        libc::sigaction(SIGHUP, ptr::null(), action.as_mut_ptr());
        action.assume_init()
    };
    action.sa_sigaction == libc::SIG_IGN
}

fn lock_state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}
