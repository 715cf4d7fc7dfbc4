//! The shell as a WASI command. It is also each of its utilities, chosen by the name it is run as.
//!
//! It is for compatibility alone: the host sets every limit and judges every file.

mod call;
mod create;
mod external;
mod files;
mod options;
mod pipe;
mod reactor;
mod record;
mod redirect;
mod stdin;
mod stream;
mod system;
mod text;
mod umask;
mod utilities;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bashkit::{Bash, ExecOptions, ExecutionLimits, MemoryLimits, SessionLimits};

use crate::wasi::cli::{environment, exit};

wit_bindgen::generate!({
    path: ["../../wit", "world.wit"],
    world: "guildhall:shell/shell",
    generate_all,
});

/// The programs that this component stands in for. The host has a name in `/usr/bin` for each.
const UTILITIES: &str = include_str!("../utilities.txt");

/// bash's own builtins. bashkit's other extras are left out, so that a script's `log` or `json`
/// finds the script's own program, and a `git` or `sudo` is reported as missing.
const BUILTINS: &str = ". : alias bg break builtin caller cd command compgen continue declare dirs \
    disown enable eval exec exit export fg getopts hash jobs let local mapfile popd pushd read \
    readarray readonly return set shift shopt source times trap type typeset ulimit umask unalias \
    unset wait";

/// The shell's status for its own failures, as for a syntax error.
const FAILED: u8 = 2;

fn main() {
    let mut arguments = environment::get_arguments();
    let path = arguments.remove(0);
    let mut names = UTILITIES.split_whitespace().chain(["sh"]);
    let name = names.find(|name| Path::new(&path).ends_with(name)).unwrap_or("bash");
    bashkit::SYSTEM.get_or_init(|| &system::Sandbox);
    let status = reactor::block_on(run(name, arguments)).unwrap_or_else(|error| {
        eprintln!("bash: {error}");
        FAILED
    });
    exit::exit_with_code(status);
}

async fn run(name: &str, arguments: Vec<String>) -> bashkit::Result<u8> {
    let options = ExecOptions::new().arg0("bash").positional(arguments);
    let result = shell().exec_with_options(&format!(r#"{name} "$@""#), options).await?;
    // What is left is the interpreter's own last words, such as a syntax error.
    let [_, stdout, stderr] = &*stream::INHERITED;
    drop(stdout.write(&text::encode(result.stdout.as_bytes())).await);
    drop(stderr.write(&text::encode(result.stderr.as_bytes())).await);
    Ok(result.exit_code as u8)
}

fn shell() -> Bash {
    let kept = UTILITIES.split_whitespace().filter(|name| !utilities::has(name));
    let kept: HashSet<_> = kept.chain(BUILTINS.split_whitespace()).collect();
    let cwd = environment::initial_cwd().unwrap_or_else(|| "/".into());
    let mut builder = Bash::builder()
        .fs(Arc::new(files::Files::for_interpreter()))
        .rootfs(false)
        .follow_symlinks(false)
        .cwd(Path::new(&cwd))
        .limits(limits())
        .session_limits(SessionLimits::unlimited())
        .memory_limits(MemoryLimits::unlimited())
        .builtin_filter(move |name| kept.contains(name));
    for (name, value) in environment::get_environment() {
        builder = builder.env(name, value);
    }
    builder.build()
}

/// Lifts every limit but those on depth, which keep the stack from overflowing.
fn limits() -> ExecutionLimits {
    const ANY: usize = usize::MAX / 2;
    ExecutionLimits {
        max_work_units: u64::MAX / 2,
        max_aggregate_input_bytes: u64::MAX / 2,
        max_live_intermediate_bytes: u64::MAX / 2,
        max_function_depth: 200,
        parser_timeout: Duration::from_secs(86_400),
        max_background_jobs: ANY,
        max_input_bytes: ANY,
        max_parser_operations: ANY,
        max_stdout_bytes: usize::MAX,
        max_stderr_bytes: usize::MAX,
        max_word_split_fields: ANY,
        max_word_split_bytes: ANY,
        ..ExecutionLimits::cli()
    }
}

/// Whether `word` is in a list that spaces separate.
fn is_among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}
