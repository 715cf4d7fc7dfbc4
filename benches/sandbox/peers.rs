//! Running the peers, which are programs of the host.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::Result;
use crate::stage::Stage;
use crate::table::Call;

/// A file in the folder where `benches/run` installs peers, if it is there.
pub(crate) fn installed(path: &str) -> Option<PathBuf> {
    Some(PathBuf::from(env::var_os("GUILDHALL_PEERS")?).join(path)).filter(|path| path.exists())
}

/// What a program of the host calls itself, if there is one.
pub(crate) fn version(stage: &Stage, program: &str) -> Option<String> {
    let output = stage.native(program).arg("--version").output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).lines().next()?.into())
}

pub(crate) fn process(mut command: Command, input: &str) -> Call<'_> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Box::new(move || {
        let mut child = command.spawn()?;
        child.stdin.take().ok_or("no standard input")?.write_all(input.as_bytes())?;
        let output = child.wait_with_output()?;
        Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
    })
}

/// A warm process, which answers each line with a line.
pub(crate) fn dialogue(mut command: Command, line: &'static str) -> Result<Call<'static>> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut lines, answers) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
    let mut answers = BufReader::new(answers).lines();
    Ok(Box::new(move || {
        lines.write_all(format!("{line}\n").as_bytes())?;
        Ok(answers.next().ok_or("the peer has stopped")??)
    }))
}

/// Runs a program that prepares something.
pub(crate) fn prepare(command: &mut Command) -> Result<()> {
    let status = command.status()?;
    if status.success() { Ok(()) } else { Err(format!("{command:?}: {status}").into()) }
}
