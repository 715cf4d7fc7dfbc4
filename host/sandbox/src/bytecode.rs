//! The compiled form of a package's Python modules, which a read-only package cannot keep itself.
//!
//! An entry is named by the digest of its source, and is made by a fresh instance that compiles
//! that source and runs none of it. No guest can write one, and a guest gets one only for a file
//! that it may read. Nothing is done for a module until it is imported.

use std::io::Read;
use std::sync::Arc;

use guildhall_access::{Node, OpenOptions};
use guildhall_policy::GuestPath;

use crate::digests::digest;
use crate::process::Process;
use crate::program::Code;
use crate::tree::Tree;
use crate::{Child, Command, Reader, Stdio, Writer, pipe};

const USUAL_SOURCE: usize = 32 << 10;
const LARGEST_SOURCE: u64 = 4 << 20;
const LARGEST_BYTECODE: usize = 16 << 20;

/// With `-I` and no environment, this can import nothing from outside `/usr`.
const COMPILER: [&str; 4] = [
    "python3",
    "-I",
    "-c",
    "import marshal, sys; marshal.dump(compile(sys.stdin.buffer.read(), '', 'exec'), sys.stdout.buffer)",
];

/// On any failure the guest compiles the module itself, and reports what is wrong in its own way.
pub(crate) async fn of_module(tree: &Arc<Tree>, path: &str) -> Option<Vec<u8>> {
    let source = source(tree, path)?;
    let digest = digest(&[tree.engines.runtimes.python.digest.as_bytes(), &source]);
    if let Some(bytecode) = tree.engines.cache.find_bytecode(&digest) {
        return Some(bytecode);
    }
    let bytecode = compile(tree, &source).await?;
    // A full disk costs only speed.
    if let Err(error) = tree.engines.cache.publish_bytecode(&digest, &bytecode) {
        log::info!("{error}");
    }
    Some(bytecode)
}

fn source(tree: &Tree, path: &str) -> Option<Vec<u8>> {
    let Node::File { file, path } =
        tree.view.open(&GuestPath::root(), path, OpenOptions::READ).ok()?
    else {
        return None;
    };
    // What a guest could write, it could have compiled and cached without end.
    path.is_within(&GuestPath::experts()).then_some(())?;
    let mut source = Vec::with_capacity(USUAL_SOURCE);
    file.file().take(LARGEST_SOURCE + 1).read_to_end(&mut source).ok()?;
    (source.len() as u64 <= LARGEST_SOURCE).then_some(source)
}

/// The compiler counts against the limits of the command that imports the module.
async fn compile(tree: &Arc<Tree>, source: &[u8]) -> Option<Vec<u8>> {
    let (stdout, output) = pipe();
    let process = Process {
        share: tree.admit().ok()?,
        code: Some(Code::Runtime { name: "Python", embedded: tree.engines.runtimes.python }),
        command: Command::new(COMPILER.map(String::from).into(), GuestPath::usr(), Vec::new()),
        stdio: Stdio { stdin: Reader::of(source), stdout, stderr: Writer::discard() },
    };
    let (child, mut bytecode) = (Child::spawn(tree, process.run()), Vec::new());
    while let Some(part) = output.read().await {
        bytecode.extend(part);
        (bytecode.len() <= LARGEST_BYTECODE).then_some(())?;
    }
    matches!(child.wait().await, Ok(0)).then_some(bytecode)
}
