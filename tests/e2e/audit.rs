//! The audit log is written while a call runs, and a call stops if it cannot be.

use std::process::Child;
use std::time::{Duration, Instant};

use crate::support::{Ran, Server, World, assert_has, bash, call, eventually};

const SCRIPT: &str = "cat .env; rm a; touch started; sleep 200";

fn kill_after_first_rows(world: &World, mut child: Child) {
    eventually(|| world.path("workspace/started").exists());
    eventually(|| world.audit("change").len() == 2);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(world.audit("denial").len(), 1);
}

#[test]
fn rows_of_a_command_that_is_still_running_survive_a_kill() {
    let world = World::new();
    world.file("workspace/.env", "").file("workspace/a", "");
    kill_after_first_rows(&world, world.exec(&["bash", "-c", SCRIPT]).spawn().unwrap());

    let world = World::new();
    world.file("workspace/.env", "").file("workspace/a", "");
    let server = Server::start(|_| call("Bash", bash(SCRIPT).1));
    kill_after_first_rows(&world, world.run_command(&server).spawn().unwrap());
}

#[test]
fn a_command_stops_when_its_rows_cannot_be_written() {
    let world = World::new();
    let script = "touch started; until [ -e go ]; do sleep 0.05; done; cat .env; sleep 200";
    let child = world.exec(&["bash", "-c", script]).spawn().unwrap();
    eventually(|| world.path("workspace/started").exists());
    let database = rusqlite::Connection::open(world.path("home/guildhall.db")).unwrap();
    database.busy_timeout(Duration::from_secs(60)).unwrap();
    let trigger =
        "CREATE TRIGGER fail BEFORE INSERT ON audit BEGIN SELECT raise(FAIL, 'no space'); END";
    database.execute_batch(trigger).unwrap();
    world.file("workspace/go", "");
    let start = Instant::now();
    let output = Ran::from(child.wait_with_output().unwrap());
    assert!(output.status != 0 && start.elapsed() < Duration::from_secs(150), "{output:?}");
    assert_has(&output.stderr, "no space");
}
