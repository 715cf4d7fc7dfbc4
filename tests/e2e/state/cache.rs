//! A damaged cache repairs itself.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use guildhall_app::{Allocation, Environment, Host};

use super::list_directory;
use crate::support::{Inside, Ran, World, assert_has, finish, probe};

fn run_with_own_cache(world: &World, argv: &[&str]) -> Ran {
    finish(world.exec(argv).env("GUILDHALL_CACHE", world.path("cache")))
}

fn find_entry(world: &World, predicate: impl Fn(&Path) -> bool) -> PathBuf {
    list_directory(&world.path("cache")).into_iter().find(|path| predicate(path)).unwrap()
}

fn find_code(world: &World) -> PathBuf {
    find_entry(world, |path| path.extension().is_some_and(|extension| extension == "cwasm"))
}

fn find_system_directory(world: &World) -> PathBuf {
    find_entry(world, |path| path.is_dir() && !path.ends_with("bytecode"))
}

/// Overwrites part of a file in place, and restores its modification time.
fn overwrite_bytes(path: &Path, offset: u64, bytes: &[u8]) {
    let file = File::options().write(true).open(path).unwrap();
    let modified_time = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(bytes, offset).unwrap();
    file.set_modified(modified_time).unwrap();
}

/// Creates a world whose own cache has a copy of the compiled Python, which saves compiling it.
fn create_python_world() -> World {
    let world = World::new();
    world.python("pass").ok();
    fs::create_dir(world.path("cache")).unwrap();
    for path in list_directory(concat!(env!("CARGO_TARGET_TMPDIR"), "/cache").as_ref()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.starts_with(guildhall::GUESTS.runtimes.python.digest) {
            fs::copy(&path, world.path("cache").join(name)).unwrap();
        }
    }
    world
}

#[test]
fn altered_code_is_compiled_again_and_intact_code_is_not() {
    let world = World::new();
    world.file("package/bin/probe.wasm", probe());
    run_with_own_cache(&world, &["probe"]).ok();
    let path = find_code(&world);
    let code = fs::read(&path).unwrap();
    let middle = code.len() / 2;
    for (offset, bytes) in [(middle, vec![code[middle] ^ 1]), (4096, vec![0; middle])] {
        overwrite_bytes(&path, offset as u64, &bytes);
        run_with_own_cache(&world, &["probe"]).ok();
        assert!(fs::read(&path).unwrap() == code);
    }

    // Rewriting a byte with its own value changes only the stamp.
    let inode = path.metadata().unwrap().ino();
    overwrite_bytes(&path, 0, &code[..1]);
    run_with_own_cache(&world, &["probe"]).ok();
    assert_eq!(path.metadata().unwrap().ino(), inode);
}

#[test]
fn a_warm_host_does_not_run_code_that_changed_after_it_was_loaded() {
    let mut inside = Inside::new();
    let environment = Environment { cache: inside.world.path("cache"), ..inside.environment() };
    let observer = Arc::new(|_: guildhall_app::Progress<'_>| {});
    inside.host = Host::new(environment, &guildhall::GUESTS, Allocation::Pooled, observer).unwrap();
    let expected = inside.exec(&["probe"], "list /workspace").0;
    assert_eq!(expected.len(), 1);
    let path = find_code(&inside.world);
    overwrite_bytes(&path, 4096, &vec![0; path.metadata().unwrap().len() as usize / 2]);
    assert_eq!(inside.exec(&["probe"], "list /workspace").0, expected);
}

#[test]
fn missing_altered_and_added_commands_are_repaired() {
    let world = create_python_world();
    let run_python = || run_with_own_cache(&world, &["python3", "-c", "import decimal"]).ok();
    run_python();
    let system = find_system_directory(&world);
    fs::remove_file(system.join("bin/python3")).unwrap();
    run_python();
    overwrite_bytes(&system.join("bin/python3"), 0, b"XX");
    fs::write(system.join("bin/added"), "").unwrap();
    fs::remove_dir_all(system.join("lib")).unwrap();
    run_python();
    assert!(!system.join("bin/added").exists());
}

#[test]
fn a_missing_or_altered_library_is_repaired_before_it_is_imported() {
    let world = create_python_world();
    let script = "import yaml; print(yaml.safe_load('a: 1'))";
    let run_python = || run_with_own_cache(&world, &["python3", "-c", script]).ok();
    let expected = run_python();
    let library = find_system_directory(&world).join("lib/python3.14/site-packages/yaml");
    let paths = list_directory(&library).into_iter();
    let paths =
        paths.flat_map(|path| if path.is_dir() { list_directory(&path) } else { vec![path] });
    let paths: Vec<_> = paths.collect();
    paths.iter().for_each(|path| overwrite_bytes(path, 20, b"\0\0 damaged"));
    assert_eq!(run_python(), expected);
    paths.iter().for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(run_python(), expected);
    fs::remove_dir_all(&library).unwrap();
    assert_eq!(run_python(), expected);
}

#[test]
fn damaged_bytecode_is_compiled_again() {
    let world = create_python_world();
    world.file("package/main.py", "print('original')");
    let run_script = || run_with_own_cache(&world, &["python3", "/experts/kit/main.py"]).ok();
    run_script();
    let path = list_directory(&world.path("cache/bytecode")).remove(0);
    let bytecode = fs::read(&path).unwrap();
    let offset = bytecode.windows(8).position(|window| window == b"original").unwrap();
    overwrite_bytes(&path, offset as u64, b"tampered");
    assert_eq!(run_script(), "original\n");
    fs::write(&path, &bytecode[..offset]).unwrap();
    assert_eq!(run_script(), "original\n");
}

#[test]
fn an_unwritable_cache_is_named_in_the_error() {
    let world = World::new();
    let assert_cache_error = || {
        let ran = run_with_own_cache(&world, &["true"]);
        assert_eq!(ran.status, 125);
        assert_has(&ran.stderr, &format!("cache directory {}", world.path("cache").display()));
        assert_has(&ran.stderr, "GUILDHALL_CACHE");
    };
    world.file("cache", "");
    assert_cache_error();

    // Modes do not restrict root, so the lock file is made impossible to open instead.
    fs::remove_file(world.path("cache")).unwrap();
    let digest = guildhall::GUESTS.runtimes.system.digest;
    fs::create_dir_all(world.path(&format!("cache/system-{digest}.lock"))).unwrap();
    assert_cache_error();
}
