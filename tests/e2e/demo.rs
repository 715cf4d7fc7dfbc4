//! The example team: a Python skill, a Rust program and a Rust hook.

use crate::support::{World, assert_has, assert_lacks};

#[test]
fn the_demo_runs_to_its_answer_with_no_key() {
    let world = World::new();
    world.file("home/policy.toml", "version = 1\n[default]\nwrite = []");
    let (ran, folder) = world.demo();
    let report = format!("{folder}/workspace/expense-report.md");
    assert_eq!(ran.status, 0, "{ran:#?}");
    assert_has(&ran.stdout, world.path(&report).to_str().unwrap());
    assert_has(&ran.stderr, "The model's replies are replayed");
    assert_has(&ran.stderr, "[bookkeeper] denied: bookkeeper may not read /workspace/.env");

    let report = world.read(&report);
    assert_has(&report, "| Total | 2,315.06 |");
    assert_has(&report, "**** 4444");
    assert_lacks(&report, "5555 5555");
    assert_eq!(world.audit("hook")[0]["outcome"], "rewrote the arguments");
    let programs: Vec<_> =
        world.audit("process").into_iter().filter(|row| row["member"] == "auditor").collect();
    assert_eq!(
        [1, 2].map(|index| programs[index]["argv"][0].clone()),
        ["flag-expenses", "python3"]
    );
}
