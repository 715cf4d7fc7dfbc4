//! A command whose controlling terminal is a pseudo-terminal that the test types at.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::{Ran, eventually};

pub(crate) struct Terminal {
    child: Child,
    keys: File,
    screen: Arc<Mutex<Vec<u8>>>,
    /// How much of the screen has been looked at.
    seen: usize,
}

impl Terminal {
    /// With `as_stdio`, the terminal is the command's three streams too. Otherwise they are pipes.
    pub(crate) fn start(like: &Command, as_stdio: bool) -> Self {
        let keys = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&keys).and_then(|()| unlockpt(&keys)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let far =
            rustix::fs::open(ptsname(&keys, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();

        // The leader of a process group, as `like` would be, cannot begin a session.
        let mut command = Command::new(like.get_program());
        command.args(like.get_args()).current_dir(like.get_current_dir().unwrap());
        command.env_clear().envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let stream =
            || if as_stdio { Stdio::from(far.try_clone().unwrap()) } else { Stdio::piped() };
        command.stdin(stream()).stdout(stream()).stderr(stream());
        let own = far.try_clone().unwrap();
        #[expect(unsafe_code)]
        // SAFETY: both are plain system calls, which allocate nothing and take no lock.
        unsafe {
            command.pre_exec(move || {
                Ok(rustix::process::setsid()
                    .and_then(|_| rustix::process::ioctl_tiocsctty(&own))?)
            });
        }
        let (screen, mut output) = (Arc::new(Mutex::new(Vec::new())), keys.try_clone().unwrap());
        let shown = screen.clone();
        thread::spawn(move || {
            // A terminal that nobody has open reads as hung up.
            let (_far, mut buffer) = (far, [0; 4096]);
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { child: command.spawn().unwrap(), keys, screen, seen: 0 }
    }

    /// Waits for `text`, and gives all that has been shown since the last call.
    #[track_caller]
    pub(crate) fn until(&mut self, text: &str) -> String {
        let shown =
            || String::from_utf8_lossy(&self.screen.lock().unwrap()[self.seen..]).into_owned();
        let mut since_exit = 0;
        eventually(|| {
            since_exit += usize::from(self.child.try_wait().unwrap().is_some());
            assert!(since_exit < 400, "it ended without showing {text:?}:\n{}", shown());
            shown().contains(text)
        });
        let shown = shown();
        let end = shown.find(text).unwrap() + text.len();
        self.seen += end;
        shown[..end].into()
    }

    /// Waits for a question, answers it, and gives its text.
    #[track_caller]
    pub(crate) fn answer(&mut self, answer: &str) -> String {
        let question = self.until("[y/a/r/N] ");
        self.type_line(answer);
        question
    }

    pub(crate) fn type_line(&mut self, line: &str) {
        self.press(&format!("{line}\n"));
    }

    pub(crate) fn press(&mut self, keys: &str) {
        self.keys.write_all(keys.as_bytes()).unwrap();
    }

    pub(crate) fn pipe_in(&mut self, input: &str) {
        self.child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    }

    /// It must end with no further answer.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Ran {
        eventually(|| {
            let rest =
                String::from_utf8_lossy(&self.screen.lock().unwrap()[self.seen..]).into_owned();
            assert!(!rest.contains("[y/a/r/N]"), "one more question: {rest}");
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait_with_output().unwrap().into()
    }
}
