//! The cache of packages' bytecode.

use std::fs;

use crate::support::{World, assert_has, assert_lacks, finish};

/// How many entries of the tests' shared cache hold `text`.
fn entries_with(text: &str) -> usize {
    let folder = fs::read_dir(concat!(env!("CARGO_TARGET_TMPDIR"), "/cache/bytecode")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    let entries = paths.filter_map(|path| fs::read(path).ok());
    entries.filter(|bytes| String::from_utf8_lossy(bytes).contains(text)).count()
}

#[test]
fn only_imported_modules_of_the_package_are_kept() {
    let world = World::new();
    let mark = world.path("").display().to_string();
    world
        .file("package/main.py", "import sys; sys.path.append('/workspace'); import used, local")
        .file("package/used.py", format!("print('{mark} used', __file__)"))
        .file("package/unused.py", format!("print('{mark} unused')"))
        .file("workspace/local.py", format!("A = '{mark} local'"));
    for _ in 0..2 {
        let ran = finish(&mut world.exec(&["python3", "/experts/kit/main.py"]));
        assert_eq!(ran.ok(), format!("{mark} used /experts/kit/used.py\n"));
    }
    let kept = ["used", "unused", "local"].map(|name| entries_with(&format!("{mark} {name}")));
    assert_eq!(kept, [1, 0, 0]);
}

#[test]
fn a_changed_module_is_compiled_again_and_errors_name_its_file() {
    let world = World::new();
    for (source, shown) in [("1 / 0", "ZeroDivisionError"), ("1 / /", "SyntaxError")] {
        world.file("package/a.py", source);
        let stderr = finish(&mut world.exec(&["python3", "/experts/kit/a.py"])).stderr;
        assert_has(&stderr, "File \"/experts/kit/a.py\", line 1");
        assert_has(&stderr, shown);
    }
}

#[test]
fn a_module_that_may_not_be_read_is_not_served_from_the_cache() {
    let world = World::new();
    world.file("package/a.py", "print('private')");
    let script = "
from wit_world.imports import system
print(system.python_bytecode('/experts/kit/a.py'))";
    assert_has(&world.python(script).ok(), "private");
    world.policy("[default]\ndeny.read = ['/experts/kit/a.py']");
    assert_lacks(&world.python(script).ok(), "private");
}
