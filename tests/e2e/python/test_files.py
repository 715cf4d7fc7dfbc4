"""Errors, modes, locks and databases."""

import errno
import fcntl
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile

import pytest


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def holding(script):
    """A child that has run `script`, and waits to be killed."""
    argv = [sys.executable, "-c", f"{script}; print(flush=True); input()"]
    child = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdout.readline() == b"\n"
    return child


def test_errors_have_the_numbers_and_words_of_linux():
    os.makedirs("a/b")
    for action, kind, message in [
        (lambda: open("x"), FileNotFoundError, "[Errno 2] No such file or directory: 'x'"),  # noqa: SIM115
        (lambda: open("a"), IsADirectoryError, "[Errno 21] Is a directory: 'a'"),  # noqa: SIM115
        (lambda: os.mkdir("a"), FileExistsError, "[Errno 17] File exists: 'a'"),
        (lambda: os.rmdir("a"), OSError, "[Errno 39] Directory not empty: 'a'"),
    ]:
        with pytest.raises(OSError) as caught:
            action()
        assert (caught.type, str(caught.value)) == (kind, message)
    assert type(OSError(errno.EACCES, os.strerror(13))) is PermissionError


@pytest.mark.parametrize("action", [open, os.listdir, os.makedirs, os.stat, shutil.rmtree])
def test_an_empty_path_is_not_the_working_folder(action):
    with pytest.raises(FileNotFoundError):
        action("")


def test_the_working_folder_has_one_name(tmp_path):
    os.makedirs("a/b")
    os.chdir("a/b/../.")
    assert os.getcwd() == f"{tmp_path}/a"


def test_modes_are_set_seen_and_copied():
    os.mkdir("a")
    os.close(os.open("a/private", os.O_CREAT | os.O_EXCL, 0o600))
    with open("a/script", "w") as file:
        assert not os.access("a/script", os.X_OK)
        os.fchmod(file.fileno(), 0o755)
    shutil.copytree("a", "b")
    assert (mode("b/private"), mode("b/script")) == (0o600, 0o755)
    assert os.access("b/script", os.X_OK) and os.stat("b").st_uid == os.getuid()


def test_temporary_files_work():
    with (
        tempfile.NamedTemporaryFile("w+", suffix=".txt") as named,
        tempfile.TemporaryFile() as bare,
    ):
        named.write("a")
        named.flush()
        subprocess.run(["cat", named.name], stdout=bare, check=True)
        bare.seek(0)
        assert (bare.read(), mode(named.name)) == (b"a", 0o600)
    assert not os.path.exists(named.name)


def test_an_unbuffered_write_is_whole():
    with open("a", "wb", buffering=0) as file:
        assert file.write(bytes(9_000_000)) == 9_000_000


@pytest.mark.parametrize("name", ["flock", "lockf"])
def test_a_lock_holds_until_its_process_is_killed(name):
    lock = getattr(fcntl, name)
    child = holding(f"import fcntl; file = open('a', 'w'); fcntl.{name}(file, fcntl.LOCK_EX)")
    with child, open("a", "r+") as file:
        with pytest.raises(BlockingIOError):
            lock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        child.kill()
        lock(file.fileno(), fcntl.LOCK_EX)


def test_closing_a_file_frees_its_lock():
    with open("a", "w") as first, open("a") as second:
        fcntl.flock(first, fcntl.LOCK_EX)
        with pytest.raises(BlockingIOError):
            fcntl.flock(second, fcntl.LOCK_EX | fcntl.LOCK_NB)
        first.close()
        fcntl.flock(second, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_database_is_locked_until_its_writer_is_killed():
    db = sqlite3.connect("db", timeout=0)
    db.executescript("create table t (a); insert into t values (1)")
    script = "import sqlite3; db = sqlite3.connect('db'); db.execute('pragma cache_size = 1')"
    with holding(f"{script}; db.execute('insert into t values (zeroblob(999999))')") as child:
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            db.execute("insert into t values (2)")
        db.rollback()
        child.kill()
    assert db.execute("select * from t").fetchall() == [(1,)]
    assert os.listdir() == ["db"]
    db.close()


def test_one_connection_reads_while_another_writes():
    writer, reader = sqlite3.connect("db"), sqlite3.connect("db", timeout=0)
    writer.execute("create table t (a)")
    writer.execute("insert into t values (1)")
    assert reader.execute("select * from t").fetchall() == []
    with pytest.raises(sqlite3.OperationalError, match="locked"):
        reader.execute("insert into t values (2)")
    reader.rollback()
    writer.commit()
    assert reader.execute("select * from t").fetchall() == [(1,)]
    writer.close()
    reader.close()
