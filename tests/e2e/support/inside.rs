//! A host inside the test's own process, for what the binary cannot be told: a network that dials
//! nothing, and hundreds of cases a second.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::{fs, future, io};

use async_trait::async_trait;
use guildhall_access::Connection;
use guildhall_app::{
    Allocation, AuditEvent, Environment, Host, Network, Reader, Stdio, Target, Writer, pipe,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{CACHE, World, finish, response};

/// The component of tests/guests/probe.rs.
pub(crate) fn probe() -> &'static [u8] {
    static WASM: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        let mut rustc = Command::new("rustc");
        rustc.args([
            "--edition=2024",
            "--target=wasm32-wasip2",
            "-Dwarnings",
            "-O",
            "-Cstrip=symbols",
            "--out-dir",
        ]);
        finish(
            rustc
                .arg(folder.path())
                .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/guests/probe.rs")),
        )
        .ok();
        fs::read(folder.path().join("probe.wasm")).unwrap()
    });
    &WASM
}

/// Knows the names that it is told, and answers each connection itself.
#[derive(Default)]
pub(crate) struct Internet {
    /// The addresses that a name has at each look-up. The last ones stay.
    names: Mutex<HashMap<String, Vec<Vec<IpAddr>>>>,
    log: Mutex<Vec<String>>,
}

impl Internet {
    pub(crate) fn name(&self, name: &str, answers: &[&str]) {
        let addresses =
            |answer: &&str| answer.split(' ').map(|address| address.parse().unwrap()).collect();
        self.names.lock().unwrap().insert(name.into(), answers.iter().map(addresses).collect());
    }

    /// Each name that has been looked up and each address dialled, since the last call.
    pub(crate) fn log(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

#[async_trait]
impl Network for Internet {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        self.log.lock().unwrap().push(host.into());
        let mut names = self.names.lock().unwrap();
        let answers = names.get_mut(host).ok_or(io::ErrorKind::NotFound)?;
        let answer = if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() };
        Ok(answer.into_iter().map(|address| (address, port).into()).collect())
    }

    /// The response's body is the request's first two lines.
    async fn connect(&self, address: SocketAddr) -> io::Result<Box<dyn Connection>> {
        self.log.lock().unwrap().push(address.to_string());
        let (near, mut far) = tokio::io::duplex(1 << 16);
        tokio::spawn(async move {
            let mut request = Vec::new();
            far.read_buf(&mut request).await?;
            let start: Vec<_> =
                String::from_utf8_lossy(&request).lines().take(2).map(String::from).collect();
            far.write_all(&response(200, "", start.join(" "))).await
        });
        Ok(Box::new(near))
    }
}

pub(crate) struct Inside {
    pub(crate) world: World,
    pub(crate) host: Host,
    pub(crate) internet: Arc<Internet>,
    runtime: tokio::runtime::Runtime,
}

impl Inside {
    /// Its package has `probe` as a command.
    pub(crate) fn new() -> Self {
        let (world, internet) = (World::new(), Arc::new(Internet::default()));
        world.file("package/bin/probe.wasm", probe()).policy("");
        let host = Host::new(
            environment(&world),
            &guildhall::GUESTS,
            Allocation::Pooled,
            Arc::new(|_| {}),
        );
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { world, host: host.unwrap().with_network(internet.clone()), internet, runtime }
    }

    pub(crate) fn environment(&self) -> Environment {
        environment(&self.world)
    }

    pub(crate) fn target(&self) -> Target {
        let [package, workspace, policy] =
            ["package", "workspace", "policy.toml"].map(|it| self.world.path(it));
        Target { package, workspace: Some(workspace), policy: Some(policy) }
    }

    /// One run. Gives the lines of its output, and its trouble.
    pub(crate) fn exec(&self, argv: &[&str], input: &str) -> (Vec<String>, Vec<AuditEvent>) {
        let (session, (stdout, reader)) =
            (self.host.session(&self.target(), None, "test").unwrap(), pipe());
        let stdio =
            Stdio { stdin: Reader::of(input.as_bytes()), stdout, stderr: Writer::discard() };
        let work =
            session.exec(argv.iter().map(ToString::to_string).collect(), stdio, future::pending());
        let trouble = self.runtime.block_on(work).unwrap().trouble;
        let output = self.runtime.block_on(reader.read()).unwrap_or_default();
        (str::from_utf8(&output).unwrap().lines().map(String::from).collect(), trouble)
    }

    /// Sends each `METHOD URL [HEADER: VALUE]` from Python. Gives each body, or `failed`.
    pub(crate) fn request(&self, requests: &[&str]) -> (Vec<String>, Vec<AuditEvent>) {
        let script = "import http.client, sys
for line in sys.stdin:
    method, url, *header = line.rstrip().split(' ', 2)
    scheme, _, host, path = url.split('/', 3)
    try:
        connection = (http.client.HTTPSConnection if scheme == 'https:' else http.client.HTTPConnection)(host)
        connection.request(method, '/' + path, headers=dict(it.split(': ') for it in header))
        print(connection.getresponse().read().decode())
    except (OSError, http.client.InvalidURL): print('failed')";
        self.exec(&["python3", "-c", script], &requests.join("\n"))
    }
}

fn environment(world: &World) -> Environment {
    Environment {
        home: world.path("home"),
        cache: CACHE.into(),
        time_zone: "UTC".into(),
        language: "en".into(),
        workbuddy: None,
        ceilings: Vec::new(),
        program: env!("CARGO_BIN_EXE_guildhall").into(),
    }
}
