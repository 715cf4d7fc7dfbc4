//! Guildhall's side: a warm host, with its packages and a workspace in a temporary folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, future};

use guildhall_app::{
    Allocation, Environment, Host, Mode, ModelChoice, Reader, RunOptions, Session, Stdio, Target,
    pipe,
};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::Result;
use crate::table::Call;

const PROGRAM: &str = env!("CARGO_BIN_EXE_guildhall");

pub(crate) struct Stage {
    pub(crate) runtime: Runtime,
    pub(crate) host: Host,
    folder: TempDir,
}

impl Stage {
    pub(crate) fn new() -> Result<Self> {
        let folder = TempDir::new()?;
        let environment = Environment {
            home: folder.path().join("home"),
            cache: Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
            time_zone: "UTC".into(),
            language: "en".into(),
            workbuddy: None,
            ceilings: Vec::new(),
            program: PROGRAM.into(),
        };
        let stage = Self {
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            host: Host::new(environment, &guildhall::GUESTS, Allocation::Pooled, Arc::new(|_| {}))?,
            folder,
        };
        stage.write("bench/SKILL.md", "")?;
        fs::create_dir(stage.path("workspace"))?;
        Ok(stage)
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(path);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(fs::write(&path, contents).map(|()| path)?)
    }

    pub(crate) fn target(&self, package: &str) -> Target {
        Target {
            package: self.path(package),
            workspace: Some(self.path("workspace")),
            policy: None,
        }
    }

    pub(crate) fn options(&self, package: &str, model: &str) -> RunOptions {
        RunOptions {
            target: self.target(package),
            with: Vec::new(),
            attach: Vec::new(),
            mode: Mode::Craft,
            model: ModelChoice::Live {
                name: Some("openai/m".into()),
                base_url: Some(model.into()),
            },
            record: None,
        }
    }

    pub(crate) fn session(&self, package: &str) -> Result<Session> {
        Ok(self.host.session(&self.target(package), None, "benchmark")?)
    }

    /// Runs a command of a package in the warm host. Its output must fit in a pipe.
    pub(crate) fn warm<'a>(
        &'a self,
        package: &str,
        argv: &[&str],
        input: &'a str,
    ) -> Result<Call<'a>> {
        let session = self.session(package)?;
        let argv: Vec<_> = argv.iter().map(ToString::to_string).collect();
        Ok(Box::new(move || {
            let (stdout, reader) = pipe();
            let stdio =
                Stdio { stdin: Reader::of(input.as_bytes()), stderr: stdout.clone(), stdout };
            self.runtime.block_on(async {
                session.exec(argv.clone(), stdio, future::pending()).await?;
                Ok(String::from_utf8(reader.read().await.unwrap_or_default().into())?)
            })
        }))
    }

    pub(crate) fn guildhall(&self) -> Command {
        let (mut command, environment) = (self.native(PROGRAM), self.host.environment());
        command.env("GUILDHALL_HOME", self.path("own")).env("GUILDHALL_CACHE", &environment.cache);
        command
    }

    /// `guildhall exec` as a process of its own, in the package `bench`.
    pub(crate) fn exec(&self, argv: &[&str]) -> Command {
        let mut command = self.guildhall();
        command.arg("exec").arg(self.path("bench")).arg("--").args(argv);
        command
    }

    /// A program of the host, in the workspace. The system's own interpreters come first, since a
    /// version manager's shims would flatter the sandbox.
    pub(crate) fn native(&self, program: impl AsRef<Path>) -> Command {
        let path = format!("/usr/bin:/bin:{}", env::var("PATH").unwrap_or_default());
        // To search a new PATH itself, Rust would fork this large process, at the peer's cost.
        let found = env::split_paths(&path).map(|at| at.join(&program)).find(|it| it.is_file());
        let mut command = Command::new(found.as_deref().unwrap_or(program.as_ref()));
        command.env_clear().env("PATH", path);
        command.env("HOME", self.folder.path()).env("LANG", "C.UTF-8");
        command.current_dir(self.path("workspace"));
        command
    }
}
