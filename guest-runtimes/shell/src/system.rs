//! The operating system that bashkit's interpreter runs on.

use std::borrow::Cow;
use std::future::poll_fn;
use std::io::ErrorKind;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, LazyLock};

use bashkit::parser::RedirectKind;
use bashkit::{CommandCall, Descriptors, ExecResult, FileSystem, StreamData, async_trait};
use futures_util::future::BoxFuture;

use crate::call::{Call, plain};
use crate::files::Files;
use crate::stream::{BROKEN_PIPE, CHUNK, INHERITED, Kind, Stream};
use crate::umask::{get_umask, run_with_umask};
use crate::{
    UTILITIES, external, is_among, pipe, reactor, record, redirect, stdin, text, utilities,
};

pub struct Sandbox;

#[async_trait]
impl bashkit::System for Sandbox {
    fn inherited(&self) -> Descriptors {
        (0..).zip(INHERITED.iter().map(|stream| stream.clone() as _)).collect()
    }

    fn get_inherited_umask(&self) -> u32 {
        get_umask()
    }

    fn pipe(&self, bounded: bool) -> [Arc<dyn bashkit::Stream>; 2] {
        let [reader, writer] = pipe::new(if bounded { CHUNK } else { usize::MAX });
        [Stream::new(Kind::PipeReader(reader)), Stream::new(Kind::PipeWriter(writer))]
    }

    fn redirect(
        &self,
        table: &mut Descriptors,
        fd: Option<i32>,
        kind: RedirectKind,
        target: &str,
        cwd: &Path,
        umask: Option<u32>,
    ) -> Result<(), String> {
        run_with_umask(umask, || redirect::apply(table, fd, kind, target, cwd))
            .map_err(|error| plain(&error.to_string()))
    }

    fn files(&self, builtin: &CommandCall<'_>) -> Arc<dyn FileSystem> {
        Arc::new(Files::for_builtin(builtin))
    }

    async fn input(&self, builtin: &CommandCall<'_>) -> Result<Option<StreamData>, ExecResult> {
        let name = builtin.name;
        if is_shadowed(builtin) {
            return Err(ExecResult::err("", self.run(builtin).await));
        }
        let bytes = if matches!(name, "read" | "mapfile" | "readarray") {
            record::take(builtin).await?
        } else if stdin::is_read_by(name, builtin.args) {
            let failed = |error| ExecResult::err(format!("{name}: standard input: {error}\n"), 1);
            let stream = Stream::at(builtin.descriptors, 0).map_err(failed)?;
            let bytes = stream.take(stdin::wanted_by(name, builtin.args)).await.map_err(failed)?;
            // rg searches the folder unless something is piped to it.
            if name == "rg" && bytes.is_empty() && !matches!(stream.kind, Kind::PipeReader(_)) {
                return Ok(None);
            }
            bytes
        } else {
            return Ok(None);
        };
        Ok(Some(text::prepare(name, bytes).into()))
    }

    async fn output(&self, builtin: &CommandCall<'_>, stdout: &[u8], stderr: &[u8]) -> Option<i32> {
        let call = Call(builtin);
        if !stderr.is_empty() {
            call.report(text::encode(plain(&String::from_utf8_lossy(stderr)).as_bytes())).await;
        }
        if stdout.is_empty() {
            return None;
        }
        let stdout =
            if text::is_used_by(call.name) { text::encode(stdout) } else { Cow::Borrowed(stdout) };
        match call.print(stdout).await.err()? {
            error if error.kind() == ErrorKind::BrokenPipe => Some(BROKEN_PIPE),
            error => call.fail("write error", error).await.ok(),
        }
    }

    fn text(&self, bytes: Vec<u8>) -> String {
        text::decode(bytes)
    }

    async fn run(&self, command: &CommandCall<'_>) -> i32 {
        let mut running = pin!(run_command(command));
        poll_fn(|context| run_with_umask(command.umask, || running.as_mut().poll(context))).await
    }

    fn detach(&self, task: BoxFuture<'static, ()>) {
        reactor::detach(task);
    }
}

/// Runs one of our utilities, or else another process.
async fn run_command(command: &CommandCall<'_>) -> i32 {
    let call = Call(command);
    if !is_shadowed(command)
        && let Some(status) = utilities::run(&call).await
    {
        return status;
    }
    let argv = [call.name].into_iter().chain(call.args.iter().map(String::as_str));
    call.conclude(external::run(&call, &argv.collect::<Vec<_>>()).await, 1).await
}

/// Whether the script has put a program of its own, such as a mock, on `PATH` before a utility.
fn is_shadowed(call: &CommandCall<'_>) -> bool {
    static FIRST_PATH: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("PATH").ok());
    let Some(path) = call.env.get("PATH").filter(|path| Some(*path) != FIRST_PATH.as_ref()) else {
        return false;
    };
    let mut earlier = path.split(':').take_while(|folder| !is_among(folder, "/bin /usr/bin"));
    is_among(call.name, UTILITIES)
        && !is_among(call.name, "[ echo false kill printf pwd test true")
        && earlier.any(|folder| call.cwd.join(folder).join(call.name).is_file())
}
