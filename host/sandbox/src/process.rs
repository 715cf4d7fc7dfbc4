//! A process: one fresh instance of a component, run to its end on the guest threads.

use std::future::Future;
use std::sync::{Arc, LazyLock};

use guildhall_access::{AuditEvent, View, abridge};
use guildhall_policy::{Bytes, GuestPath, Limit};
use rustix::fs::Mode;
use rustix::process::umask;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use wasmtime::component::Instance;
use wasmtime::{Store, Trap};
use wasmtime_wasi::I32Exit;

use crate::fresh::Seat;
use crate::program::{self, Code};
use crate::tree::{Share, Tree};
use crate::wasi::Guest;
use crate::{Exit, Failure, Reader, Writer, line};

const MOST_AUDITED_WORDS: usize = 100;

#[derive(Clone, Debug)]
pub struct Command {
    pub argv: Vec<String>,
    pub cwd: GuestPath,
    pub env: Vec<(String, String)>,
    /// The permission bits that files and directories created by the process do not get.
    pub(crate) umask: u32,
}

/// The mask of the host process. It can only be read by replacing it, so the temporary value is the
/// strictest one that leaves the owner its access.
static HOST_UMASK: LazyLock<u32> = LazyLock::new(|| {
    let mask = umask(Mode::RWXG | Mode::RWXO);
    umask(mask);
    mask.bits() as _
});

