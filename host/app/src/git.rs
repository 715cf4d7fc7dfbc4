//! Fetching one commit's files with the machine's git.
//!
//! Nothing is checked out: the objects are read into a [`Tree`]. So no filter, hook, submodule or
//! attribute of the repository has any effect.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use guildhall_package::{PackageError, Tree};

use crate::source::open;
use crate::{Environment, Error, Result};

/// Git's other transports run programs that the URL names.
const PROTOCOLS: &str = "https:http:ssh:git:file";

pub(crate) fn is_url(text: &str) -> bool {
    text.contains("://")
        || text.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'))
}

impl Environment {
    /// Fills the empty folder `into` with `folder` of the repository at `reference`.
    pub(crate) fn fetch_git(
        &self,
        url: &str,
        reference: Option<&str>,
        folder: &str,
        into: &Path,
    ) -> Result<()> {
        let reference = reference.unwrap_or("HEAD");
        let is_name = reference.chars().all(|it| it.is_alphanumeric() || "-_./@+".contains(it))
            && !reference.starts_with(['-', '+']);
        if !is_url(url) || url.starts_with('-') || !is_name {
            return Err(Error::Usage(format!(
                "`{url}` at `{reference}` is not a git URL with a branch, a tag or a commit"
            )));
        }
        let (repository, root) = (self.temporary()?, open(into)?);
        let fetch = || {
            run(git(repository.path()).args(["init", "--quiet", "--bare", "--template="]))?;
            run(git(repository.path()).args([
                "fetch",
                "--quiet",
                "--depth=1",
                "--no-tags",
                "--no-recurse-submodules",
                "--",
                url,
                reference,
            ]))?;
            let listing = run(git(repository.path()).args([
                "ls-tree",
                "-r",
                "-z",
                &format!("FETCH_HEAD:{folder}"),
            ]))?;
            copy_objects(repository.path(), &listing, Tree::new(root.dir()))
        };
        fetch().map_err(|error| Error::Package {
            path: url.into(),
            source: PackageError::archive(error),
        })
    }
}

fn copy_objects(repository: &Path, listing: &str, mut tree: Tree<'_>) -> io::Result<()> {
    let mut child = git(repository)
        .args(["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut requests, objects) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let mut objects = BufReader::new(objects);
    for (details, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
        // A submodule is an empty folder, as in a plain clone.
        let [mode, "blob", id] = details.split(' ').collect::<Vec<_>>()[..] else { continue };
        let mut header = String::new();
        writeln!(requests, "{id}").and_then(|()| objects.read_line(&mut header))?;
        let size = header
            .split_whitespace()
            .nth(2)
            .and_then(|size| size.parse().ok())
            .ok_or(io::ErrorKind::InvalidData)?;
        let mut contents = objects.by_ref().take(size);
        match mode {
            "120000" => tree.link(path, &io::read_to_string(contents.by_ref().take(4096))?)?,
            _ => tree.file(path, mode == "100755", &mut contents)?,
        }
        io::copy(&mut contents, &mut io::sink())?;
        objects.read_exact(&mut [0])?;
    }
    drop(requests);
    child.wait().and_then(|_| tree.finish())
}

fn git(repository: &Path) -> Command {
    #[expect(
        clippy::disallowed_methods,
        reason = "the installer fetches for the operator, and runs nothing that it fetches"
    )]
    let mut command = Command::new("git");
    command
        .current_dir(repository)
        .env("GIT_DIR", ".")
        .env_remove("GIT_WORK_TREE")
        .env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
    command.args([
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "gc.auto=0",
        "-c",
        "maintenance.auto=false",
    ]);
    command
}

fn run(command: &mut Command) -> io::Result<String> {
    let output = command
        .output()
        .map_err(|error| io::Error::other(format!("a git source needs git: {error}")))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
