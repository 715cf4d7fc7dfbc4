//! The journal and undo, case by case.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use guildhall_access::{AccessError, Undone};
use rustix::fs::XattrFlags;

use crate::support::Fixture;

#[test]
fn undo_leaves_an_edit_that_the_user_made_during_a_call() {
    for is_killed in [false, true] {
        let fixture = Fixture::new();
        fixture.write("a", "original");
        let run = fixture.start_run();
        run.overwrite("a", "agent").unwrap();
        fixture.write("a", "user!");
        run.overwrite("b", "later").unwrap();
        let index = if is_killed { run.kill() } else { run.finish() };
        let outcomes = fixture.undo(index, false);
        assert!(matches!(outcomes[..], [(_, Undone::Changed), (_, Undone::Removed)]));
        assert_eq!(fixture.read("a"), "user!");
        fixture.undo(index, true);
        assert_eq!(fixture.read("a"), "original");
    }
}

#[test]
fn undo_restores_the_version_that_an_open_file_overwrote() {
    let fixture = Fixture::new();
    fixture.write("a", "original");
    let run = fixture.start_run();
    let file = run.open_for_writing("a", true).unwrap();
    file.write_at(b"one", 0).unwrap();
    fixture.write("a", "user");
    file.write_at(b"two", 0).unwrap();
    drop(file);
    let outcomes = fixture.undo(run.finish(), false);
    assert!(matches!(outcomes[..], [(_, Undone::RestoredToOtherVersion)]));
    assert_eq!(fixture.read("a"), "user");
}

#[test]
fn a_moved_file_stays_if_it_cannot_go_back() {
    let fixture = Fixture::new();
    fixture.write("a", "first").write("b", "second");
    let run = fixture.start_run();
    run.rename("b", "c").unwrap();
    run.rename("a", "b").unwrap();
    fixture.write("a", "user");
    let outcomes = fixture.undo(run.finish(), false);
    assert!(outcomes.iter().all(|(_, outcome)| matches!(outcome, Undone::Changed)));
    assert_eq!(["a", "b", "c"].map(|path| fixture.read(path)), ["user", "first", "second"]);
}

#[test]
fn interleaved_runs_are_undone_from_last_to_first() {
    let fixture = Fixture::new();
    fixture.write("a", "0");
    let first = fixture.start_run();
    let second = fixture.start_run();
    first.append("a", "1").unwrap();
    second.append("a", "2").unwrap();
    first.append("a", "3").unwrap();
    fixture.undo(second.finish(), false);
    assert_eq!(fixture.read("a"), "0123");
    fixture.undo(first.finish(), false);
    assert_eq!(fixture.read("a"), "0");
}

#[test]
fn opening_for_writing_records_nothing_until_a_write() {
    let fixture = Fixture::new();
    fixture.write("a", "original");
    let run = fixture.start_run();
    let file = run.open_for_writing("a", false).unwrap();
    fixture.write("a", "user");
    drop(file);
    assert!(fixture.read_history(run.finish()).list_changes().is_empty());
    assert_eq!(fixture.list_tree("../originals"), []);
}

#[test]
fn a_directory_rename_copies_nothing_and_carries_the_users_later_files_back() {
    let fixture = Fixture::new();
    fixture.write("old/a", "a").write("old/deep/b", "b");
    let run = fixture.start_run();
    run.rename("old", "new").unwrap();
    let index = run.finish();
    assert_eq!(fixture.list_tree("../originals"), []);
    let changes = fixture.read_history(index).list_changes();
    assert_eq!(changes.len(), 1);
    assert_eq!(changes[0].renamed_from.as_ref().unwrap().path, "old");

    fixture.write("new/mine", "user");
    assert!(matches!(fixture.undo(index, false)[..], [(_, Undone::MovedBack(_))]));
    assert_eq!([fixture.read("old/deep/b"), fixture.read("old/mine")], ["b", "user"]);
    assert!(fixture.undo(index, false).is_empty());
}

