//! `review` beside the static mode of cisco-ai-skill-scanner, each as a whole process, on one folder
//! of packages. `CORPUS` names the folder, and `SKILL_SCANNER` the peer's program.

#![expect(clippy::disallowed_methods, reason = "it times two programs")]

use std::env;
use std::error::Error;
use std::process::{Command, Stdio};
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    let (Some(corpus), Some(peer)) = (env::var_os("CORPUS"), env::var_os("SKILL_SCANNER")) else {
        return Err("set CORPUS and SKILL_SCANNER".into());
    };
    let mut own = Command::new(env!("CARGO_BIN_EXE_guildhall"));
    own.args(["review", "--json"]);
    let mut peer = Command::new(peer);
    // It would otherwise fetch a price list.
    peer.env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    peer.args(["scan-all", "--recursive", "--lenient", "--format", "json"]);

    let mut seconds = Vec::new();
    for (name, mut command) in [("guildhall review", own), ("skill-scanner", peer)] {
        let start = Instant::now();
        let status = command.arg(&corpus).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        if !status.success() {
            return Err(format!("{name}: {status}").into());
        }
        seconds.push(start.elapsed().as_secs_f64());
        println!("{name}: {:.1?}", start.elapsed());
    }
    println!("{:.1} times faster", seconds[1] / seconds[0]);
    Ok(())
}
