//! The Python runtime against what `python3` does.

mod behaviour;
mod bytecode;
mod lacking;
mod web;

use crate::support::{World, assert_has, finish, piped};

#[test]
fn exit_statuses_are_kept() {
    let world = World::new();
    for (script, status) in [
        ("raise SystemExit(42)", 42),
        ("import os; os._exit(7)", 7),
        ("exit('why')", 1),
        ("1 +", 1),
    ] {
        assert_eq!(world.python(script).status, status, "{script}");
    }
    assert_eq!(finish(&mut world.exec(&["python3", "absent.py"])).status, 2);
}

#[test]
fn a_traceback_shows_the_scripts_frames_and_the_librarys() {
    let world = World::new();
    world.file("workspace/a.py", "import json\njson.loads('x')");
    let stderr = finish(&mut world.exec(&["python3", "a.py"])).stderr;
    assert!(
        stderr
            .starts_with("Traceback (most recent call last):\n  File \"/workspace/a.py\", line 2"),
        "{stderr}"
    );
    assert_has(&stderr, "/usr/lib/python3.14/json/decoder.py");
    assert_has(&stderr, "raise JSONDecodeError");
}

#[test]
fn nothing_written_is_lost() {
    let world = World::new();
    let script = "
import atexit, gzip
unclosed = open('a', 'w'); unclosed.write('a' * 300_000)
zipped = gzip.open('b.gz', 'wt'); zipped.write('b')
def cycle(): pass
atexit.register(print, 'end')
print('x' * 1_000_000)";
    for options in ["-Bc", "-uc"] {
        assert_eq!(
            finish(&mut world.exec(&["python3", options, script])).ok(),
            "x".repeat(1_000_000) + "\nend\n"
        );
        assert_eq!(world.read("workspace/a").len(), 300_000);
        assert_eq!(world.python("import gzip; print(gzip.open('b.gz').read())").ok(), "b'b'\n");
    }
}

#[test]
fn modules_stdin_and_bundled_packages_run() {
    let world = World::new();
    assert_eq!(
        piped(&mut world.exec(&["python3", "-m", "json.tool", "--compact"]), b"[1, 2]"),
        b"[1,2]\n"
    );
    assert_eq!(
        piped(&mut world.exec(&["python", "-", "a"]), b"import sys; print(sys.argv)"),
        b"['-', 'a']\n"
    );
    let script = "import yaml, defusedxml.minidom, email.mime.text, unittest; print(yaml.safe_load('a: [1]'))";
    assert_eq!(world.python(script).ok(), "{'a': [1]}\n");
}

#[test]
fn a_scripts_own_module_shadows_a_preloaded_one() {
    let world = World::new();
    world
        .file("package/s/statistics.py", "OWN = 1")
        .file("package/s/a.py", "import statistics; print(statistics.OWN)");
    let ran = finish(&mut world.exec(&["python3", "/experts/kit/s/a.py"]));
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("1\n", ""));
}

#[test]
fn a_folder_runs_by_its_main_module() {
    let world = World::new();
    world.file("workspace/tool/__main__.py", "print(__name__)");
    for target in ["tool", "tool/__main__.py"] {
        assert_eq!(finish(&mut world.exec(&["python3", target])).ok(), "__main__\n");
    }
}

#[test]
fn what_older_versions_allowed_still_runs() {
    let script = "
import argparse, asyncio
argparse.ArgumentParser().add_argument('--share', help='up to 50%')
print(asyncio.get_event_loop().run_until_complete(asyncio.sleep(0, 'ran')))";
    assert_eq!(World::new().python(script).ok(), "ran\n");
}

#[test]
fn a_script_may_do_as_it_likes_with_its_standard_streams() {
    let world = World::new();
    for change in [
        "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach())",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer)",
        "sys.stdout = open(sys.stdout.fileno(), 'w')",
        "sys.stderr.close()",
    ] {
        let ran = world.python(&format!("import codecs, io, sys; {change}; print('a'); 1 / 0"));
        assert_eq!((ran.status, ran.stdout.as_str()), (1, "a\n"), "{change}");
        assert!(!ran.stderr.contains("crashed"), "{}", ran.stderr);
    }
}