#[test]
fn undo_leaves_a_renamed_directory_whose_old_name_is_taken() {
    let fixture = Fixture::new();
    fixture.write("old/a", "a");
    let run = fixture.start_run();
    run.rename("old", "new").unwrap();
    fixture.write("old/a", "user");
    assert!(matches!(fixture.undo(run.finish(), true)[..], [(_, Undone::Failed(_))]));
    assert_eq!([fixture.read("old/a"), fixture.read("new/a")], ["user", "a"]);
}

#[test]
fn renames_do_not_copy_an_unrelated_file_that_the_run_is_writing() {
    let fixture = Fixture::new();
    let run = fixture.start_run();
    for index in 0..5 {
        run.append("log", "line\n").unwrap();
        run.create_directory("draft").unwrap();
        run.rename("draft", &index.to_string()).unwrap();
    }
    assert_eq!(fixture.list_tree("../originals"), []);
    fixture.undo(run.finish(), false);
    assert_eq!(fixture.list_tree(""), []);
}

#[test]
fn a_run_is_undone_after_another_runs_rename_has_been() {
    let fixture = Fixture::new();
    fixture.write("d/f", "original");
    let first = fixture.start_run();
    let second = fixture.start_run();
    first.overwrite("d/f", "one").unwrap();
    second.rename("d", "e").unwrap();
    first.overwrite("e/f", "two").unwrap();
    let first = first.finish();
    fixture.undo(second.finish(), false);
    fixture.undo(first, false);
    assert_eq!(fixture.read("d/f"), "original");
}

#[test]
fn undo_leaves_a_later_runs_version_that_has_the_same_contents() {
    let fixture = Fixture::new();
    fixture.write("a", "1");
    let runs = ["2", "3", "2"].map(|contents| {
        let run = fixture.start_run();
        run.overwrite("a", contents).unwrap();
        run.finish()
    });
    assert!(matches!(fixture.undo(runs[0], false)[..], [(_, Undone::Changed)]));
    runs.iter().rev().for_each(|index| drop(fixture.undo(*index, false)));
    assert_eq!(fixture.read("a"), "1");
}

#[test]
fn a_cancelled_or_expired_call_changes_nothing() {
    let fixture = Fixture::new();
    fixture.write("old/a", "a");
    let mut run = fixture.start_run();
    run.view = run.view.for_call().with_timeout(Duration::ZERO);
    assert!(run.rename("old", "new").is_err());
    run.view = run.view.for_call().with_timeout(Duration::MAX);
    let file = run.open_for_writing("old/a", false).unwrap();
    run.view.cancel();
    assert!(file.append(b"more").is_err());
    assert_eq!(fixture.read("old/a"), "a");
}

#[test]
fn originals_are_synced_before_overwrites_and_in_batches() {
    let fixture = Fixture::new();
    let paths: Vec<_> = (0..600).map(|index| format!("{:02}/{index:03}", index / 6)).collect();
    paths.iter().for_each(|path| _ = fixture.write(path, path));
    fixture.write("99/untouched", "before");
    let run = fixture.start_run();
    run.remove(&paths[0]).unwrap();
    assert_eq!(fixture.database.sync_count.load(Relaxed), 1);
    paths[1..].iter().for_each(|path| run.remove(path).unwrap());
    assert!(fixture.database.sync_count.load(Relaxed) < 20);

    // A file that was only copied ahead is no part of the run.
    fixture.write("99/untouched", "user");
    assert_eq!(fixture.undo(run.kill(), true).len(), paths.len());
    assert!(paths.iter().all(|path| fixture.read(path) == *path));
    assert_eq!(fixture.read("99/untouched"), "user");
}

#[test]
fn a_failed_journal_write_stops_the_call_and_undo_still_works() {
    let fixture = Fixture::new();
    fixture.write("a", "a").write("b", "b");
    let run = fixture.start_run();
    run.overwrite("a", "run").unwrap();
    fixture.database.is_failing.store(true, Relaxed);
    assert!(run.overwrite("b", "run").is_err());
    assert!(run.view.get_failure().unwrap().contains("the journal cannot be written"));
    assert!(run.overwrite("/tmp/c", "run").is_err());
    let index = run.finish();
    fixture.database.is_failing.store(false, Relaxed);
    fixture.undo(index, false);
    assert_eq!([fixture.read("a"), fixture.read("b")], ["a", "b"]);
}

