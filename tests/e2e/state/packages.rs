//! A package's files last as long as its runs, and its data goes to no other package.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{list_directory, resume_command, start_paused_command};
use crate::support::{CANARY, MANIFEST, World, assert_has, assert_lacks, eventually};

fn write_data(world: &World, package: &str) {
    world.cli(&["exec", package, "--", "bash", "-c", &format!("echo {CANARY} > ~/data")]).ok();
    assert!(has_data(world, package));
}

fn has_data(world: &World, package: &str) -> bool {
    world.cli(&["exec", package, "--", "ls", "/home"]).ok() == "data\n"
}

/// Rearranges `homes/` as release 0.1.0 kept it: every home directly inside, and no owners.
fn flatten_homes(world: &World) {
    let homes = world.path("home/homes");
    fs::remove_dir_all(homes.join("owners")).unwrap();
    let is_package_data = |path: &PathBuf| path.file_name().unwrap().as_bytes().contains(&b'-');
    for directory in list_directory(&homes).into_iter().filter(is_package_data) {
        for home in list_directory(&directory) {
            fs::rename(&home, homes.join(home.file_name().unwrap())).unwrap();
        }
        fs::remove_dir(directory).unwrap();
    }
}

fn count_retired_versions(world: &World) -> usize {
    list_directory(&world.path("home/plugins/retired")).len()
}

#[test]
fn a_run_keeps_its_version_through_an_update_and_an_uninstall() {
    let world = World::new();
    world.file("package/version", "1").install("../package").ok();
    let child = start_paused_command(&world, "kit", "cat /experts/kit/version");
    for version in ["2", "3"] {
        world.file("package/version", version).cli(&["update", "--yes"]).ok();
    }
    world.cli(&["uninstall", "kit"]).ok();
    assert_eq!(count_retired_versions(&world), 1);
    assert_eq!(resume_command(&world, child).ok(), "1");
    assert_eq!(count_retired_versions(&world), 0);
}

#[test]
fn a_run_that_is_starting_keeps_its_version_and_gets_no_namesakes_data() {
    let world = World::new();
    world.file("package/version", "1").install("../package").ok();
    write_data(&world, "kit");
    let database_lock = File::open(world.path("home/guildhall.lock")).unwrap();
    database_lock.lock().unwrap();
    let script = "cat /experts/kit/version; ls /home; touch /home/planted";
    let child = world.guildhall(&["exec", "kit", "--", "bash", "-c", script]).spawn().unwrap();
    let installed = world.path("home/plugins/marketplaces/local/plugins/kit");
    eventually(|| File::open(&installed).unwrap().try_lock().is_err());
    world.cli(&["uninstall", "kit"]).ok();
    world.file("package/version", "2").install("../package").ok();
    drop(database_lock);
    assert_eq!(child.wait_with_output().unwrap().stdout, b"1data\n");
    assert_eq!(world.cli(&["exec", "kit", "--", "ls", "/home"]).ok(), "");
}

#[test]
fn commands_that_start_during_updates_all_see_one_whole_version() {
    let world = World::new();
    world.file("package/a", "0").file("package/b", "0").install("../package").ok();
    let argv = ["exec", "kit", "--", "cat", "/experts/kit/a", "/experts/kit/b"];
    world.cli(&argv).ok();
    std::thread::scope(|scope| {
        let updates = scope.spawn(|| {
            for version in 1..30 {
                let version = (version % 10).to_string();
                world.file("package/a", &version).file("package/b", &version);
                world.cli(&["update", "--yes"]).ok();
            }
        });
        while !updates.is_finished() {
            let output = world.cli(&argv).ok();
            assert_eq!(output[..1], output[1..]);
        }
    });
}

#[test]
fn data_survives_an_update_and_is_reported_and_not_inherited_after_an_uninstall() {
    let world = World::new();
    world.install("../package").ok();
    write_data(&world, "kit");
    world.file("package/new", "").cli(&["update", "--yes"]).ok();
    assert!(has_data(&world, "kit"));
    let report = world.cli(&["uninstall", "kit"]).ok();
    let directory = report.split("remains in ").nth(1).unwrap().split(". No").next().unwrap();
    assert_has(
        &fs::read_to_string(list_directory(directory.as_ref())[0].join("data")).unwrap(),
        CANARY,
    );

    world.install("../package").ok();
    assert!(!has_data(&world, "kit"));
    assert_lacks(&world.cli(&["uninstall", "kit"]).ok(), "remains");
}

#[test]
fn a_directory_keeps_its_data_when_edited_or_copied_and_not_when_replaced() {
    let world = World::new();
    let manifest = world.read(MANIFEST);
    let recreate_package = || {
        fs::remove_dir_all(world.path("package")).unwrap();
        world.file(MANIFEST, &manifest)
    };
    write_data(&world, "../package");
    assert!(has_data(recreate_package(), "../package"));
    assert!(has_data(world.file("package/edit.py", ""), "../package"));
    assert!(!has_data(world.file(MANIFEST, r#"{"name": "other"}"#), "../package"));
    assert!(has_data(world.file(MANIFEST, &manifest), "../package"));
    assert!(!has_data(recreate_package().file("package/namesake.py", ""), "../package"));
}

#[test]
fn an_archive_with_other_contents_gets_no_data() {
    let world = World::new();
    let write_archive = |text: &str| {
        let mut zip = zip::ZipWriter::new(File::create(world.path("a.zip")).unwrap());
        zip.start_file("notes/SKILL.md", zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
        zip.finish().unwrap();
    };
    write_archive("first");
    write_data(&world, "../a.zip");
    write_archive("second");
    let ran = world.cli(&["exec", "../a.zip", "--", "ls", "/home"]);
    assert_has(&ran.stderr, "is not the package that ran from that path before");
    assert_eq!(ran.ok(), "");
    write_archive("first");
    assert!(has_data(&world, "../a.zip"));
}

#[test]
fn flat_homes_stay_with_their_packages() {
    let world = World::new();
    let packages = ["kit", "../package", "crew"];
    world.install("../package").ok();
    packages.iter().for_each(|package| write_data(&world, package));
    flatten_homes(&world);
    world.file("package/new", "").cli(&["update", "--yes"]).ok();
    assert_eq!(packages.map(|package| has_data(&world, package)), [true; 3]);

    flatten_homes(&world);
    assert_has(&world.cli(&["uninstall", "kit"]).ok(), "remains in");
    // Release 0.1.0 left no record of an uninstall.
    flatten_homes(&world);
    world.install("../package").ok();
    world.file(MANIFEST, r#"{"name": "other", "agentName": "general-purpose"}"#);
    assert_eq!(packages.map(|package| has_data(&world, package)), [false, false, true]);
}