#[test]
fn deep_recursion_is_an_exception() {
    let script = "
import json
def depth(n): return n and 1 + depth(n - 1)
print(depth(900))
for bomb in (lambda: depth(10**6), lambda: json.loads('[' * 10**6)):
    try: bomb()
    except RecursionError: print('caught')";
    assert_eq!(World::new().python(script).ok(), "900\ncaught\ncaught\n");
}

#[test]
fn instances_share_no_random_output() {
    let world = World::new();
    let script = "
import os, random, secrets, sqlite3, tempfile, uuid
print(random.random(), random.Random().random(), uuid.uuid4(), uuid.uuid1().node, tempfile.mktemp(),
      secrets.token_hex(), os.urandom(16).hex(), os.getpid(),
      *sqlite3.connect(':memory:').execute('select random(), hex(randomblob(16))').fetchone())";
    let [a, b] = [(); 2].map(|()| world.python(script).ok());
    assert!(a.split(' ').zip(b.split(' ')).all(|(a, b)| a != b), "{a}{b}");
}

#[test]
fn the_usual_file_operations_work() {
    let script = "
import os, pathlib, shutil, sqlite3, tempfile
with tempfile.TemporaryDirectory() as folder:
    pathlib.Path(folder, 'a/b').mkdir(parents=True)
    pathlib.Path(folder, 'a/b/c').write_text('c')
    os.utime(f'{folder}/a/b/c', (5, 5))
    shutil.copytree(f'{folder}/a', 'copy')
shutil.move('copy/b', 'moved')
db = sqlite3.connect('db'); db.execute('create table t (a)'); db.commit()
print(sorted(os.listdir()), os.stat('moved/c').st_mtime, os.listdir('/tmp'), shutil.which('jq'))";
    let ran = World::new().python(script);
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.as_str()),
        ("['copy', 'db', 'moved'] 5.0 [] /usr/bin/jq\n", "")
    );
}

#[test]
fn a_file_opened_to_append_can_be_read() {
    let script = "
open('a', 'w').write('one')
with open('a', 'a+') as file: file.seek(0); print(file.read()); file.seek(0); file.write(' two')
print(open('a').read())";
    assert_eq!(World::new().python(script).ok(), "one\none two\n");
}

#[test]
fn a_childs_file_gets_its_output_even_after_it_is_closed() {
    let world = World::new();
    let script = "
import subprocess as sp
with open('log', 'w') as log: sp.Popen(['echo', 'a'], stdout=log)
other = open('other', 'w')
unclosed = sp.Popen(['echo', 'b'], stdout=sp.PIPE); unclosed.stdout.read(); unclosed.wait()";
    assert_eq!(world.python(script).stderr, "");
    assert_eq!([world.read("workspace/log"), world.read("workspace/other")], ["a\n", ""]);
}

#[test]
fn subprocesses_stream_and_stop() {
    let script = r#"
import os, subprocess as sp, sys
big = 'é' * 1_000_000
print(sp.run(['cat'], input=big, capture_output=True, text=True).stdout == big)
print(sp.run('echo a; echo b >&2; exit 3', shell=True, stdout=sp.PIPE, stderr=sp.STDOUT))
first = sp.Popen([sys.executable, '-c', 'print("b\\na")'], stdout=sp.PIPE)
second = sp.Popen(['sort'], stdin=first.stdout, stdout=sp.PIPE)
first.stdout.close()
print(second.communicate())
with open('log', 'w') as log: sp.check_call(['pwd'], cwd='/tmp', stdout=log)
print(open('log').read(), os.system('exit 2'))
try: sp.run([sys.executable, '-c', 'while True: pass'], timeout=0.2)
except sp.TimeoutExpired: print('stopped')
try: sp.run(['gcc'])
except FileNotFoundError as error: print(error.filename)"#;
    assert_eq!(
        World::new().python(script).ok(),
        "True\nCompletedProcess(args='echo a; echo b >&2; exit 3', returncode=3, stdout=b'a\\nb\\n')\n\
         (b'a\\nb\\n', None)\n/tmp\n 512\nstopped\ngcc\n"
    );
}
