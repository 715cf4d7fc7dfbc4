//! A damaged database is not written.

use std::fs;
use std::thread;
use std::time::Instant;

use super::{list_directory, resume_command, start_paused_command};
use crate::support::{World, assert_has};

const DATABASE: &str = "home/guildhall.db";
const PAGE_BYTES: usize = 4096;

/// Returns a world with a run of many rows, and its database's contents.
fn create_used_world() -> (World, Vec<u8>) {
    let world = World::new();
    world.bash("for i in $(seq 300); do echo $i > f$i; done").ok();
    let contents = fs::read(world.path(DATABASE)).unwrap();
    (world, contents)
}

/// Overwrites several pages, because one may be superseded by a copy in the write-ahead log.
fn damage_middle(contents: &[u8]) -> Vec<u8> {
    let mut damaged = contents.to_vec();
    let offset = contents.len() - 16 * PAGE_BYTES;
    damaged[offset..offset + 8 * PAGE_BYTES].fill(0xab);
    damaged
}

#[test]
fn each_kind_of_damage_is_refused_and_left_unchanged() {
    let (world, intact) = create_used_world();
    let lengths = [0, 1, PAGE_BYTES, intact.len() / 2, intact.len() - 1];
    let truncated = lengths.map(|length| intact[..length].to_vec());
    for damaged in truncated.into_iter().chain([damage_middle(&intact)]) {
        world.file(DATABASE, &damaged);
        for arguments in [&["exec", "../package", "--", "touch", "new"][..], &["runs"], &["prune"]]
        {
            assert_has(&world.cli(arguments).stderr, "guildhall.db is damaged");
        }
        assert!(fs::read(world.path(DATABASE)).unwrap() == damaged);
        assert!(!world.path("workspace/new").exists());
    }
    world.file(DATABASE, intact).bash("true").ok();
    assert_eq!(world.json(&["runs"]).as_array().unwrap().len(), 2);
}

#[test]
fn damage_during_a_run_stops_its_writes() {
    let (world, intact) = create_used_world();
    let child = start_paused_command(&world, "../package", "true");
    let damaged = damage_middle(&intact);
    world.file(DATABASE, &damaged);
    assert_has(&resume_command(&world, child).stderr, "guildhall.db is damaged");
    assert!(fs::read(world.path(DATABASE)).unwrap() == damaged);
}

#[test]
fn the_log_of_a_killed_run_is_not_applied_to_a_damaged_or_a_new_database() {
    let (world, intact) = create_used_world();
    let mut child = start_paused_command(&world, "../package", "true");
    child.kill().and_then(|()| child.wait()).unwrap();
    let damaged = damage_middle(&intact);
    let log = fs::read(world.path("home/guildhall.db-wal")).unwrap();
    assert_has(&world.file(DATABASE, &damaged).bash("true").stderr, "guildhall.db is damaged");
    assert!(fs::read(world.path(DATABASE)).unwrap() == damaged);

    fs::remove_file(world.path(DATABASE)).unwrap();
    world.bash("true").ok();
    assert_eq!(world.json(&["runs"]).as_array().unwrap().len(), 1);
    let paths = list_directory(&world.path("home"));
    assert!(paths.iter().any(|path| fs::read(path).is_ok_and(|contents| contents == log)));
}

#[test]
fn a_kill_during_creation_leaves_a_usable_home() {
    const KILL_COUNT: u32 = 30;
    let world = World::new();
    world.bash("true").ok();
    fs::remove_dir_all(world.path("home")).unwrap();
    let start_time = Instant::now();
    world.bash("true").ok();
    let duration = start_time.elapsed();
    for step in 0..KILL_COUNT {
        fs::remove_dir_all(world.path("home")).unwrap();
        let mut child = world.exec(&["true"]).spawn().unwrap();
        thread::sleep(duration * step / KILL_COUNT);
        child.kill().and_then(|()| child.wait()).unwrap();
        world.bash("true").ok();
    }
}
