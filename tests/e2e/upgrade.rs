//! A home directory that an earlier release wrote opens whole.
//!
//! `tests/fixtures/home-format-2.tar.gz` was written by 3591a0a. It has an installed package, and:
//!
//! 1. an `exec` under `--policy team.toml` that edits a file, renames a directory and is denied `.env`;
//! 2. a finished run that writes `report.md`;
//! 3. a run that was killed in a command, which had written `c.txt`;
//! 4. an `exec` that removes `d.txt`, and
//! 5. its undo.

use std::fs::File;
use std::time::SystemTime;

use crate::support::{Server, World, assert_has, say};

const ARCHIVE: &[u8] = include_bytes!("../fixtures/home-format-2.tar.gz");
const RECORDED_ROOT: &str = "/tmp/fixture-root/";

/// Unpacks the fixture, and rewrites the paths and the model's URL that its database holds.
fn unpack_fixture(model_url: &str) -> World {
    let world = World::new();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(ARCHIVE));
    archive.unpack(world.path("")).unwrap();
    let root = world.path("");
    let paths = [RECORDED_ROOT, root.to_str().unwrap()];
    let database = rusqlite::Connection::open(world.path("home/guildhall.db")).unwrap();
    for sql in [
        "UPDATE runs SET source = replace(source, ?1, ?2), workspace = replace(workspace, ?1, ?2),
                         policy = replace(policy, ?1, ?2)",
        "UPDATE changes SET root = CAST(replace(CAST(root AS TEXT), ?1, ?2) AS BLOB)",
    ] {
        database.execute(sql, paths).unwrap();
    }
    let sql = "UPDATE runs SET settings = json_set(settings, '$.base_url', ?) WHERE kind = 'run'";
    database.execute(sql, [model_url]).unwrap();
    // Unpacking has changed every file, and the killed run's last write must not precede that.
    File::open(world.path("home/live/3")).unwrap().set_modified(SystemTime::now()).unwrap();
    world
}

#[test]
fn its_runs_are_shown_audited_and_undone() {
    let world = unpack_fixture("http://127.0.0.1:1/");
    assert_has(&world.cli(&["list"]).ok(), "kit");
    assert_has(&world.cli(&["show", "2"]).ok(), "The report is written.");
    assert_has(&world.cli(&["audit", "1"]).ok(), "may not read /workspace/.env");
    assert_has(&world.cli(&["changes", "1"]).ok(), "-two\n+2\n");
    assert_has(&world.cli(&["changes", "3"]).ok(), "-c\n+draft\n");
    for run in ["5", "4", "3", "2", "1"] {
        world.cli(&["undo", run]).ok();
    }
    let paths: Vec<_> = world.tree("workspace").into_keys().collect();
    assert_eq!(paths, [".env", "a.txt", "c.txt", "d.txt", "old", "old/b.txt", "team.toml"]);
    assert_eq!(
        [world.read("workspace/a.txt"), world.read("workspace/c.txt")],
        ["one\ntwo\n", "c\n"]
    );
}

#[test]
fn its_killed_run_is_resumed_and_its_policy_file_is_protected() {
    let server = Server::start(|_| say("The draft is revised."));
    let world = unpack_fixture(&server.url);
    assert_has(&world.cli(&["resume", "3"]).ok(), "The draft is revised.");
    world.cli(&["undo", "3"]).ok();
    assert_eq!(world.read("workspace/c.txt"), "c\n");
    assert_has(&world.bash("echo >> team.toml").stderr, "it has been used as a policy");
}
