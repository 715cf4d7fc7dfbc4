//! The user's SQLite databases, opened in the sandbox beside native programs.
//!
//! Closing any descriptor of a file releases this process's locks on it, so no test reads a
//! database's files directly while its native connection is open.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, ChildStdout, Stdio};
use std::thread;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use crate::support::{Ran, Terminal, World, assert_has, finish};

const JOURNAL_MODES: [&str; 2] = ["delete", "wal"];
const DATABASE: &str = "workspace/app.db";
const READ_ONLY_POLICY: &str = "[default]\nwrite = []";
const COUNT: &str = "select count(*) from items";
const INSERT: &str = "insert into items values (2)";
/// Changes more pages than the cache holds, so that they are written before the commit.
const SPILL: &str = "pragma cache_size = 1; begin; insert into items values (zeroblob(999999))";

/// A guest that runs one statement at a time.
struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Session {
    fn start(world: &World) -> Self {
        let mut command = world.exec(&["python3", "-c", include_str!("databases/session.py")]);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn send(&mut self, expression: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{expression}").unwrap();
    }

    fn receive(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    fn evaluate(&mut self, expression: &str) -> String {
        self.send(expression);
        self.receive()
    }

    /// Returns the rows of `sql`, or the name of its error.
    fn query(&mut self, sql: &str) -> String {
        self.query_connection("first", sql)
    }

    fn query_connection(&mut self, name: &str, sql: &str) -> String {
        self.evaluate(&format!("connect({name:?}).execute({sql:?}).fetchall()"))
    }

    #[track_caller]
    fn execute(&mut self, script: &str) {
        for sql in script.split("; ") {
            assert_eq!(self.query(sql), "[]", "{sql}");
        }
    }

    fn finish(self) -> Ran {
        self.child.wait_with_output().unwrap().into()
    }

    fn kill(mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// Returns a world whose database has one item, and no connection.
fn create_world(journal_mode: &str) -> World {
    let world = World::new();
    let schema = "create table items (value); insert into items values (1)";
    connect(&world)
        .execute_batch(&format!("pragma journal_mode = {journal_mode}; {schema}"))
        .unwrap();
    world
}

/// Returns a native connection that never waits for a lock.
fn connect(world: &World) -> Connection {
    let connection = Connection::open(world.path(DATABASE)).unwrap();
    connection.busy_timeout(Duration::ZERO).unwrap();
    connection
}

fn query_integer(connection: &Connection, sql: &str) -> i64 {
    connection.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[track_caller]
fn assert_intact(world: &World, expected_count: i64) {
    let native = connect(world);
    let report: String = native.query_row("pragma integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(report, "ok");
    assert_eq!(query_integer(&native, COUNT), expected_count);
}

#[track_caller]
fn assert_busy(connection: &Connection, sql: &str) {
    let error = connection.execute_batch(sql).unwrap_err();
    assert_eq!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy), "{error}");
}

fn list_workspace(world: &World) -> Vec<String> {
    world.tree("workspace").into_keys().collect()
}

#[test]
fn a_guest_respects_native_locks_and_leaves_a_live_journal() {
    let world = create_world("delete");
    let native = connect(&world);
    let mut guest = Session::start(&world);
    native.execute_batch(&format!("pragma synchronous = off; begin; {INSERT}")).unwrap();
    assert_eq!(guest.query(COUNT), "[(1,)]");
    assert_eq!(guest.query(INSERT), "SQLITE_BUSY");
    assert!(world.path("workspace/app.db-journal").exists());
    native.execute_batch(&format!("commit; {SPILL}")).unwrap();
    assert_eq!(guest.query(COUNT), "SQLITE_BUSY");
    native.execute_batch("commit").unwrap();
    assert_eq!(guest.query(COUNT), "[(3,)]");
    assert_intact(&world, 3);
}

#[test]
fn native_programs_and_other_guests_respect_a_guests_locks() {
    let world = create_world("delete");
    let native = connect(&world);
    let mut guest = Session::start(&world);
    let mut other_guest = Session::start(&world);
    guest.execute("begin");
    assert_eq!(guest.query(COUNT), "[(1,)]");
    // Closing another descriptor of the file in the host does not release the lock.
    assert_eq!(guest.evaluate("open('app.db', 'rb').close()"), "None");
    assert_busy(&native, INSERT);
    guest.execute(INSERT);
    assert_busy(&native, "begin immediate");
    assert_eq!(other_guest.query(INSERT), "SQLITE_BUSY");

    // A commit that waits for a reader keeps new readers out.
    native.execute_batch("begin").unwrap();
    assert_eq!(query_integer(&native, COUNT), 1);
    assert_eq!(guest.query("commit"), "SQLITE_BUSY");
    assert_eq!(other_guest.query(COUNT), "SQLITE_BUSY");
    native.execute_batch("commit").unwrap();
    guest.execute("commit");
    assert_eq!(other_guest.query(COUNT), "[(2,)]");
    assert_intact(&world, 2);
}

#[test]
fn a_guest_writer_waits_for_its_busy_timeout() {
    for journal_mode in JOURNAL_MODES {
        let world = create_world(journal_mode);
        let native = connect(&world);
        native.busy_timeout(Duration::from_secs(200)).unwrap();
        let mut guest = Session::start(&world);
        assert_eq!(guest.query("pragma busy_timeout = 200000"), "[(200000,)]");
        native.execute_batch(&format!("begin; {INSERT}")).unwrap();
        guest.send(&format!("connect('first').execute({INSERT:?}).rowcount"));
        thread::sleep(Duration::from_millis(300));
        native.execute_batch("commit").unwrap();
        assert_eq!(guest.receive(), "1");
        assert_intact(&world, 3);
    }
}

#[test]
fn a_killed_guest_releases_its_locks_and_commits_nothing() {
    for journal_mode in JOURNAL_MODES {
        let world = create_world(journal_mode);
        let native = connect(&world);
        assert_eq!(query_integer(&native, COUNT), 1);
        let mut guest = Session::start(&world);
        guest.execute(&format!("{INSERT}; {SPILL}"));
        assert_busy(&native, INSERT);
        guest.kill();
        native.execute_batch(INSERT).unwrap();
        assert_intact(&world, 3);
    }
}

#[test]
fn locks_end_with_a_guest_while_its_host_keeps_running() {
    for journal_mode in JOURNAL_MODES {
        let world = create_world(journal_mode);
        let mut guest = Session::start(&world);
        let child = format!(
            "import os, sqlite3; db = sqlite3.connect('app.db'); db.executescript('{SPILL}'); os._exit(7)"
        );
        let run_child = format!("__import__('subprocess').call(['python3', '-c', {child:?}])");
        assert_eq!(guest.evaluate(&run_child), "7");
        connect(&world).execute_batch(INSERT).unwrap();
        assert_intact(&world, 2);
    }
}

#[test]
fn a_hot_journal_is_rolled_back_only_with_permission_to_write() {
    let world = create_world("delete");
    let mut writer = Session::start(&world);
    writer.execute(SPILL);
    writer.kill();
    let files = world.tree("workspace");
    assert!(files.contains_key("app.db-journal"));

    let mut guest = Session::start(world.policy(READ_ONLY_POLICY));
    assert_eq!(guest.query(COUNT), "SQLITE_READONLY_ROLLBACK");
    assert_has(&guest.finish().stderr, "/workspace/app.db-journal is the hot journal");
    assert!(world.tree("workspace") == files);

    assert_eq!(Session::start(world.policy("")).query(COUNT), "[(1,)]");
    assert_eq!(list_workspace(&world), ["app.db"]);
    assert_intact(&world, 1);
}

#[test]
fn a_query_changes_no_file_and_needs_no_permission_to_write() {
    let script = format!("import sqlite3; print(*sqlite3.connect('app.db').execute('{COUNT}'))");
    for journal_mode in JOURNAL_MODES {
        let world = create_world(journal_mode);
        fs::hard_link(world.path(DATABASE), world.path("link.db")).unwrap();
        let files = world.tree("workspace");
        for policy in ["", READ_ONLY_POLICY, "[default]\nask.write = ['/workspace']"] {
            let command = world.policy(policy).exec(&["python3", "-c", &script]);
            let output = Terminal::start(&command, false).finish();
            assert_eq!(output.stderr, "");
            assert_eq!(output.ok(), "(1,)\n");
            assert!(world.tree("workspace") == files, "{journal_mode}, {policy}");
            assert_eq!(fs::metadata(world.path(DATABASE)).unwrap().nlink(), 2);
        }
    }
}

#[test]
fn a_write_asks_for_approval_or_is_denied() {
    let script = format!("import sqlite3; sqlite3.connect('app.db').executescript('{INSERT}')");
    for journal_mode in JOURNAL_MODES {
        let world = create_world(journal_mode);
        let files = world.tree("workspace");
        let stderr = world.policy(READ_ONLY_POLICY).python(&script).stderr;
        assert_has(&stderr, "attempt to write a readonly database");
        assert_has(&stderr, "write /workspace/app.db");
        assert!(world.tree("workspace") == files);

        world.policy("[default]\nask.write = ['/workspace']");
        let mut terminal = Terminal::start(&world.exec(&["python3", "-c", &script]), false);
        assert_has(&terminal.answer("r"), "asks to write /workspace/app.db\r");
        terminal.finish().ok();
        assert_intact(&world, 2);
    }
}

#[test]
fn a_reader_sees_commits_that_are_only_in_the_log() {
    for policy in ["", READ_ONLY_POLICY] {
        let world = create_world("wal");
        let native = connect(&world);
        native.execute_batch(INSERT).unwrap();
        let mut guest = Session::start(world.policy(policy));
        guest.execute("begin");
        assert_eq!(guest.query(COUNT), "[(2,)]");
        native.execute_batch(INSERT).unwrap();
        assert_eq!(query_integer(&native, "pragma wal_checkpoint(truncate)"), 1, "expected busy");
        assert_eq!(guest.query(COUNT), "[(2,)]");
        guest.execute("commit");
        assert_eq!(guest.query(COUNT), "[(3,)]");
        assert_eq!(query_integer(&native, "pragma wal_checkpoint(truncate)"), 0);
        assert_eq!(guest.finish().stderr, "");
    }
}

#[test]
fn the_log_of_a_crashed_writer_is_read_and_left_unchanged() {
    let world = create_world("wal");
    let mut writer = Session::start(&world);
    writer.execute(&format!("{INSERT}; {SPILL}"));
    writer.kill();
    for _ in ["with -shm", "without -shm"] {
        let files = world.tree("workspace");
        let mut guest = Session::start(&world);
        assert_eq!(guest.query(COUNT), "[(2,)]");
        assert_eq!(guest.finish().stderr, "");
        assert!(world.tree("workspace") == files);
        if files.contains_key("app.db-shm") {
            fs::remove_file(world.path("workspace/app.db-shm")).unwrap();
        }
    }
    let mut guest = Session::start(&world);
    guest.execute(INSERT);
    guest.finish().ok();
    assert_intact(&world, 3);
}

#[test]
fn a_private_index_notices_programs_that_arrive_later() {
    let world = create_world("wal");
    let mut guest = Session::start(&world);
    let insert_and_checkpoint = format!("{INSERT}; pragma wal_checkpoint(truncate)");
    assert_eq!(guest.query(COUNT), "[(1,)]");
    connect(&world).execute_batch(&insert_and_checkpoint).unwrap();
    guest.execute("begin");
    assert_eq!(guest.query(COUNT), "[(2,)]");
    connect(&world).execute_batch(&insert_and_checkpoint).unwrap();
    guest.execute("pragma shrink_memory");
    assert_eq!(guest.query(COUNT), "[(2,)]");
    assert_eq!(guest.query(INSERT), "SQLITE_BUSY");
    guest.execute("rollback");
    connect(&world).execute_batch("pragma wal_checkpoint(truncate)").unwrap();
    assert_eq!(guest.query(COUNT), "[(3,)]");

    // The shared index is built from an empty log, as the private one was.
    connect(&world).execute_batch(&insert_and_checkpoint).unwrap();
    let native = connect(&world);
    assert_eq!(query_integer(&native, COUNT), 4);
    assert_eq!(guest.query(COUNT), "[(4,)]");
}

#[test]
fn a_checkpoint_that_no_lock_could_prevent_fails_the_read() {
    let world = create_world("wal");
    let mut guest = Session::start(&world);
    guest.execute("begin");
    assert_eq!(guest.query("select count(*) from sqlite_schema"), "[(1,)]");
    connect(&world).execute_batch(&format!("{INSERT}; pragma wal_checkpoint")).unwrap();
    assert_eq!(guest.query(COUNT), "SQLITE_BUSY_SNAPSHOT");
    guest.execute("rollback");
    assert_eq!(guest.query(COUNT), "[(2,)]");
    assert_has(&guest.finish().stderr, "ran a checkpoint during a read transaction");
}

#[test]
fn two_connections_share_a_log_and_the_last_one_removes_it() {
    let world = create_world("wal");
    let mut guest = Session::start(&world);
    guest.execute("begin");
    assert_eq!(guest.query("select count(*) from sqlite_schema"), "[(1,)]");
    assert_eq!(guest.query_connection("second", INSERT), "[]");
    assert_has(&guest.query_connection("second", "pragma wal_checkpoint"), ", 0)]");
    assert_eq!(guest.query(COUNT), "[(1,)]");
    guest.execute("commit");
    assert_eq!(guest.query(COUNT), "[(2,)]");
    assert_eq!(
        guest.evaluate("connect('second').close(), connect('first').close()"),
        "(None, None)"
    );
    assert_eq!(list_workspace(&world), ["app.db"]);
    assert_intact(&world, 2);
}

#[test]
fn the_closing_checkpoint_includes_other_programs_commits() {
    let world = create_world("wal");
    let mut guest = Session::start(&world);
    guest.execute(INSERT);
    connect(&world).execute_batch(&format!("{SPILL}; commit")).unwrap();
    guest.finish().ok();
    assert_eq!(list_workspace(&world), ["app.db"]);
    assert_intact(&world, 3);
}

#[test]
fn a_log_with_several_index_regions_is_shared() {
    let world = create_world("delete");
    let native = connect(&world);
    native.execute_batch("pragma page_size = 512; vacuum; pragma wal_autocheckpoint = 0").unwrap();
    let mut guest = Session::start(&world);
    assert_eq!(guest.query("pragma journal_mode = wal"), "[('wal',)]");
    assert_eq!(guest.query("pragma wal_autocheckpoint = 0"), "[(0,)]");
    let insert_large = "insert into items values (randomblob(3000000))";
    let digest = "select sum(unicode(hex(substr(value, -1)))) from items";
    for _ in 0..2 {
        for _ in 0..2 {
            guest.execute(insert_large);
            native.execute_batch(insert_large).unwrap();
            assert_eq!(guest.query(digest), format!("[({},)]", query_integer(&native, digest)));
        }
        assert_eq!(guest.query("pragma wal_checkpoint(truncate)"), "[(0, 0, 0)]");
    }
    assert_intact(&world, 9);
}

#[test]
fn a_reader_recovers_from_a_torn_index_header() {
    for policy in ["", READ_ONLY_POLICY] {
        let world = create_world("wal");
        let mut writer = Session::start(&world);
        writer.execute(INSERT);
        let mut guest = Session::start(world.policy(policy));
        assert_eq!(guest.query(COUNT), "[(2,)]");
        writer.kill();
        let index = fs::File::options().write(true).open(world.path("workspace/app.db-shm"));
        index.unwrap().write_all(&[0xff; 12]).unwrap();
        assert_eq!(guest.query(COUNT), "[(2,)]");
    }
}

#[test]
fn journal_and_locking_modes_can_be_changed() {
    let world = create_world("delete");
    fs::set_permissions(world.path(DATABASE), fs::Permissions::from_mode(0o600)).unwrap();
    let mut guest = Session::start(&world);
    for (setting, value) in [
        ("journal_mode", "wal"),
        ("locking_mode", "exclusive"),
        ("locking_mode", "normal"),
        ("journal_mode", "truncate"),
        ("journal_mode", "persist"),
        ("journal_mode", "delete"),
    ] {
        // SQLite itself, on any VFS, leaves WAL mode without discarding a stale page cache.
        assert_has(&guest.query(COUNT), ",)]");
        assert_eq!(guest.query(&format!("pragma {setting} = {value}")), format!("[('{value}',)]"));
        guest.execute(INSERT);
        for entry in fs::read_dir(world.path("workspace")).unwrap() {
            assert_eq!(entry.unwrap().metadata().unwrap().mode() & 0o777, 0o600);
        }
        if value == "exclusive" {
            assert_busy(&connect(&world), COUNT);
        } else {
            connect(&world).execute_batch(INSERT).unwrap();
        }
    }
    assert_intact(&world, 12);
}

#[test]
fn a_hard_linked_database_is_not_replaced_under_another_connection() {
    let world = create_world("wal");
    fs::hard_link(world.path(DATABASE), world.path("link.db")).unwrap();
    let original = fs::read(world.path("link.db")).unwrap();
    let native = connect(&world);
    assert_eq!(query_integer(&native, COUNT), 1);
    let mut guest = Session::start(&world);
    assert_eq!(guest.query(INSERT), "SQLITE_BUSY");
    assert_has(&guest.finish().stderr, "/workspace/app.db has other hard links");
    drop(native);

    let script = format!("import sqlite3; sqlite3.connect('app.db').executescript('{INSERT}')");
    world.python(&script).ok();
    assert_intact(&world, 2);
    assert!(fs::read(world.path("link.db")).unwrap() == original);
}

#[test]
fn a_symbolic_link_leads_to_the_databases_own_log() {
    let world = create_world("wal");
    let native = connect(&world);
    native.execute_batch(INSERT).unwrap();
    world.link("workspace/alias.db", "app.db");
    let script = format!("import sqlite3; print(*sqlite3.connect('alias.db').execute('{COUNT}'))");
    assert_eq!(world.python(&script).ok(), "(2,)\n");
}

#[test]
fn attach_backup_uris_and_extensions_work() {
    let world = create_world("wal");
    let native = connect(&world);
    let search_index =
        "create virtual table notes using fts5(text); insert into notes values ('a b')";
    native.execute_batch(&format!("{INSERT}; {search_index}")).unwrap();
    let mut guest = Session::start(&world);
    let read_only = "connect('reader', 'mode=ro')";
    assert_eq!(guest.evaluate(&format!("{read_only}.execute('{COUNT}').fetchall()")), "[(2,)]");
    assert_eq!(guest.evaluate(&format!("{read_only}.execute('{INSERT}')")), "SQLITE_READONLY");
    assert_eq!(guest.evaluate(&format!("{read_only}.backup(sqlite3.connect('copy.db'))")), "None");
    guest.execute(&format!(
        "attach 'copy.db' as copy; begin; {INSERT}; insert into copy.items select * from main.items; commit; vacuum"
    ));
    assert_eq!(guest.query("select count(*) from copy.items"), "[(5,)]");
    assert_eq!(guest.query("select text from notes where notes match 'b'"), "[('a b',)]");
    assert_eq!(
        guest.query("select sqlite_version()"),
        guest.evaluate("[(sqlite3.sqlite_version,)]")
    );
    assert_eq!(guest.evaluate("sqlite3.connect('missing/app.db')"), "SQLITE_CANTOPEN");
    assert_eq!(guest.finish().stderr, "");
    assert_intact(&world, 3);
}

/// Moves a random amount between two accounts, and logs the transfer as an item.
const TRANSFER: &str = "
    insert into items values (abs(random() % 1000));
    update accounts set balance = balance - (select value from items order by rowid desc limit 1),
        padding = randomblob(900) where id = (select max(rowid) * 7 % 50 from items);
    update accounts set balance = balance + (select value from items order by rowid desc limit 1),
        transfers = transfers + 1 where id = (select max(rowid) * 11 % 50 from items)";
const CHECK_INVARIANTS: &str =
    "select sum(balance) = 0 and sum(transfers) + 1 = (select count(*) from items) from accounts";

/// Runs native transactions, each batch on a new connection, while `should_continue` is true.
fn run_native_transfers(world: &World, should_continue: impl Fn() -> bool) -> i64 {
    let mut committed_count = 0;
    for checkpoint_mode in ["passive", "truncate", "restart"].into_iter().cycle() {
        if !should_continue() {
            break;
        }
        let native = connect(world);
        native.busy_timeout(Duration::from_secs(200)).unwrap();
        native.execute_batch("pragma synchronous = off; pragma wal_autocheckpoint = 20").unwrap();
        for _ in 0..10 {
            assert_eq!(query_integer(&native, CHECK_INVARIANTS), 1);
            native.execute_batch(&format!("begin immediate; {TRANSFER}; commit")).unwrap();
            committed_count += 1;
        }
        native.busy_timeout(Duration::from_millis(20)).unwrap();
        // Its result is a row that says whether it was blocked, or an error if it was locked out.
        let checkpoint = native.execute_batch(&format!("pragma wal_checkpoint({checkpoint_mode})"));
        assert!(
            checkpoint
                .err()
                .is_none_or(|error| { error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) })
        );
        drop(native);
        thread::sleep(Duration::from_millis(10));
    }
    committed_count
}

#[test]
fn concurrent_native_and_guest_transactions_lose_nothing() {
    for journal_mode in JOURNAL_MODES {
        let world = create_world(journal_mode);
        let accounts = "
            create table accounts (id integer primary key, balance, transfers, padding);
            with ids(id) as (select 0 union select id + 1 from ids where id < 49)
            insert into accounts select id, 0, 0, randomblob(900) from ids";
        connect(&world).execute_batch(accounts).unwrap();
        let script = include_str!("databases/transfers.py");
        let run_guest = |role| -> i64 {
            let argv = ["python3", "-c", script, "200", TRANSFER, CHECK_INVARIANTS, role];
            finish(&mut world.exec(&argv)).ok().trim().parse().unwrap()
        };
        // The first run compiles the runtime, during which the native writer would only spin.
        world.python("").ok();
        let committed_count = thread::scope(|scope| {
            let guests =
                ["write", "write", "read"].map(|role| scope.spawn(move || run_guest(role)));
            let native_count =
                run_native_transfers(&world, || guests.iter().any(|guest| !guest.is_finished()));
            let [first_count, second_count, _] = guests.map(|guest| guest.join().unwrap());
            native_count + first_count + second_count
        });
        assert_eq!(query_integer(&connect(&world), CHECK_INVARIANTS), 1);
        assert_intact(&world, 1 + committed_count);
    }
}
