//! A package, a workspace and a home in a temporary folder, and a scripted model to run them on.

mod inside;
mod server;
mod terminal;
mod web;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use self::inside::{Inside, probe};
pub(crate) use self::server::{Answer, Asked, Server, call, calls, say};
pub(crate) use self::terminal::Terminal;
pub(crate) use self::web::{Web, response};

pub(crate) const MANIFEST: &str = "package/.codebuddy-plugin/plugin.json";

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
pub(crate) const CANARY: &str = "canary-7f3a";

pub(crate) struct World(TempDir);

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

impl World {
    /// With a plain package called `kit`.
    pub(crate) fn new() -> Self {
        let world = Self(TempDir::new().unwrap());
        fs::create_dir(world.path("workspace")).unwrap();
        world.file(MANIFEST, r#"{"name": "kit", "description": "For tests."}"#);
        world
    }

    /// With `kit` as a team: `chief` leads `ann` and `bo`.
    pub(crate) fn team() -> Self {
        let world = Self::new();
        let team = json!({"leadAgent": "chief", "memberAgents": ["ann", "bo"]});
        let manifest =
            json!({"name": "kit", "expertType": "team", "agentName": "chief", "teamInfo": team});
        world.file(MANIFEST, manifest.to_string());
        for id in ["chief", "ann", "bo"] {
            let persona = format!(
                "---\nname: {id}\ndescription: Does the work of {id}.\n---\nPersona of {id}."
            );
            world.file(&format!("package/agents/{id}.md"), persona);
        }
        world
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    pub(crate) fn file(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
        self
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Gives every later command these tables as its `--policy`.
    pub(crate) fn policy(&self, tables: &str) -> &Self {
        self.file("policy.toml", format!("version = 1\n{tables}"))
    }

    /// The binary, in the workspace, with nothing of the test's own environment.
    pub(crate) fn guildhall(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_guildhall"));
        command
            .env_clear()
            .env("TZ", "UTC")
            .env("TMPDIR", self.path(""))
            .current_dir(self.path("workspace"));
        command.env("GUILDHALL_HOME", self.path("home"));
        command.env("GUILDHALL_CACHE", CACHE);
        // In the background of any terminal that the tests have, so that nobody is asked.
        command.process_group(0);
        command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// A subcommand that names no package.
    pub(crate) fn cli(&self, args: &[&str]) -> Ran {
        finish(&mut self.guildhall(args))
    }

    /// What a subcommand prints with `--json`.
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&finish(self.guildhall(args).arg("--json")).stdout).unwrap()
    }

    pub(crate) fn install(&self, source: &str) -> Ran {
        self.cli(&["install", "--yes", source])
    }

    /// Everything beneath a folder: each path with its mode, and its target, or its contents and time.
    pub(crate) fn tree(&self, folder: &str) -> BTreeMap<String, String> {
        let mut tree = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let (name, found) =
                (entry.file_name().into_string().unwrap(), entry.metadata().unwrap());
            let what = if found.is_dir() {
                let inner = self.tree(&format!("{folder}/{name}"));
                tree.extend(inner.into_iter().map(|(path, what)| (format!("{name}/{path}"), what)));
                "folder".into()
            } else if let Ok(target) = fs::read_link(entry.path()) {
                format!("link to {}", target.display())
            } else {
                format!(
                    "{} at {:?}",
                    fs::read(entry.path()).unwrap().escape_ascii(),
                    found.modified().unwrap()
                )
            };
            tree.insert(name, format!("{:o} {what}", found.mode()));
        }
        tree
    }

    /// A subcommand on the package, under the policy if there is one.
    pub(crate) fn on_package(&self, subcommand: &str, args: &[&str]) -> Command {
        let mut command = self.guildhall(&[subcommand, "../package"]);
        if self.path("policy.toml").exists() {
            command.args(["--policy", "../policy.toml"]);
        }
        command.args(args);
        command
    }

    pub(crate) fn exec(&self, argv: &[&str]) -> Command {
        self.on_package("exec", &[&["--"], argv].concat())
    }

    pub(crate) fn bash(&self, script: &str) -> Ran {
        finish(&mut self.exec(&["bash", "-c", script]))
    }

    pub(crate) fn python(&self, script: &str) -> Ran {
        finish(&mut self.exec(&["python3", "-c", script]))
    }

    pub(crate) fn run_command(&self, server: &Server) -> Command {
        self.on_package(
            "run",
            &["Do the job.", "--model", "openai/scripted", "--base-url", &server.url],
        )
    }

    /// A run of the built-in team.
    pub(crate) fn crew(&self, server: &Server) -> Command {
        self.guildhall(&[
            "run",
            "crew",
            "Do the job.",
            "--model",
            "openai/scripted",
            "--base-url",
            &server.url,
        ])
    }

    pub(crate) fn config(&self, text: &str) -> &Self {
        self.file("home/config.toml", text)
    }

    /// The latest run, as `show` gives it.
    pub(crate) fn shown(&self) -> Value {
        serde_json::from_str(&self.cli(&["show", "--json"]).ok()).unwrap()
    }

    pub(crate) fn run(&self, server: &Server) -> Ran {
        finish(&mut self.run_command(server))
    }

    /// Has the lead make these calls, one a reply, and returns what it is told of each.
    pub(crate) fn tools(&self, script: &[(&'static str, Value)]) -> Vec<String> {
        let script = script.to_vec();
        let server = Server::start(move |asked| match script.get(asked.turn - 1) {
            Some((name, arguments)) => call(name, arguments.clone()),
            None => say("Done."),
        });
        self.run(&server).ok();
        server.requests().last().unwrap().results()
    }

    pub(crate) fn tool(&self, name: &'static str, arguments: Value) -> String {
        self.tools(&[(name, arguments)]).remove(0)
    }

    /// The latest run's audit rows of one kind.
    pub(crate) fn audit(&self, kind: &str) -> Vec<Value> {
        let rows: Vec<Value> =
            serde_json::from_str(&finish(&mut self.guildhall(&["audit", "--json"])).ok()).unwrap();
        rows.into_iter().filter(|row| row["kind"] == kind).collect()
    }

    /// Runs `demo`, and returns the folder that it unpacked the example into.
    pub(crate) fn demo(&self) -> (Ran, String) {
        let ran = finish(&mut self.guildhall(&["demo"]));
        let names = fs::read_dir(self.path("")).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names = names.map(|name| name.into_string().unwrap());
        (ran, names.find(|name| name.starts_with("guildhall-demo-")).unwrap())
    }
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code().unwrap(), stdout: text(stdout), stderr: text(stderr) }
    }
}

/// A script of `tests/clients`, on the machine's own Node.
pub(crate) fn client(script: &str) -> Command {
    let mut node = Command::new("node");
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(script));
    node
}

pub(crate) fn finish(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

/// Standard output, of a command that must succeed on `input`.
#[track_caller]
pub(crate) fn piped(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Waits for something that another process is about to do.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(240), "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

/// The same cases in every run.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

pub(crate) fn bash(command: &str) -> (&'static str, Value) {
    ("Bash", json!({ "command": command }))
}