#[test]
fn repeated_copies_of_one_file_count_against_the_disk_quota() {
    let mut fixture = Fixture::new();
    fixture.policy_text = "limits = { disk = '4KiB' }".into();
    fixture.write("d/big", &"x".repeat(3000));
    let run = fixture.start_run();
    let file = run.open_for_writing("d/big", false).unwrap();
    let mut results = [("d", "e"), ("e", "d"), ("d", "e")].into_iter().map(|(from, to)| {
        run.rename(from, to).unwrap();
        file.write_at(to.as_bytes(), 0).is_ok()
    });
    assert_eq!(std::array::from_fn(|_| results.next().unwrap()), [true, true, false]);
}

#[test]
fn write_and_undo_keep_the_mode_and_extended_attributes() {
    let fixture = Fixture::new();
    let path = fixture.write("a", "original").get_path("a");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    // Not every file system has them.
    let has_attributes =
        rustix::fs::setxattr(&path, "user.tag", b"red", XattrFlags::empty()).is_ok();
    let assert_metadata = || {
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o640);
        assert_eq!(rustix::fs::getxattr(&path, "user.tag", &mut [0; 8]).is_ok(), has_attributes);
    };
    let run = fixture.start_run();
    run.write("a", "new").unwrap();
    assert_metadata();
    run.remove("a").unwrap();
    fixture.undo(run.finish(), false);
    assert_metadata();
    assert_eq!(fixture.list_tree(""), [("a".into(), Some("original".into()))]);
}

#[test]
fn write_is_atomic_for_a_reader_and_leaves_the_file_if_it_fails() {
    let mut fixture = Fixture::new();
    fixture.policy_text = "limits = { disk = '1KiB' }".into();
    let reader = fs::File::open(fixture.write("a", "original").get_path("a")).unwrap();
    let run = fixture.start_run();
    assert!(matches!(run.write("a", &"x".repeat(2000)), Err(AccessError::Io(_))));
    assert_eq!(fixture.list_tree(""), [("a".into(), Some("original".into()))]);
    for _ in 0..3 {
        run.write("a", &"x".repeat(1000)).unwrap();
    }
    assert_eq!(std::io::read_to_string(reader).unwrap(), "original");
}

#[test]
fn undo_leaves_a_sqlite_database_that_has_another_programs_log() {
    let fixture = Fixture::new();
    fixture.write("app.db", "SQLite format 3\0original");
    let run = fixture.start_run();
    run.append("app.db", " and more").unwrap();
    run.overwrite("app.db-shm", "index").unwrap();
    let index = run.finish();
    fixture.write("app.db-wal", "the user's commit");
    assert!(matches!(fixture.undo(index, true)[..], [(_, Undone::Failed(_))]));
    fs::remove_file(fixture.get_path("app.db-wal")).unwrap();
    assert!(matches!(fixture.undo(index, false)[..], [(_, Undone::Restored)]));
}

#[test]
fn only_originals_that_the_database_accounts_for_are_removed() {
    let fixture = Fixture::new();
    for name in ["expired", "shared", "unknown", "abandoned.draft"] {
        fixture.write(&format!("../originals/{name}"), "1234");
    }
    let expired = HashSet::from(["expired".into(), "shared".into()]);
    let referenced = HashSet::from(["shared".into()]);
    let remove = |created| fixture.open_originals().remove_expired(&expired, &referenced, created);
    let removal = remove(SystemTime::now() + Duration::from_secs(60)).unwrap();
    assert_eq!((removal.freed_bytes, removal.unaccounted_count), (4, 2));
    let removal = remove(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!((removal.freed_bytes, removal.unaccounted_count), (4, 1));
    assert_eq!(fixture.list_tree("../originals").len(), 2);
}
