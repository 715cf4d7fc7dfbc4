//! Disk, files, handles, output, mail and the compiler. Each refusal has a twin within the limit.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Inside, Server, World, assert_has, call, calls, finish, say};
use crate::team::{lead, report};

/// A command component whose core module has these fields, and this as the start of `run`.
fn component(fields: &str, run: &str) -> Vec<u8> {
    wat::parse_str(format!(
        r#"(component
          (core module $m {fields} (func (export "run") (result i32) {run} i32.const 0))
          (core instance $i (instantiate $m))
          (func $run (result (result)) (canon lift (core func $i "run")))
          (instance $cli (export "run" (func $run)))
          (export "wasi:cli/run@0.2.0" (instance $cli)))"#
    ))
    .unwrap()
}

/// Containment 29.
#[test]
fn the_disk_quota_counts_holes_and_is_given_back() {
    let world = World::new();
    world.policy("[default]\nlimits.disk = '1MiB'");
    world
        .python(
            "import os\nfor _ in range(5): open('a', 'wb').write(bytes(900_000)); os.remove('a')",
        )
        .ok();
    for flood in [
        "open('a', 'wb').write(bytes(2 << 20))",
        "open('a', 'wb').truncate(1 << 40)",
        "f = open('a', 'wb', 0); f.seek(1 << 40); f.write(b'x')",
        "for place in '/tmp', '/home', '/mission': open(place + '/a', 'ab').write(bytes(400_000))",
        "import os\nheld = []\nfor _ in range(3): held += [open('b', 'wb')]; held[-1].write(bytes(400_000)); os.remove('b')",
    ] {
        let ran = world.python(flood);
        assert_eq!(ran.status, 1, "{flood}");
        assert_has(&ran.stderr, "`limits.disk` in the policy is 1MiB");
        assert!(fs::metadata(world.path("workspace/a")).unwrap().len() <= 1 << 20);
    }
    let write = |size| ("Write", json!({"file_path": "c", "content": "x".repeat(size)}));
    let results =
        world.policy("[default]\nlimits.disk = '1KiB'").tools(&[write(1024), write(1025)]);
    assert_has(&results[0], "Wrote 1024 bytes");
    assert_has(&results[1], "`limits.disk`");
}

/// Containment 29 and 31.
#[test]
fn the_count_of_files_is_shared_with_sub_agents() {
    let world = World::new();
    world.policy("[default]\nlimits.files = 3");
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("general-purpose", 1) => calls([
            ("Bash", json!({"command": "mkdir d; touch d/a"})),
            ("Agent", json!({"prompt": "Go."})),
        ]),
        (_, 1) => call("Bash", json!({"command": "touch b; touch c"})),
        _ => say(asked.results().last().unwrap()),
    });
    assert_has(&world.run(&server).ok(), "`limits.files` in the policy is 3");
    assert_eq!(world.tree("workspace").into_keys().collect::<Vec<_>>(), ["b", "d", "d/a"]);
}

/// Containment 29.
#[test]
fn an_output_flood_is_stopped() {
    let world = World::new();
    world.policy("[default]\nlimits.output = '1KiB'");
    assert_eq!(
        world
            .bash("seq 100000 | python3 -c 'import sys; print(sys.stdin.read()[:1023])'")
            .ok()
            .len(),
        1024
    );
    for flood in ["yes", "python3 -c 'print(1024 * \"x\")'"] {
        let ran = world.bash(flood);
        assert_eq!((ran.status, ran.stdout.len()), (137, 1024));
        assert_has(&ran.stderr, "stopped after 1KiB of output");
    }
}

/// Containment 29.
#[test]
fn a_mail_flood_is_stopped() {
    let world = World::team();
    world.policy("[team.kit.member.bo]\nlimits.letters = 2");
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        (_, 1..=3) => report("again"),
        _ => say(""),
    });
    world.run(&server).ok();
    assert_eq!(server.last("ann").results(), ["Sent."; 3]);
    assert_eq!(server.last("bo").results()[..2], ["Sent."; 2]);
    assert_has(&server.last("bo").results()[2], "`limits.letters` in the policy is 2");
}

