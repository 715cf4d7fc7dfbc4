//! Time, memory and processes. Each refusal has a twin that is within the limit.

use serde_json::json;

use crate::support::{World, assert_has, eventually};

/// Containment 27.
#[test]
fn the_deadline_ends_a_loop_a_sleep_and_a_child() {
    let world = World::new();
    world.policy("[default]\nlimits = { time = '2s' }");
    assert_eq!(world.bash("sleep 0.1; python3 -c 'print(1)'").ok(), "1\n");
    for script in ["while :; do :; done", "sleep 1000", "python3 -c 'while True: pass'"] {
        let ran = world.bash(script);
        assert_eq!(ran.status, 124, "{script}");
        assert_has(&ran.stderr, "time limit of 2s");
    }
}

/// Containment 27.
#[test]
fn a_stalled_reader_does_not_defeat_the_deadline() {
    let world = World::new();
    world.policy("[default]\nlimits = { time = '1s' }");
    let mut child = world.exec(&["yes"]).spawn().unwrap();
    let _unread = child.stdout.take();
    assert_eq!(child.wait().unwrap().code(), Some(124));
}

#[test]
fn a_tools_timeout_can_only_shorten_the_policys() {
    let world = World::new();
    world.policy("[default]\nlimits = { time = '1s' }");
    let results = world.tools(&[
        ("Bash", json!({"command": "echo begun; sleep 9", "timeout": 500})),
        ("Bash", json!({"command": "sleep 9", "timeout": 60_000})),
    ]);
    assert_has(&results[0], "begun\n[exit status 124]");
    assert_has(&results[0], "time limit of 500ms");
    assert_has(&results[1], "time limit of 1s");
}

/// Containment 28.
#[test]
fn memory_is_limited_for_the_whole_tree() {
    let world = World::new();
    world.policy("[default]\nlimits = { memory = '256MiB' }");
    let hold = "import subprocess, sys; a = bytearray(150 << 20)";
    world.python(hold).ok();
    world.bash(&format!("python3 -c '{hold}' && python3 -c '{hold}'")).ok();
    for ran in [
        world.python("bytearray(300 << 20)"),
        world.python(&format!(
            "{hold}; subprocess.run([sys.executable, '-c', '{hold}'], check=True)"
        )),
        world.bash("a=x; while :; do a=$a$a; done"),
    ] {
        assert_ne!(ran.status, 0);
        assert_has(&ran.stderr, "ran out of its 256MiB of memory");
    }
}

#[test]
fn what_the_host_holds_for_a_guest_is_limited_too() {
    let world = World::new();
    world.policy("[default]\nlimits = { memory = '64MiB' }");
    for number in 0..1000 {
        world.file(&format!("workspace/{number:0200}"), "");
    }
    world.python("import os\nfor _ in range(400): os.listdir()").ok();
    let hoard =
        "import os\nopen_ones = [(it, next(it)) for it in (os.scandir() for _ in range(400))]";
    assert_has(&world.python(hoard).stderr, "ran out of its 64MiB");

    let flood = "import os\nfor n in range(3000):\n  try: os.symlink('a', f'{n:04000}')\n  except OSError: pass\nopen('.env')";
    world.python(flood);
    assert_eq!(world.audit("omitted").len(), 1);
    assert_eq!(world.audit("denial").last().unwrap()["action"]["read"], "/workspace/.env");
    assert_has(&world.python("import os; os.makedirs('a/' * 200)").stderr, "File name too long");
}

/// Containment 31.
#[test]
fn recursive_spawning_meets_a_shared_budget() {
    let world = World::new();
    world.file("workspace/down", "[ $1 = 0 ] && echo bottom || ./down $(($1 - 1))");
    // Deeper than the pool, so the rest allocate on demand and none waits for a slot.
    let results = world.tools(&[
        ("Bash", json!({"command": "./down 45"})),
        ("Bash", json!({"command": "./down 99"})),
    ]);
    assert_eq!(results[0], "bottom");
    assert_has(&results[1], "more than 64 processes at once");
}

/// Containment 32.
#[test]
fn nothing_outlives_its_command() {
    let world = World::new();
    // Python would wait for its child if it ended in the usual way.
    let late = "import os, subprocess; subprocess.Popen('sleep 0.3; echo > late', shell=True); os._exit(0)";
    let results = world.tools(&[
        ("Bash", json!({"command": format!("python3 -c \"{late}\"")})),
        ("Bash", json!({"command": "sleep 0.6; ls"})),
    ]);
    assert_eq!(results, ["[no output]", "[no output]"]);
}

/// Containment 32.
#[test]
fn an_interrupt_stops_a_run_and_keeps_its_record() {
    let world = World::new();
    let server = crate::support::Server::start(|_| {
        crate::support::call("Bash", json!({"command": "echo > begun; sleep 1000"}))
    });
    let child = world.run_command(&server).spawn().unwrap();
    eventually(|| world.path("workspace/begun").exists());
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::INT,
    )
    .unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        "error: the run was interrupted. `guildhall resume 1` goes on",
    );
    assert_eq!(world.audit("change")[0]["path"], "/workspace/begun");
}

#[test]
fn each_file_that_an_interrupted_script_made_is_in_the_log() {
    let server = crate::support::Server::start(|_| {
        crate::support::call("Bash", json!({"command": "while :; do echo > $((n++)); done"}))
    });
    for _ in 0..10 {
        let world = World::new();
        let mut child = world.run_command(&server).spawn().unwrap();
        eventually(|| world.path("workspace/9").exists());
        let id = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process(id, rustix::process::Signal::INT).unwrap();
        child.wait().unwrap();
        assert_eq!(world.audit("change").len(), world.tree("workspace").len());
    }
}
