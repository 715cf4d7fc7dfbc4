//! 200 missions of the built-in crew at once in one process, against a slow model. Each of the five
//! members runs a Python script. It prints the process's peak memory, so it needs Linux.
//!
//! The model is a child process, so that its threads do not count.

#![expect(clippy::disallowed_methods, reason = "the scripted model is this program again")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/e2e/support/server.rs"]
mod server;

#[path = "sandbox/memory.rs"]
mod memory;

use std::error::Error;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, future, io, thread};

use guildhall_app::{
    Allocation, Environment, Host, Mode, ModelChoice, Progress, RunOptions, Target,
};
use serde_json::json;

use crate::server::{Answer, Asked, Server, call, calls, say};

const MISSIONS: usize = 200;
const THINKING: Duration = Duration::from_secs(2);
const MEMBERS: [&str; 4] = ["explorer", "builder", "reviewer", "operator"];
const SCRIPT: &str = "import json, statistics, time
rows = [{'id': n, 'value': n * n % 97} for n in range(5000)]
time.sleep(0.1)
print('mean', statistics.fmean(row['value'] for row in json.loads(json.dumps(rows))))";

fn main() -> Result<(), Box<dyn Error>> {
    if env::args().any(|argument| argument == "model") {
        println!("{}", Server::start(model).url);
        return Ok(io::stdin().read(&mut [0]).map(drop)?);
    }
    let mut child = Command::new(env::current_exe()?)
        .arg("model")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let url = BufReader::new(child.stdout.take().ok_or("no pipe")?)
        .lines()
        .next()
        .ok_or("no model")??;

    let folder = tempfile::tempdir()?;
    let [home, workspace] = ["home", "workspace"].map(|name| folder.path().join(name));
    fs::create_dir(&workspace)?;
    fs::write(workspace.join("job.py"), SCRIPT)?;
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
    // The runtimes are compiled once in a user's life, and that is not what is measured.
    let mut warm = Command::new(env!("CARGO_BIN_EXE_guildhall"));
    warm.env("GUILDHALL_HOME", &home).env("GUILDHALL_CACHE", cache).current_dir(&workspace);
    assert!(
        warm.args(["exec", "crew", "--", "bash", "-c", "python3 job.py"])
            .output()?
            .status
            .success()
    );

    let begun = Arc::new(AtomicUsize::new(0));
    let count = begun.clone();
    let observer = move |progress: Progress<'_>| {
        _ = count.fetch_add(usize::from(matches!(progress, Progress::Started { .. })), Relaxed)
    };
    let environment = Environment {
        home,
        cache: cache.into(),
        ceilings: Vec::new(),
        ..Environment::of_process()?
    };
    let host = Host::new(environment, &guildhall::GUESTS, Allocation::Pooled, Arc::new(observer))?;
    let options = RunOptions {
        target: Target { package: "crew".into(), workspace: Some(workspace), policy: None },
        with: Vec::new(),
        attach: Vec::new(),
        mode: Mode::Craft,
        model: ModelChoice::Live { name: Some("openai/scripted".into()), base_url: Some(url) },
        record: None,
    };
    let mission = |_| async {
        let report = host.run(&options, "Do the job.", future::pending()).await.expect("it starts");
        assert_eq!(
            (report.answer.as_deref(), begun.load(Relaxed)),
            (Ok("5 scripts ran."), MISSIONS)
        );
    };
    let (runtime, start) =
        (tokio::runtime::Builder::new_current_thread().enable_all().build()?, Instant::now());
    runtime.block_on(futures::future::join_all((0..MISSIONS).map(mission)));

    let mebibytes = memory::peak(std::process::id()).ok_or("it needs Linux")?;
    println!(
        "{MISSIONS} missions of 5 members at once: {:.1?}, and {mebibytes} MiB resident at the peak",
        start.elapsed()
    );
    drop(child.stdin.take());
    Ok(child.wait().map(drop)?)
}

fn model(asked: &Asked) -> Answer {
    thread::sleep(THINKING);
    let assign = |member| {
        ("AssignTask", json!({"assignee": member, "title": "Run it", "prompt": "Run job.py."}))
    };
    match (asked.member.as_str(), asked.turn) {
        (_, 1) => call("Bash", json!({"command": "python3 job.py"})),
        ("leader", 2) => calls(MEMBERS.map(assign)),
        ("leader", _) if asked.mail().matches("<guildhall:result").count() == MEMBERS.len() => {
            let ran = (asked.mail() + &asked.results()[0]).matches("mean 4").count();
            call("MarkMissionDone", json!({"finalResponse": format!("{ran} scripts ran.")}))
        }
        (_, 2) => call("MarkTaskDone", json!({"summary": asked.results()[0]})),
        _ => say("Waiting."),
    }
}
