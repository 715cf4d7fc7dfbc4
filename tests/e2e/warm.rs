//! What a warm host does ahead of time, or leaves out, must not show.

use crate::support::{Inside, World, assert_has, finish};

#[test]
fn no_process_finds_what_an_earlier_one_left_in_memory() {
    let inside = Inside::new();
    let python =
        "import json, random; print(hasattr(json, 'seen'), random.random()); json.seen = 1";
    let node = "console.log('seen' in JSON ? 'True' : 'False', Math.random()); JSON.seen = 1";
    for argv in [["python3", "-c", python], ["node", "-e", node]] {
        let mut lines: Vec<_> = (0..12).flat_map(|_| inside.exec(&argv, "").0).collect();
        lines.sort();
        lines.dedup();
        assert!(lines.len() == 12 && lines.iter().all(|it| it.starts_with("False")), "{lines:?}");
    }
}

#[test]
fn an_instance_that_was_made_ahead_counts_against_the_memory_limit() {
    let inside = Inside::new();
    for _ in 0..4 {
        assert_eq!(inside.exec(&["python3", "-c", "print(1)"], "").0, ["1"]);
    }
    inside.world.policy("[default]\nlimits.memory = '8MiB'");
    let (output, trouble) = inside.exec(&["python3", "-c", "print(1)"], "");
    assert!(output.is_empty());
    assert_has(&trouble[0].to_string(), "ran out of its 8MiB of memory");
}

#[test]
fn a_component_that_changes_in_place_is_read_again() {
    let inside = Inside::new();
    assert_eq!(inside.exec(&["probe"], "list /workspace").0.len(), 1);
    let mut wasm = std::fs::read(inside.world.path("package/bin/probe.wasm")).unwrap();
    wasm[8..].fill(0xff);
    inside.world.file("package/bin/probe.wasm", wasm);
    assert_has(&inside.exec(&["probe"], "").1[0].to_string(), "not a valid component");
}

/// Only a line for `/bin/bash` may go without the shell.
#[test]
fn a_line_that_needs_no_shell_goes_as_it_does_in_one() {
    let world = World::new();
    world.file("package/a b.py", "import sys; print(sys.argv); exit(3)");
    world.file("workspace/a.py", "import sys; print(sys.argv)");
    world.policy("[default]\nenv = { TWO = 'a b', NONE = '', ALL = '*' }");
    for line in [
        r#"python3 "${CLAUDE_PLUGIN_ROOT}/a b.py"  ""  $HOME/x"y z"é --k=$HOME,1"#,
        r#"python3 a.py $TWO "$TWO""#,
        "python3 a.py $NONE",
        "python3 a.py $ALL",
        "python3 a.py $UNSET $HOMEé",
        "python3 a.py ${HOME:1} ~ {a,b} # c",
        "python3 a.py \"",
        "python3 absent.py",
        "node -p 1+1",
    ] {
        let [direct, shell] = ["/bin/bash", "bash"].map(|bash| {
            let ran = finish(&mut world.exec(&[bash, "-c", line]));
            (ran.status, ran.stdout, ran.stderr, world.audit("process").len())
        });
        assert_eq!(direct, shell, "{line}");
    }
}
