//! Compiles a package's component in a child process, which can be capped and killed as a thread
//! cannot. The child is Guildhall itself, and runs none of the component's code.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use guildhall_policy::{Bytes, Span};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;
use wasmtime::Engine;

use crate::{Failure, HostError, engine};

/// The child's first argument. Its second is the bytes of memory that it may use.
pub const COMPILE_COMMAND: &str = "compile-component";

const LONGEST: Duration = Duration::from_secs(60);
/// The compiler needs more than a small guest does.
const LEAST_MEMORY: u64 = 256 << 20;
const THREADS: u64 = 4;
const AT_ONCE: usize = 2;

pub(crate) struct Compiler {
    program: PathBuf,
    places: Semaphore,
}

impl Compiler {
    pub(crate) fn new(program: PathBuf) -> Self {
        Self { program, places: Semaphore::new(AT_ONCE) }
    }

    /// Dropping the future kills the child.
    pub(crate) async fn compile(&self, wasm: &[u8], memory: u64) -> Result<Vec<u8>, Failure> {
        let (_place, memory) = (self.places.acquire().await, memory.max(LEAST_MEMORY));
        #[expect(
            clippy::disallowed_methods,
            reason = "the program and its arguments are Guildhall's own"
        )]
        let mut command = tokio::process::Command::new(&self.program);
        command.args([COMPILE_COMMAND, &memory.to_string()]).kill_on_drop(true);
        command.env_clear().env("RAYON_NUM_THREADS", THREADS.to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let run = async {
            let mut child = command.spawn()?;
            if let Some(mut stdin) = child.stdin.take() {
                // If the child has died, its status says why.
                drop(stdin.write_all(wasm).await);
            }
            child.wait_with_output().await
        };
        let why = match tokio::time::timeout(LONGEST, run).await {
            Err(_) => format!("it takes more than {} to compile", Span(LONGEST)),
            Ok(Err(error)) => {
                return Err(Failure::Host(format!("cannot start the compiler: {error}")));
            }
            Ok(Ok(output)) if output.status.success() => return Ok(output.stdout),
            Ok(Ok(output)) if output.status.code() == Some(1) => {
                let error = String::from_utf8_lossy(&output.stderr);
                format!(
                    "it is not a valid component: {}",
                    guildhall_access::abridge(error.trim().trim_start_matches("error: "))
                )
            }
            Ok(Ok(_)) => format!("it cannot be compiled in {} of memory", Bytes(memory)),
        };
        Err(Failure::Refused(why))
    }
}

/// The child's work: a component on standard input, and its code on standard output.
pub fn compile_for_parent(memory: u64) -> Result<(), HostError> {
    // The cap on time is for a child whose parent is killed.
    let caps = [
        (Resource::Data, memory),
        (Resource::Cpu, LONGEST.as_secs() * THREADS),
        (Resource::Core, 0),
    ];
    for (resource, most) in caps {
        let most = Some(getrlimit(resource).current.map_or(most, |now| now.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most }).map_err(io::Error::from)?;
    }
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let code = Engine::new(&engine::config())?.precompile_component(&wasm)?;
    let mut stdout = io::stdout();
    Ok(stdout.write_all(&code).and_then(|()| stdout.flush())?)
}
