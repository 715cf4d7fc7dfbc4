//! Runs guests as WASI components, each in a fresh instance that sees one member's view.
//!
//! This is the only crate that knows wasmtime. It is handed the runtimes as bytes, and knows
//! nothing of packages, models or teams.

mod bindings;
mod bytecode;
mod cache;
mod capture;
mod compiler;
mod digests;
mod engine;
mod fresh;
mod git;
mod hook;
mod line;
mod meter;
mod outcome;
mod pipe;
mod pool;
mod process;
mod program;
mod tree;
#[expect(unreachable_pub, reason = "generated bindings re-export its resources")]
mod wasi;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, mem};

use guildhall_access::{Mounts, View, ambient};
use guildhall_policy::GuestPath;

pub use crate::bindings::hook::{
    Event as HookEvent, ToolCall as HookToolCall, Verdict as HookVerdict,
};
pub use crate::cache::Embedded;
pub use crate::capture::{Captured, Output};
pub use crate::compiler::{COMPILE_COMMAND, compile_for_parent};
pub use crate::engine::Allocation;
pub use crate::outcome::{Exit, Failure, HostError};
pub use crate::pipe::{Reader, Writer, pipe, pipe_on_demand};
pub use crate::process::{Child, Command, Stdio};

use crate::engine::Engines;
use crate::program::Code;
use crate::tree::Tree;

/// The interpreters, and the `/usr` that they need.
#[derive(Clone, Copy)]
pub struct Runtimes {
    pub node: Embedded,
    pub python: Embedded,
    pub shell: Embedded,
    pub system: Embedded,
}

pub struct Settings {
    /// Where compiled code is kept. No guest may be able to write there.
    pub cache: PathBuf,
    pub runtimes: Runtimes,
    pub allocation: Allocation,
    /// A program that answers [`COMPILE_COMMAND`] by calling [`compile_for_parent`].
    pub compiler: PathBuf,
    /// Told the name of a runtime that is about to be compiled, which takes seconds.
    pub on_compile: Box<dyn Fn(&str) + Send + Sync>,
}

pub struct Sandbox {
    engines: Arc<Engines>,
    allocation: Allocation,
    /// Guests have threads of their own, so a busy one cannot hold up the scheduler.
    threads: Option<tokio::runtime::Runtime>,
}

impl Sandbox {
    pub fn new(settings: Settings) -> Result<Self, HostError> {
        let threads = tokio::runtime::Builder::new_multi_thread()
            .thread_name("guest")
            .enable_all()
            .build()?;
        let allocation = settings.allocation;
        let engines = Engines::new(settings, threads.handle().clone())?;
        Ok(Self { engines: Arc::new(engines), allocation, threads: Some(threads) })
    }

    /// The folder that guests see as `/usr`.
    pub fn system(&self) -> &Path {
        self.engines.system.path()
    }

    /// The mounts that every member has: the runtimes' libraries and commands.
    pub fn mounts(&self) -> Result<Mounts, HostError> {
        self.engines.system.verify_mount_points()?;
        Ok(Mounts::default()
            .with(GuestPath::usr(), ambient::open_folder(self.system())?)
            .with(GuestPath::bin(), ambient::open_folder(&self.system().join("bin"))?))
    }

    /// Loads the runtime that a command by this name would usually run in, if there is one. That
    /// takes milliseconds, which a caller can so spend while it makes the view.
    pub fn preload(&self, program: &str) {
        let name = Path::new(program).file_name().unwrap_or_default();
        let file = fs::read(self.system().join("bin").join(name)).unwrap_or_default();
        if let Some(code) = Code::named_by(&file, &self.engines.runtimes) {
            self.engines.preload(&code);
        }
    }

    /// Starts a command under the view's limits, or under `timeout` if that is shorter.
    ///
    /// What it does and is refused goes on the view's trail.
    pub fn start(
        &self,
        view: View,
        command: Command,
        stdio: Stdio,
        timeout: Option<Duration>,
    ) -> Child {
        process::start_root(Tree::new(self.engines.clone(), view, timeout), command, stdio)
    }

    /// Calls the hook component that `command` names, in a fresh instance.
    pub async fn call_hook(
        &self,
        view: View,
        command: Command,
        event: HookEvent,
        timeout: Option<Duration>,
    ) -> Result<HookVerdict, Failure> {
        hook::call(Tree::new(self.engines.clone(), view, timeout), command, event).await
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // A host for one command is about to exit, and to unload a runtime takes milliseconds.
        if self.allocation == Allocation::OnDemand {
            mem::forget(self.engines.clone());
        }
        // The default waits for the threads, which async callers are not allowed to do.
        if let Some(threads) = self.threads.take() {
            threads.shutdown_background();
        }
    }
}
