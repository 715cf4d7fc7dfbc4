//! A model-based test: a user and two runs interleave writes, renames and undos.
//!
//! Every write has unique contents, so the model needs to know only who wrote each version.

use std::collections::{HashMap, HashSet};
use std::fs;

use guildhall_access::{AccessError, AccessResult, OpenFile};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Fixture, Run};

const FILES: [&str; 6] = ["a", "b", "d/a", "d/b", "e/a", "d/s/a"];
const DIRECTORIES: [&str; 4] = ["d", "e", "d/s", "e/s"];

#[derive(Clone, Copy, Debug)]
enum Change {
    Overwrite(&'static str),
    Replace(&'static str),
    Append(&'static str),
    Remove(&'static str),
    Rename(&'static str, &'static str),
    CreateDirectory(&'static str),
    RemoveDirectory(&'static str),
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    User(Change),
    /// The first field of each is 0 or 1, for one of the two live runs.
    Run(usize, Change),
    /// Opens a file and keeps it open, as a background job does.
    Open(usize, &'static str),
    WriteOpenFile(usize),
    EndCall(usize),
    /// Ends the run, by a kill if the flag is set, and undoes it.
    Undo(usize, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Writer {
    User,
    Run(usize),
}

struct Model {
    fixture: Fixture,
    runs: [Run; 2],
    open_files: [Option<OpenFile>; 2],
    /// By contents.
    writers: HashMap<String, Writer>,
    undone_runs: HashSet<usize>,
    write_count: usize,
}

fn generate_change() -> impl Strategy<Value = Change> {
    let file = || prop::sample::select(&FILES[..]);
    let directory = || prop::sample::select(&DIRECTORIES[..]);
    prop_oneof![
        3 => file().prop_map(Change::Overwrite),
        2 => file().prop_map(Change::Replace),
        3 => file().prop_map(Change::Append),
        2 => file().prop_map(Change::Remove),
        2 => (file(), file()).prop_map(|(from, to)| Change::Rename(from, to)),
        3 => (directory(), directory()).prop_map(|(from, to)| Change::Rename(from, to)),
        1 => directory().prop_map(Change::CreateDirectory),
        1 => directory().prop_map(Change::RemoveDirectory),
    ]
}

fn generate_run_operation(slots: std::ops::Range<usize>) -> impl Strategy<Value = Operation> {
    prop_oneof![
        10 => (slots.clone(), generate_change()).prop_map(|(slot, change)| Operation::Run(slot, change)),
        1 => (slots.clone(), prop::sample::select(&FILES[..]))
            .prop_map(|(slot, path)| Operation::Open(slot, path)),
        2 => slots.clone().prop_map(Operation::WriteOpenFile),
        1 => slots.prop_map(Operation::EndCall),
    ]
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    prop_oneof![
        4 => generate_change().prop_map(Operation::User),
        8 => generate_run_operation(0..2),
        1 => (0..2_usize, any::<bool>()).prop_map(|(slot, is_killed)| Operation::Undo(slot, is_killed)),
    ]
}

impl Model {
    fn new() -> Self {
        let fixture = Fixture::new();
        let mut writers = HashMap::new();
        for path in ["a", "d/a", "d/b", "d/s/a"] {
            fixture.write(path, path);
            writers.insert(path.to_owned(), Writer::User);
        }
        let runs = [fixture.start_run(), fixture.start_run()];
        let undone_runs = HashSet::new();
        Self { fixture, runs, open_files: [None, None], writers, undone_runs, write_count: 0 }
    }

    fn list_versions(&self, directory: &str) -> HashSet<String> {
        self.fixture.list_tree(directory).into_iter().filter_map(|(_, contents)| contents).collect()
    }

    fn apply(&mut self, operation: Operation) {
        self.write_count += 1;
        let text = format!("<{:04}>", self.write_count);
        let before = self.list_versions("");
        let writer = match operation {
            Operation::User(change) => {
                drop(self.change_as_user(change, &text));
                Writer::User
            }
            Operation::Run(slot, change) => {
                let result = change_as_run(&self.runs[slot], change, &text);
                assert!(matches!(result, Ok(()) | Err(AccessError::Io(_))), "{result:?}");
                Writer::Run(self.runs[slot].index)
            }
            Operation::Open(slot, path) => {
                self.open_files[slot] = self.runs[slot].open_for_writing(path, false).ok();
                Writer::Run(self.runs[slot].index)
            }
            Operation::WriteOpenFile(slot) => {
                self.open_files[slot]
                    .iter()
                    .for_each(|file| drop(file.write_at(text.as_bytes(), 0)));
                Writer::Run(self.runs[slot].index)
            }
            Operation::EndCall(slot) => return self.runs[slot].end_call(),
            Operation::Undo(slot, is_killed) => {
                let run_index = self.end_run(slot, is_killed);
                return self.undo(run_index);
            }
        };
        let after = self.list_versions("");
        if let Writer::Run(_) = writer {
            let originals = self.list_versions("../originals");
            for version in before.difference(&after).filter(|version| !version.is_empty()) {
                // An append destroys nothing, and a run may move or replace its own versions.
                let is_kept = originals.contains(version)
                    || after.iter().any(|contents| contents.starts_with(version));
                assert!(is_kept || self.writers[version] == writer, "{version} is lost");
            }
        }
        for version in after.difference(&before) {
            self.writers.insert(version.clone(), writer);
        }
    }

    fn change_as_user(&self, change: Change, text: &str) -> std::io::Result<()> {
        let get_path = |path| self.fixture.get_path(path);
        match change {
            Change::Overwrite(path) => fs::write(get_path(path), text),
            Change::Replace(path) => {
                fs::write(get_path("../draft"), text)?;
                fs::rename(get_path("../draft"), get_path(path))
            }
            Change::Append(path) => {
                fs::write(get_path(path), fs::read_to_string(get_path(path))? + text)
            }
            Change::Remove(path) => fs::remove_file(get_path(path)),
            Change::Rename(from, to) => fs::rename(get_path(from), get_path(to)),
            Change::CreateDirectory(path) => fs::create_dir(get_path(path)),
            Change::RemoveDirectory(path) => fs::remove_dir_all(get_path(path)),
        }
    }

    /// Starts a new run in `slot`, and returns the index of the one that was there.
    fn end_run(&mut self, slot: usize, is_killed: bool) -> usize {
        let run = std::mem::replace(&mut self.runs[slot], self.fixture.start_run());
        let open_file = self.open_files[slot].take();
        if is_killed {
            run.kill()
        } else {
            drop(open_file);
            run.finish()
        }
    }

    /// Asserts that the undo removes only versions of undone runs, and keeps a copy even of those.
    fn undo(&mut self, run_index: usize) {
        let before = self.list_versions("");
        self.undone_runs.insert(run_index);
        self.fixture.undo(run_index, false);
        let originals = self.list_versions("../originals");
        let after = self.list_versions("");
        for version in before.difference(&after).filter(|version| !version.is_empty()) {
            assert!(originals.contains(version), "undo kept no copy of {version}");
            let writer = self.writers[version];
            let is_undone =
                matches!(writer, Writer::Run(index) if self.undone_runs.contains(&index));
            assert!(is_undone, "undo removed {version}, which {writer:?} wrote");
        }
    }
}

fn change_as_run(run: &Run, change: Change, text: &str) -> AccessResult<()> {
    match change {
        Change::Overwrite(path) => run.overwrite(path, text),
        Change::Replace(path) => run.write(path, text),
        Change::Append(path) => run.append(path, text),
        Change::Remove(path) => run.remove(path),
        Change::Rename(from, to) => run.rename(from, to),
        Change::CreateDirectory(path) => run.create_directory(path),
        Change::RemoveDirectory(path) => run.remove_directory(path),
    }
}

fn create_config() -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(150, |count| count.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(create_config())]

    #[test]
    fn no_version_is_lost(operations in prop::collection::vec(generate_operation(), 1..40)) {
        let mut model = Model::new();
        for operation in operations.into_iter().chain([Operation::Undo(1, false), Operation::Undo(0, false)]) {
            model.apply(operation);
        }
    }

    #[test]
    fn undo_and_redo_are_exact_with_no_other_writer(
        operations in prop::collection::vec(generate_run_operation(0..1), 1..30),
        is_killed: bool,
    ) {
        let mut model = Model::new();
        let original = model.fixture.list_tree("");
        operations.into_iter().for_each(|operation| model.apply(operation));
        let changed = model.fixture.list_tree("");
        let run_index = model.end_run(0, is_killed);

        model.undo(run_index);
        let undo_index = model.fixture.get_latest_run();
        prop_assert_eq!(&model.fixture.list_tree(""), &original);
        let repeated = model.fixture.undo(run_index, false);
        prop_assert_eq!(&model.fixture.list_tree(""), &original, "{:?}", repeated);
        model.fixture.undo(undo_index, false);
        prop_assert_eq!(&model.fixture.list_tree(""), &changed);
        model.fixture.undo(run_index, false);
        prop_assert_eq!(&model.fixture.list_tree(""), &original);
    }
}
