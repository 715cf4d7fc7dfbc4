//! Guildhall's own state: its home directory, database and cache.

mod cache;
mod database;
mod packages;
mod signals;

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Child;

use crate::support::{Ran, World, eventually, finish};

fn list_directory(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Starts `exec` on `package`, and returns once it waits for [`resume_command`] to run `script`.
fn start_paused_command(world: &World, package: &str, script: &str) -> Child {
    let script = format!("touch paused; until [ -e resumed ]; do sleep 0.01; done; {script}");
    let child = world.guildhall(&["exec", package, "--", "bash", "-c", &script]).spawn().unwrap();
    eventually(|| world.path("workspace/paused").exists());
    child
}

fn resume_command(world: &World, child: Child) -> Ran {
    world.file("workspace/resumed", "");
    child.wait_with_output().unwrap().into()
}

#[test]
fn own_files_are_private_in_directories_that_the_user_created() {
    let world = World::new();
    for name in ["home", "cache"] {
        world.file(&format!("{name}/notes.txt"), "the user's own");
        set_mode(&world.path(name), 0o755);
        set_mode(&world.path(name).join("notes.txt"), 0o644);
    }
    let list_entries = || ["home", "cache"].map(|name| list_directory(&world.path(name))).concat();
    let assert_private = || {
        let mut exposed_paths = list_entries();
        exposed_paths.retain(|path| path.metadata().unwrap().mode() & 0o077 != 0);
        assert_eq!(exposed_paths, [world.path("home/notes.txt"), world.path("cache/notes.txt")]);
    };
    let use_cache =
        || finish(world.on_package("prompt", &[]).env("GUILDHALL_CACHE", world.path("cache"))).ok();
    use_cache();
    world.file("market/other/SKILL.md", "").cli(&["marketplace", "add", "../market"]).ok();
    world.install("../package").ok();
    let child = start_paused_command(&world, "kit", "true");
    assert!(world.path("home/guildhall.db-wal").exists());
    assert_private();

    // As an earlier release left them.
    list_entries().iter().for_each(|path| set_mode(path, 0o755));
    use_cache();
    assert_private();
    assert_eq!(world.path("home").metadata().unwrap().mode() & 0o777, 0o755);
    resume_command(&world, child).ok();
}
