//! `changes`, `undo` and `prune`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{World, assert_has, eventually};

fn world() -> World {
    let world = World::new();
    world
        .file("workspace/a.txt", "one\ntwo\nthree\n")
        .file("workspace/old/b", b"\0\x01")
        .link("workspace/link", "a.txt");
    fs::set_permissions(world.path("workspace/old/b"), fs::Permissions::from_mode(0o750)).unwrap();
    world
}

#[test]
fn changes_is_a_diff_and_undo_restores_everything() {
    let world = world();
    let before = world.tree("workspace");
    world.bash(r"sed -i s/two/2/ a.txt; rm -r old link; mkdir new; printf 'x\033[2J\n' > new/c; touch gone; rm gone").ok();
    let after = world.tree("workspace");
    assert_eq!(
        world.cli(&["changes"]).ok(),
        "modified a.txt
removed  link (a link to a.txt)
added    new (a folder)
added    new/c
removed  old (a folder)
removed  old/b (not UTF-8 text: 2 bytes)

--- a/a.txt
+++ b/a.txt
@@ -1,3 +1,3 @@
 one
-two
+2
 three

--- /dev/null
+++ b/new/c
@@ -0,0 +1 @@
+x\\u{1b}[2J
"
    );
    assert_has(&world.cli(&["undo"]).stderr, "`guildhall undo 2` brings back");
    assert_eq!(world.tree("workspace"), before);
    assert_has(&world.cli(&["undo"]).stderr, "nothing to undo");
    assert_has(&world.cli(&["changes", "1"]).ok(), "+2\n");
    world.cli(&["undo", "2"]).ok();
    assert_eq!(world.tree("workspace"), after);
}

#[test]
fn a_run_is_undone_in_the_workspace_and_in_its_mounts() {
    let world = world();
    world
        .file("data/d", "data")
        .policy("[default]\nmount = [{ host = 'data', at = '/data', write = true }]");
    let before = [world.tree("workspace"), world.tree("data")];
    world.tools(&[
        ("Edit", json!({"file_path": "a.txt", "old_string": "one", "new_string": "1"})),
        ("Write", json!({"file_path": "x/y/z", "content": "new"})),
        ("Bash", json!({"command": "echo more >> a.txt; mv old x; echo > /data/d"})),
    ]);
    let changes: Value = serde_json::from_str(&world.cli(&["changes", "--json"]).ok()).unwrap();
    assert_eq!(changes[0]["path"], json!(world.path("data/d")));
    assert_eq!(changes[1]["diff"], "@@ -1,3 +1,4 @@\n-one\n+1\n two\n three\n+more\n");
    world.cli(&["undo"]).ok();
    assert_eq!([world.tree("workspace"), world.tree("data")], before);
}

#[test]
fn a_file_that_was_changed_since_is_left_unless_forced_and_is_kept_even_then() {
    let world = world();
    world.bash("echo run > a.txt; mkdir d; echo run > c").ok();
    world.file("workspace/a.txt", "mine").file("workspace/d/mine", "");
    let ran = world.cli(&["undo"]);
    assert_eq!(
        ran.stdout,
        "left     a.txt: it has been changed since\nremoved  c\nleft     d: it has been changed since\n"
    );
    assert_eq!((ran.status, world.read("workspace/a.txt")), (1, "mine".into()));
    world.cli(&["undo", "--force"]);
    assert_eq!(
        [world.read("workspace/a.txt"), world.read("workspace/d/mine")],
        ["one\ntwo\nthree\n", ""]
    );
    world.cli(&["undo", "3"]).ok();
    assert_eq!(world.read("workspace/a.txt"), "mine");
}

#[test]
fn runs_are_undone_in_reverse_and_one_does_not_take_anothers_work() {
    let world = world();
    for run in ["first", "second"] {
        world.bash(&format!("echo {run} >> a.txt")).ok();
    }
    assert_eq!(world.cli(&["undo", "1"]).status, 1);
    assert_has(&world.read("workspace/a.txt"), "second");
    for run in ["2", "1"] {
        world.cli(&["undo", run]).ok();
    }
    assert_eq!(world.read("workspace/a.txt"), "one\ntwo\nthree\n");
}

#[test]
fn a_kill_in_mid_write_loses_no_original_and_undo_waits_for_a_live_run() {
    let script = "import itertools, os
os.remove('old/b'); open('begun', 'w')
for n in itertools.cycle(range(300)): open(f'many/{n}', 'wb').write(bytes(100_000))";
    for written in [0, 7, 150] {
        let world = world();
        (0..300)
            .for_each(|n| _ = world.file(&format!("workspace/many/{n}"), format!("original {n}")));
        let before = world.tree("workspace");
        let mut child = world.exec(&["python3", "-c", script]).spawn().unwrap();
        eventually(|| {
            fs::metadata(world.path(&format!("workspace/many/{written}"))).unwrap().len() > 20
        });
        if written == 150 {
            assert_has(&world.cli(&["undo"]).stderr, "run 1 is still at work");
            assert_has(&world.cli(&["prune"]).stderr, "run 1 is still at work");
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        world.cli(&["undo"]).ok();
        assert_eq!(world.tree("workspace"), before);
    }
}

#[test]
fn an_undo_that_is_killed_can_be_started_again() {
    let world = world();
    (0..1000)
        .for_each(|n| _ = world.file(&format!("workspace/many/{n:03}"), format!("original {n}")));
    let before = world.tree("workspace");
    world.python("import shutil; shutil.rmtree('many'); open('many', 'w')").ok();
    let mut child = world.guildhall(&["undo"]).spawn().unwrap();
    eventually(|| world.path("workspace/many/010").exists());
    child.kill().and_then(|()| child.wait()).unwrap();
    world.cli(&["undo"]).ok();
    assert_eq!(world.tree("workspace"), before);
}

#[test]
fn a_write_is_refused_if_its_original_cannot_be_kept() {
    let world = world();
    let script = "echo > begun; until [ -e go ]; do sleep 0.01; done; echo > a.txt";
    let child = world.exec(&["bash", "-c", script]).spawn().unwrap();
    eventually(|| world.path("workspace/begun").exists());
    fs::remove_dir_all(world.path("home/originals")).unwrap();
    world.file("workspace/go", "");
    assert_has(
        &String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr),
        "its original cannot be kept",
    );
    assert_eq!(world.read("workspace/a.txt"), "one\ntwo\nthree\n");
}

#[test]
fn originals_stay_until_they_are_pruned_and_a_lost_one_is_reported() {
    let world = world();
    world.bash("echo new > a.txt").ok();
    assert_has(&world.cli(&["prune"]).ok(), "of 0 runs");
    let kept = world.tree("home/originals").into_keys().next().unwrap();
    world.file(&format!("home/originals/{kept}"), "tampered");
    assert_has(&world.cli(&["undo"]).stdout, "failed   a.txt: its original is damaged");
    assert_eq!(world.read("workspace/a.txt"), "new\n");

    assert_has(&world.cli(&["prune", "--keep-days", "0"]).ok(), "of 1 run,");
    assert_eq!(world.tree("home/originals").len(), 0);
    assert_has(
        &world.cli(&["undo"]).stderr,
        "`guildhall prune` removed the originals of run 1 on 20",
    );
}

#[test]
fn a_bare_undo_leaves_another_folders_run_alone() {
    let world = world();
    world.file("elsewhere/a", "").bash("echo > made").ok();
    let ran =
        crate::support::finish(world.guildhall(&["undo"]).current_dir(world.path("elsewhere")));
    assert_has(&ran.stderr, "`guildhall undo 1` undoes it");
    assert!(world.path("workspace/made").exists());
}

#[test]
fn a_moved_folder_is_logged_whole_and_comes_back_with_its_mode() {
    let world = world();
    fs::create_dir(world.path("workspace/shut")).unwrap();
    fs::set_permissions(world.path("workspace/shut"), fs::Permissions::from_mode(0o555)).unwrap();
    world.bash("mv old new; rmdir shut").ok();
    assert_has(&json!(world.audit("change")).to_string(), "/workspace/new/b");
    world.cli(&["undo"]).ok();
    assert_eq!(
        fs::metadata(world.path("workspace/shut")).unwrap().permissions().mode() & 0o777,
        0o555
    );
}

#[test]
fn a_renamed_directory_is_one_change_and_a_later_edit_in_it_is_another() {
    let world = world();
    let before = world.tree("workspace");
    world.bash("mv old new; echo text > new/c").ok();
    assert_eq!(
        world.cli(&["changes", "--names"]).ok(),
        "renamed  new (from old)\nadded    new/c\n"
    );
    assert_eq!(world.json(&["changes"])[0]["from"], "old");
    assert_eq!(world.tree("home/originals").len(), 0);
    assert_has(&world.cli(&["undo"]).ok(), "restored old: moved back from new");
    assert_eq!(world.tree("workspace"), before);
}

#[test]
fn runs_that_overlap_are_undone_from_last_to_first() {
    let world = world();
    let script = "echo 1 >> a.txt; until [ -e go ]; do sleep 0.01; done; echo 3 >> a.txt";
    let mut first = world.exec(&["bash", "-c", script]).spawn().unwrap();
    eventually(|| world.read("workspace/a.txt").ends_with("1\n"));
    world.bash("echo 2 >> a.txt; touch go").ok();
    assert!(first.wait().unwrap().success());
    assert_has(&world.cli(&["changes", "1"]).ok(), " 2\n+3\n");
    assert_eq!(world.cli(&["undo", "2"]).status, 1);
    world.cli(&["undo", "1"]).ok();
    assert_eq!(world.read("workspace/a.txt"), "one\ntwo\nthree\n");
}

#[test]
fn prune_leaves_the_originals_of_a_database_that_was_moved_away() {
    let world = world();
    world.bash("rm a.txt").ok();
    fs::rename(world.path("home/guildhall.db"), world.path("moved.db")).unwrap();
    world.bash("rm old/b").ok();
    assert_has(&world.cli(&["prune", "--keep-days", "0"]).ok(), "Left 1 file in");
    assert_has(&format!("{:?}", world.tree("home/originals")), "three");
}

#[test]
fn changes_compares_a_file_in_which_every_line_differs() {
    let world = world();
    world.file("workspace/rows", (0..60_000).map(|row| format!("{row},\n")).collect::<String>());
    world
        .python("text = open('rows').read(); open('rows', 'w').write(text.replace(',', ';'))")
        .ok();
    assert_has(&world.cli(&["changes"]).ok(), "@@ -1,60000 +1,60000 @@\n-0,\n-1,\n");
}
