//! From a command's name to the code that runs it: a runtime, or a component of the package.

use std::io::Read;

use guildhall_access::{AccessError, AuditEvent, Kind, Node, OpenFile, OpenOptions};
use guildhall_policy::GuestPath;

use crate::tree::Tree;
use crate::{Command, Embedded, Failure, Runtimes};

const LONGEST_NAME: usize = 4096;
/// As much as Linux reads to find a script's interpreter, and as many as it follows.
const HEADER: u64 = 256;
const MOST_INTERPRETERS: usize = 4;

pub(crate) enum Code {
    Runtime { name: &'static str, embedded: Embedded },
    Component { digest: String, file: OpenFile },
}

impl Code {
    /// The runtime that a file of `/usr/bin` stands for.
    pub(crate) fn named_by(file: &[u8], runtimes: &Runtimes) -> Option<Self> {
        let (name, embedded) = match file {
            b"#!guildhall node\n" => ("Node", runtimes.node),
            b"#!guildhall python\n" => ("Python", runtimes.python),
            b"#!guildhall shell\n" => ("shell", runtimes.shell),
            _ => return None,
        };
        Some(Self::Runtime { name, embedded })
    }

    /// The digest, if it is one of our own runtimes.
    pub(crate) fn runtime(&self) -> Option<&'static str> {
        match self {
            Self::Runtime { embedded, .. } => Some(embedded.digest),
            Self::Component { .. } => None,
        }
    }

    pub(crate) fn digest(&self) -> &str {
        match self {
            Self::Runtime { embedded, .. } => embedded.digest,
            Self::Component { digest, .. } => digest,
        }
    }
}

/// Finds the code for `command`, and puts a script's interpreter in front of its arguments. There
/// is none for `git`, which the host serves.
pub(crate) async fn find(tree: &Tree, command: &mut Command) -> Result<Option<Code>, Failure> {
    let Tree { view, engines, .. } = tree;
    for _ in 0..=MOST_INTERPRETERS {
        let name = command.argv.first().cloned().unwrap_or_default();
        if name.len() > LONGEST_NAME {
            return Err(Failure::Refused("File name too long".into()));
        }
        let refused = |why: &dyn std::fmt::Display| Failure::Refused(format!("{name}: {why}"));
        let path = search(tree, &name, command)?;
        engines.system.verify_path(&command.cwd, &path)?;
        let opened = view.asking(|view| view.open(&command.cwd, &path, OpenOptions::READ)).await;
        let (file, place) = match opened {
            Ok(Node::File { file, path }) => (file, path),
            Ok(_) => return Err(refused(&"not a regular file")),
            Err(error) if error.is_not_found() => {
                return Err(Failure::NotFound(format!("{name}: No such file or directory")));
            }
            Err(AccessError::Denied(_)) => return Err(refused(&"Permission denied")),
            Err(error) => return Err(refused(&error)),
        };
        let mut bytes = Vec::with_capacity(HEADER as usize);
        file.file().take(HEADER).read_to_end(&mut bytes).map_err(|error| refused(&error))?;
        if let Some(runtime) = Code::named_by(&bytes, &engines.runtimes) {
            return Ok(Some(runtime));
        }
        let interpreter = match bytes.as_slice() {
            b"#!guildhall git\n" => return Ok(None),
            [0, b'a', b's', b'm', _, _, 0, 0, ..] => {
                return Err(refused(&"a core module, not a component: build it for wasm32-wasip2"));
            }
            // What a guest could write, it could have compiled and cached without end.
            [0, b'a', b's', b'm', ..] if !place.is_within(&GuestPath::experts()) => {
                return Err(refused(&"only a package's own components run"));
            }
            [0, b'a', b's', b'm', ..] => {
                let digest = engines.digests.of(file.file()).map_err(|error| refused(&error))?;
                return Ok(Some(Code::Component { digest, file }));
            }
            _ if bytes.contains(&0) => {
                view.trail().push(AuditEvent::Missing { command: name.clone() });
                return Err(refused(&"a native program cannot run in the sandbox"));
            }
            _ => interpreter(&String::from_utf8_lossy(&bytes), &path),
        };
        command.argv.splice(..1, interpreter.into_iter().chain([path]));
    }
    Err(Failure::Refused("too many levels of interpreters".into()))
}

/// The path of the program called `name`. `NAME.wasm` on `PATH` answers to `NAME`.
fn search(tree: &Tree, name: &str, command: &Command) -> Result<String, Failure> {
    let Tree { view, engines, .. } = tree;
    let is_file =
        |path: &String| view.stat(&command.cwd, path, true).is_ok_and(|it| it.kind == Kind::File);
    let (folders, base) = match name.rsplit_once('/') {
        // Scripts name interpreters by where their authors' machines keep them.
        Some((folder, base)) if is_system_folder(folder) => ("/usr/bin", base),
        Some(_) => return Ok(name.into()),
        None => (command.variable("PATH").unwrap_or("/usr/bin"), name),
    };
    let folders = folders.split(':').map(|folder| if folder.is_empty() { "." } else { folder });
    for path in folders.flat_map(|at| [format!("{at}/{base}"), format!("{at}/{base}.wasm")]) {
        engines.system.verify_path(&command.cwd, &path)?;
        if is_file(&path) {
            return Ok(path);
        }
    }
    view.trail().push(AuditEvent::Missing { command: base.into() });
    Err(Failure::NotFound(format!(
        "{name}: command not found. No program of the host runs in this sandbox; \
             `ls {}` lists what it has",
        GuestPath::usr().join("bin")
    )))
}

fn is_system_folder(folder: &str) -> bool {
    ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"].contains(&folder)
}

/// The words that run a script, from its `#!` line or else its extension.
fn interpreter(start: &str, path: &str) -> Vec<String> {
    let line = start.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    let mut words: Vec<_> =
        line.strip_prefix("#!").unwrap_or_default().split_whitespace().collect();
    if words.len() > 1 && words[0].ends_with("/env") {
        words.drain(..if words[1] == "-S" { 2 } else { 1 });
    }
    if words.is_empty() {
        words.push(match path.rsplit_once('.') {
            Some((_, "py")) => "python3",
            Some((_, "js" | "cjs" | "mjs")) => "node",
            _ => "sh",
        });
    }
    words.into_iter().map(String::from).collect()
}
