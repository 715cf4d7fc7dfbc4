//! A workspace in a temporary directory, and runs whose records are kept in memory.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use guildhall_access::{
    AccessError, AccessResult, Author, Context, History, Journal, Ledger, Mounts, Node, OpenFile,
    OpenOptions, Originals, Record, RecordEnd, RecordId, StampLog, Undone, UserFiles, View,
    ambient,
};
use guildhall_policy::{GuestPath, Policy, PolicyFile, Subject};
use tempfile::TempDir;

pub(crate) const WORKSPACE: fn() -> GuestPath = GuestPath::workspace;

pub(crate) struct Fixture {
    directory: TempDir,
    pub(crate) database: Arc<Database>,
    pub(crate) policy_text: String,
    pub(crate) user_files: UserFiles,
}

#[derive(Default)]
pub(crate) struct Database {
    /// Each with the index of its run.
    records: Mutex<Vec<(Record, usize)>>,
    /// For each run, the run that it undoes if it is an undo.
    runs: Mutex<Vec<Option<usize>>>,
    pub(crate) is_failing: AtomicBool,
    pub(crate) sync_count: AtomicUsize,
}

pub(crate) struct Run {
    pub(crate) index: usize,
    pub(crate) view: View,
}

struct MemoryLedger {
    database: Arc<Database>,
    run_index: usize,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let directory = TempDir::new().unwrap();
        for name in ["workspace", "tmp", "originals", "user"] {
            fs::create_dir(directory.path().join(name)).unwrap();
        }
        let home = directory.path().canonicalize().unwrap().join("user");
        let git_configs = vec![home.join(".gitconfig")];
        let user_files = UserFiles { home: Some(home), git_configs, ..UserFiles::default() };
        Self { directory, database: Arc::default(), policy_text: String::new(), user_files }
    }

    /// `path` is relative to the workspace.
    pub(crate) fn get_path(&self, path: &str) -> PathBuf {
        self.directory.path().canonicalize().unwrap().join("workspace").join(path)
    }

    pub(crate) fn write(&self, path: &str, contents: &str) -> &Self {
        fs::write(self.create_parent(path), contents).unwrap();
        self
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.get_path(path)).unwrap()
    }

    pub(crate) fn symlink(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.create_parent(path)).unwrap();
        self
    }

    pub(crate) fn start_run(&self) -> Run {
        let (index, journal) = self.create_journal(None);
        let open = |path| ambient::open_folder(&self.get_path(path)).unwrap();
        let mounts = Mounts::default()
            .with_journalled(WORKSPACE(), open(""))
            .with(GuestPath::tmp(), open("../tmp"))
            .with_user_files(self.user_files.clone());
        let text = format!("version = 1\n[default]\n{}", self.policy_text);
        let file = PolicyFile::parse("policy.toml", text, &|path| path.into()).unwrap();
        let rights =
            Policy::default().with_chosen(file).unwrap().rights(Subject::named("kit", "ann"));
        let context = Context { journal: Some(journal), ..Context::default() };
        Run { index, view: View::new(rights, mounts, context) }
    }

    pub(crate) fn read_history(&self, run_index: usize) -> History {
        let runs = self.database.runs.lock().unwrap().clone();
        let mut is_undone = vec![false; runs.len()];
        for (index, undone) in runs.iter().enumerate().rev() {
            if let Some(undone) = undone.filter(|_| !is_undone[index]) {
                is_undone[undone] = true;
            }
        }
        let get_author = |index: usize| match index {
            _ if index == run_index => Author::ThisRun,
            _ if runs[index].is_some() => Author::Undo,
            _ if is_undone[index] => Author::UndoneRun,
            _ => Author::OtherRun,
        };
        let records = self.database.records.lock().unwrap().clone();
        let records =
            records.into_iter().map(|(record, index)| (record, get_author(index))).collect();
        let stamps = StampLog::read(File::open(self.get_stamps_path(run_index)).unwrap()).unwrap();
        History::new(records, &stamps, self.open_originals(), |root| ambient::open_folder(root))
    }

    /// Returns each path with its outcome.
    pub(crate) fn undo(&self, run_index: usize, force: bool) -> Vec<(String, Undone)> {
        let history = self.read_history(run_index);
        let (_, journal) = self.create_journal(Some(run_index));
        let outcomes = history.undo(&journal, force).into_iter();
        outcomes.map(|(location, outcome)| (location.path, outcome)).collect()
    }

    /// Returns the index of the latest run or undo.
    pub(crate) fn get_latest_run(&self) -> usize {
        self.database.runs.lock().unwrap().len() - 1
    }

    pub(crate) fn open_originals(&self) -> Originals {
        Originals(ambient::open_folder(&self.get_path("../originals")).unwrap())
    }

    /// Returns each entry beneath `path`, with the contents of files.
    pub(crate) fn list_tree(&self, path: &str) -> Vec<(String, Option<String>)> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.get_path(path)).unwrap().map(Result::unwrap) {
            let path = Path::new(path).join(entry.file_name()).to_str().unwrap().to_owned();
            let is_directory = entry.file_type().unwrap().is_dir();
            if is_directory {
                entries.extend(self.list_tree(&path));
            }
            let contents = (!is_directory).then(|| self.read(&path));
            entries.push((path, contents));
        }
        entries.sort();
        entries
    }

    fn create_parent(&self, path: &str) -> PathBuf {
        let path = self.get_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn get_stamps_path(&self, run_index: usize) -> PathBuf {
        self.get_path(&format!("../{run_index}.stamps"))
    }

    fn create_journal(&self, undone: Option<usize>) -> (usize, Arc<Journal>) {
        self.database.runs.lock().unwrap().push(undone);
        let run_index = self.get_latest_run();
        let ledger = Box::new(MemoryLedger { database: self.database.clone(), run_index });
        let stamps = File::create(self.get_stamps_path(run_index)).unwrap();
        (run_index, Journal::new(ledger, self.open_originals(), stamps))
    }
}