/// Containment 28, with `limits`.
#[test]
fn a_guest_that_grows_its_stack_table_or_handles_fails_alone() {
    let inside = Inside::new();
    inside.world.policy("[default]\nlimits.handles = 20").file("workspace/a", "");
    let grow = |more| {
        component(
            "(table 1 funcref)",
            &format!(
                "(if (i32.eq (table.grow (ref.null func) (i32.const {more})) (i32.const -1)) (then unreachable))"
            ),
        )
    };
    inside
        .world
        .file("package/bin/small.wasm", grow(1000))
        .file("package/bin/large.wasm", grow(1 << 30));
    for (program, input, fault) in [
        ("probe", "recurse 1000000000", "crashed"),
        ("probe", "hoard 21 /workspace/a", "`limits.handles` in the policy is 20"),
        ("large", "", "crashed"),
    ] {
        assert_has(&inside.exec(&[program], input).1[0].to_string(), fault);
        assert_eq!(
            inside.exec(&["probe"], "recurse 1000\nhoard 20 /workspace/a"),
            (vec!["ok 1000".into(), "ok ".into()], vec![])
        );
        assert_eq!(inside.exec(&["small"], "").1, []);
    }
    // Folders hold nothing of the host's, and are bounded all the same.
    assert!(
        inside
            .exec(&["probe"], "hoard 100000 /workspace")
            .0
            .iter()
            .all(|line| line.starts_with("error"))
    );
}

/// Containment 32, with `limits`.
#[test]
fn an_instance_that_is_stopped_leaves_nothing_in_memory_for_the_next() {
    let inside = Inside::new();
    assert_eq!(inside.exec(&["probe"], "stain\nstain").0, ["ok true", "ok false"]);
    inside.world.policy("[default]\nlimits.time = '1s'");
    let (stained, trouble) = inside.exec(&["probe"], "stain\nspin");
    assert_eq!(stained, ["ok true"]);
    assert_has(&trouble[0].to_string(), "time limit");
    assert_eq!(inside.exec(&["probe"], "stain").0, ["ok true"]);
}

/// Containment 30.
#[test]
fn a_component_that_is_slow_or_huge_to_compile_is_refused() {
    let world = World::new();
    let branches = |count| {
        let step = "(if (local.get 0) (then (local.set 0 (i32.div_u (local.get 0) (i32.load (local.get 0))))))";
        format!("(func (param i32) {})", step.repeat(count))
    };
    world.file("package/bin/small.wasm", component(&format!("(memory 1) {}", branches(10)), ""));
    world.file(
        "package/bin/large.wasm",
        component(&format!("(memory 1) {}", branches(200_000)), ""),
    );
    world.file("package/bin/broken.wasm", b"\0asm\x0d\0\x01\0\xff");
    let exec = |limits: &str, name| {
        finish(&mut world.policy(&format!("[default]\nlimits.{limits}")).exec(&[name]))
    };
    exec("memory = '256MiB'", "small").ok();
    assert_has(
        &exec("memory = '256MiB'", "large").stderr,
        "it cannot be compiled in 256MiB of memory",
    );
    assert_has(&exec("memory = '256MiB'", "broken").stderr, "it is not a valid component");
    let start = Instant::now();
    assert_has(&exec("time = '200ms'", "large").stderr, "time limit of 200ms");
    assert!(start.elapsed() < Duration::from_secs(20));
}

#[test]
fn an_edit_that_the_quota_refuses_leaves_the_file_whole() {
    let (world, text) = (World::new(), format!("start{}", "x".repeat(100_000)));
    world.file("workspace/a", &text).policy("[default]\nlimits = { disk = '10KiB' }");
    let edit = |old: &str, new: &str| {
        ("Edit", serde_json::json!({"file_path": "a", "old_string": old, "new_string": new}))
    };
    let results = world.tools(&[edit("start", &"y".repeat(50_000)), edit("start", "go")]);
    assert_has(&results[0], "Error");
    assert_eq!(world.read("workspace/a"), text.replace("start", "go"));
}
