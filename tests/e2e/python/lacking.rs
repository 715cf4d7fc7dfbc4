//! What the Python runtime lacks fails with advice, and is reported even if the script hides it.

use crate::support::{World, assert_has, assert_lacks, finish};

#[test]
fn a_missing_module_is_reported_even_when_swallowed() {
    let world = World::new();
    world.file("workspace/lib/late.py", "");
    let script = "
import sys, openpyxl, requests, shutil
for name in ('lxml.etree', 'lzma', 'msvcrt', 'late'):
    try: __import__(name)
    except ImportError as error: print(error)
sys.path.append('lib'); import late";
    let ran = world.python(script);
    let reported: Vec<_> = ran.stderr.lines().filter_map(|line| line.split('`').nth(1)).collect();
    assert_eq!(reported, ["the Python module lxml", "the Python module lzma"], "{}", ran.stderr);
    assert_eq!(ran.stderr.lines().count(), 2, "{}", ran.stderr);
    assert!(ran.ok().starts_with("No module named 'lxml'\n"));
    assert_has(&world.python("import numpy").stderr, "a package that `pip list` shows");
}

#[test]
fn sockets_fail_with_the_way_that_works() {
    let ran = World::new().python("import socket; socket.socket()");
    assert_has(&ran.stderr, "the sandbox has no sockets. For HTTP, use urllib.request");
    assert_has(&ran.stderr, "`sockets`");
}

#[test]
fn a_wait_that_nothing_can_end_fails() {
    let ran = World::new().python("import queue; queue.Queue().get()");
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, "RuntimeError: this wait would never end");
}

#[test]
fn pip_installs_only_what_is_already_there() {
    let world = World::new();
    let listed = "# c\nPyYAML>=6  # c\npython_dateutil\npywin32; os_name == 'nt'\n";
    world.file("workspace/requirements.txt", listed);
    let ran = world.bash(
        "pip install -q -U pip 'requests[socks]>=2' && pip3 install -r requirements.txt &&
         python3 -m pip show Jinja2 && pip freeze",
    );
    assert_eq!(ran.stderr, "");
    for part in ["already satisfied: PyYAML>=6", "Name: jinja2", "\nopenpyxl=="] {
        assert_has(&ran.stdout, part);
    }
    let ran = finish(&mut world.exec(&["pip", "install", "requests", "numpy==2"]));
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, "cannot install numpy, or any other package");
    assert_has(&ran.stderr, "`the Python package numpy`");
    assert_lacks(&ran.stderr, "package requests");
}