impl Run {
    /// Ends the current call, which closes its records, and starts another.
    pub(crate) fn end_call(&mut self) {
        self.view = self.view.for_call();
    }

    /// Ends the run as a kill does: no record is closed.
    pub(crate) fn kill(self) -> usize {
        std::mem::forget(self.view);
        self.index
    }

    pub(crate) fn finish(self) -> usize {
        self.index
    }

    pub(crate) fn open_for_writing(&self, path: &str, truncate: bool) -> AccessResult<OpenFile> {
        let options = OpenOptions { write: true, create: true, truncate, ..OpenOptions::READ };
        match self.view.open(&WORKSPACE(), path, options)? {
            Node::File { file, .. } => Ok(file),
            _ => Err(io::Error::from(io::ErrorKind::InvalidInput).into()),
        }
    }

    /// Overwrites in place, as `>` does.
    pub(crate) fn overwrite(&self, path: &str, contents: &str) -> AccessResult<()> {
        Ok(self.open_for_writing(path, true)?.write_at(contents.as_bytes(), 0)?)
    }

    pub(crate) fn append(&self, path: &str, contents: &str) -> AccessResult<()> {
        Ok(self.open_for_writing(path, false)?.append(contents.as_bytes())?)
    }

    /// Replaces atomically, as the Write tool does.
    pub(crate) fn write(&self, path: &str, contents: &str) -> AccessResult<()> {
        self.view.write(&WORKSPACE(), path, contents.as_bytes())
    }

    pub(crate) fn read(&self, path: &str) -> AccessResult<Vec<u8>> {
        self.view.read(&WORKSPACE(), path, u32::MAX.into())
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> AccessResult<()> {
        self.view.rename((&WORKSPACE(), from), (&WORKSPACE(), to))
    }

    pub(crate) fn remove(&self, path: &str) -> AccessResult<()> {
        self.view.remove_file(&WORKSPACE(), path)
    }

    pub(crate) fn create_directory(&self, path: &str) -> AccessResult<()> {
        self.view.create_folder(&WORKSPACE(), path, 0)
    }

    pub(crate) fn remove_directory(&self, path: &str) -> AccessResult<()> {
        self.view.remove_folder(&WORKSPACE(), path)
    }
}

impl MemoryLedger {
    fn update<T>(&self, update: impl FnOnce(&mut Vec<(Record, usize)>) -> T) -> io::Result<T> {
        match self.database.is_failing.load(Relaxed) {
            true => Err(io::ErrorKind::StorageFull.into()),
            false => Ok(update(&mut self.database.records.lock().unwrap())),
        }
    }
}

impl Ledger for MemoryLedger {
    fn insert(&self, records: &[Record], is_durable: bool) -> io::Result<Vec<RecordId>> {
        self.database.sync_count.fetch_add(is_durable.into(), Relaxed);
        self.update(|stored| {
            let insert = |record: &Record| {
                let id = stored.len() as RecordId;
                stored.push((Record { id, ..record.clone() }, self.run_index));
                id
            };
            records.iter().map(insert).collect()
        })
    }

    fn reopen(&self, id: RecordId) -> io::Result<()> {
        self.update(|stored| {
            stored[id as usize].0.after = None;
            stored[id as usize].0.after_stamp = None;
        })
    }

    fn close(&self, ends: &[RecordEnd]) -> io::Result<()> {
        self.update(|stored| {
            for end in ends {
                stored[end.id as usize].0.after = end.after.clone();
                stored[end.id as usize].0.after_stamp = Some(end.after_stamp);
            }
        })
    }
}

#[track_caller]
pub(crate) fn assert_asks<T>(result: AccessResult<T>, description: &str) {
    let error = result.err();
    assert!(matches!(error, Some(AccessError::Ask(_))), "{description}: {error:?}");
}

#[track_caller]
pub(crate) fn assert_denied<T>(result: AccessResult<T>, description: &str) {
    let error = result.err();
    assert!(matches!(error, Some(AccessError::Denied(_))), "{description}: {error:?}");
}
