//! What the runtime adds to CPython for WASI. The suites pass on a native CPython too.

use crate::support::{World, assert_has, finish, piped};

/// Runs a suite with pytest's default options. Nothing that pytest does may be a denial.
fn passes(suite: &str) {
    let world = World::new();
    world.file("workspace/test_it.py", suite);
    let ran = finish(&mut world.exec(&["pytest"]));
    assert!(ran.status == 0 && !ran.stderr.contains("denied"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn files() {
    passes(include_str!("test_files.py"));
}

#[test]
fn processes() {
    passes(include_str!("test_processes.py"));
}

#[test]
fn system() {
    passes(include_str!("test_system.py"));
}

#[test]
fn threads() {
    passes(include_str!("test_threads.py"));
}

#[test]
fn pytest_shows_a_failure_with_its_output() {
    let world = World::new();
    world.file("workspace/test_a.py", "def test_a():\n    print('said')\n    assert [1] == [2]");
    let ran = finish(&mut world.exec(&["python", "-m", "pytest"]));
    assert_eq!((ran.status, ran.stderr.as_str()), (1, ""));
    assert_has(&ran.stdout, "At index 0 diff: 1 != 2");
    assert_has(&ran.stdout, "-\nsaid\n");
}

#[test]
fn a_program_ends_after_its_threads_but_not_its_daemons() {
    let script = "
import atexit, threading, time
atexit.register(print, 'handler')
threading.Thread(target=threading.Event().wait, daemon=True).start()
threading.Thread(target=lambda: (time.sleep(0.05), print('thread'))).start()
threading.Thread(target=lambda: 1 / 0, name='bad').start()
print('main')";
    let ran = World::new().python(script);
    assert_has(&ran.stderr, "Exception in thread bad:");
    assert_eq!(ran.ok(), "main\nthread\nhandler\n");
}

#[test]
fn local_time_is_the_hosts() {
    let script = "import datetime; print(datetime.datetime.fromtimestamp(0))";
    let world = World::new();
    let ran = finish(world.exec(&["python3", "-c", script]).env("TZ", "Asia/Shanghai"));
    assert_eq!(ran.ok(), "1970-01-01 08:00:00\n");
}

#[test]
fn a_packages_database_can_be_read() {
    let world = World::new();
    world
        .python("import sqlite3; sqlite3.connect('db').execute('create table t as select 7')")
        .ok();
    std::fs::rename(world.path("workspace/db"), world.path("package/db")).unwrap();
    let open = "import sqlite3; db = sqlite3.connect('/experts/kit/db')";
    assert_eq!(
        world.python(&format!("{open}; print(*db.execute('select * from t'))")).ok(),
        "(7,)\n"
    );
}

#[test]
fn fifty_megabytes_of_any_kind_pass_unchanged() {
    let world = World::new();
    let text = "行 line\r\n".repeat(5_000_000).into_bytes();
    let gbk = b"\xd6\xd0\xce\xc4 gbk\n".repeat(100_000);
    let binary: Vec<u8> = (0..50_000_000_u32).map(|n| (n ^ (n >> 11)) as u8).collect();
    let as_text = "
import sys
open('a', 'w', newline='', errors='surrogateescape').write(sys.stdin.read())
sys.stdout.write(open('a', newline='', errors='surrogateescape').read())";
    let as_bytes = "
import pathlib, subprocess, sys
pathlib.Path('a').write_bytes(sys.stdin.buffer.read())
copy = 'import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)'
sys.stdout.buffer.write(subprocess.check_output(['python3', '-c', copy], stdin=open('a')))";
    for (script, input) in [(as_text, text), (as_text, gbk), (as_bytes, binary)] {
        assert!(piped(&mut world.exec(&["python3", "-c", script]), &input) == input);
        assert!(std::fs::read(world.path("workspace/a")).unwrap() == input);
    }
}