impl Command {
    /// Creates a command that inherits the umask of the host process.
    pub fn new(argv: Vec<String>, cwd: GuestPath, env: Vec<(String, String)>) -> Self {
        Self { argv, cwd, env, umask: *HOST_UMASK }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

#[derive(Clone)]
pub struct Stdio {
    pub stdin: Reader,
    pub stdout: Writer,
    pub stderr: Writer,
}

/// Work on the guest threads. Dropping it kills the work.
pub struct Child<T = u8> {
    task: AbortHandle,
    result: watch::Receiver<Option<Result<T, Failure>>>,
    /// For the root of a tree, its view: aborting a task does not stop a long file operation.
    root_view: Option<View>,
}

impl<T: Clone + Send + Sync + 'static> Child<T> {
    pub(crate) fn spawn(
        tree: &Tree,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Self {
        let (sender, result) = watch::channel(None);
        let task = tree.engines.threads.spawn(async move { sender.send(Some(work.await)).ok() });
        Self { task: task.abort_handle(), result, root_view: None }
    }

    /// As [`Self::spawn`], for the work that supervises `tree`.
    pub(crate) fn spawn_root(
        tree: &Tree,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Self {
        let mut child = Self::spawn(tree, work);
        child.root_view = Some(tree.view.clone());
        child
    }

    pub async fn wait(&self) -> Result<T, Failure> {
        let mut result = self.result.clone();
        let ended = result.wait_for(Option::is_some).await.map(|result| result.clone());
        ended.ok().flatten().unwrap_or(Err(Failure::Killed))
    }

    /// The result, if there is one yet.
    pub(crate) fn poll(&self) -> Option<Result<T, Failure>> {
        let gone = self.result.has_changed().is_err();
        self.result.borrow().clone().or(gone.then_some(Err(Failure::Killed)))
    }
}

impl<T> Child<T> {
    pub fn kill(&self) {
        self.task.abort();
        self.root_view.iter().for_each(View::cancel);
    }
}

impl<T> Drop for Child<T> {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A process that has its code and its share of the limits, and has not begun.
pub(crate) struct Process {
    pub(crate) share: Share,
    /// There is none for `git`.
    pub(crate) code: Option<Code>,
    pub(crate) command: Command,
    pub(crate) stdio: Stdio,
}

pub(crate) fn start_root(tree: Arc<Tree>, command: Command, stdio: Stdio) -> Child {
    Child::spawn_root(&tree.clone(), async move {
        let name = command.argv.first().cloned().unwrap_or_default();
        let exit = tree.supervise(run_root(&tree, command, stdio)).await;
        exit.inspect_err(|failure| tree.report(&name, failure))
    })
}

async fn run_root(tree: &Arc<Tree>, command: Command, stdio: Stdio) -> Exit {
    let first = Process::first(tree, command, stdio).await?;
    // If it cannot start, the shell says so in its own words.
    if let Some(command) = line::sole_command(&first.command)
        && let name = command.argv[0].clone()
        && let Ok(child) = Process::prepare(tree, command, first.stdio.clone()).await
    {
        return Ok(child.run_as_child(name).await.unwrap_or_else(|failure| failure.status()));
    }
    first.run().await
}

impl Process {
    /// The tree's first process, with what policy adds to its environment.
    pub(crate) async fn first(
        tree: &Arc<Tree>,
        mut command: Command,
        stdio: Stdio,
    ) -> Result<Self, Failure> {
        for (name, value) in tree.view.variables() {
            command.env.retain(|(known, _)| *known != name);
            command.env.push((name, value));
        }
        let (stdout, stderr) =
            (stdio.stdout.metered(&tree.output), stdio.stderr.metered(&tree.output));
        Self::prepare(tree, command, Stdio { stdin: stdio.stdin, stdout, stderr }).await
    }

    pub(crate) async fn prepare(
        tree: &Arc<Tree>,
        mut command: Command,
        stdio: Stdio,
    ) -> Result<Self, Failure> {
        let share = tree.admit()?;
        let (kept, more) = command.argv.split_at(command.argv.len().min(MOST_AUDITED_WORDS));
        let more = (!more.is_empty()).then(|| format!("… ({} more arguments)", more.len()));
        let argv = kept.iter().map(|word| abridge(word)).chain(more).collect();
        let code = program::find(tree, &mut command).await?;
        tree.view.trail().push(AuditEvent::Process { argv });
        Ok(Self { share, code, command, stdio })
    }

    /// Runs the component as a command.
    pub(crate) async fn run(self) -> Exit {
        if self.code.is_none() {
            return crate::git::run(self).await;
        }
        let outcome = self.call(async |store, instance| {
            let command = wasmtime_wasi::p2::bindings::Command::new(&mut *store, instance)?;
            Ok(u8::from(command.wasi_cli_run().call_run(store).await?.is_err()))
        });
        outcome.await.map(|returned| returned.unwrap_or_else(|status| status))
    }

    /// As `run`, and reports a failure: a parent sees only a status, and may not pass on even that.
    pub(crate) async fn run_as_child(self, name: String) -> Exit {
        let tree = self.share.tree.clone();
        self.run().await.inspect_err(|failure| tree.report(&name, failure))
    }

    /// Instantiates the component and calls into it. The inner error is the status of an `exit`.
    pub(crate) async fn call<T>(
        self,
        call: impl AsyncFnOnce(&mut Store<Seat>, &Instance) -> wasmtime::Result<T>,
    ) -> Result<Result<T, u8>, Failure> {
        let Self { share, code, command, stdio } = self;
        let (tree, name) = (share.tree.clone(), command.argv[0].clone());
        let code = code.ok_or_else(|| Failure::Refused(format!("{name}: not a component")))?;
        let runtime = code.runtime();
        let mut fresh = match tree.engines.fresh(code, &tree).await {
            Err(Failure::Refused(why)) => return Err(Failure::Refused(format!("{name}: {why}"))),
            fresh => fresh?,
        };
        let result = match fresh.admit(Guest::new(share, command, stdio)).await {
            Ok(instance) => call(&mut fresh.store, &instance).await,
            Err(error) => Err(error),
        };
        // It goes last, since it counts the process as alive until all is reported.
        let guest = fresh.vacate();
        tree.engines.retire(fresh, runtime);
        let starved = guest.as_ref().is_some_and(|guest| guest.share.starved);
        let starved = starved.then(|| Failure::OutOfMemory(Bytes(tree.limits.get(Limit::Memory))));
        let outcome = match result {
            Ok(value) => Ok(value),
            Err(error) => match (error.downcast_ref(), error.downcast_ref::<Trap>()) {
                (Some(I32Exit(status)), _) => Err(*status as u8),
                (_, Some(trap)) => {
                    return Err(starved.unwrap_or(Failure::Crashed(trap.to_string())));
                }
                _ => return Err(starved.unwrap_or(Failure::Crashed(format!("{error:#}")))),
            },
        };
        // An interpreter that reported the refusal in its own way has not said whose limit it was.
        starved.inspect(|failure| tree.report(&name, failure));
        Ok(outcome)
    }
}
