"""`subprocess`, descriptors and signals."""

import os
import select
import signal
import subprocess
import sys
import time
from subprocess import DEVNULL, PIPE, STDOUT, Popen, run

import pytest


def python(script):
    return [sys.executable, "-c", script]


def test_both_outputs_and_the_input_flow_at_once():
    data = os.urandom(2_000_000)
    script = "import os\nwhile part := os.read(0, 9999): os.write(1, part); os.write(2, part)"
    done = run(python(script), input=data, capture_output=True)
    assert done.stdout == done.stderr == data


def test_files_descriptors_and_pipes_serve_as_streams(tmp_path):
    (tmp_path / "in").write_text("b\na\n")
    with open(tmp_path / "in") as source, open(tmp_path / "out", "w") as sink:
        first = Popen(["sort"], stdin=source, stdout=PIPE)
        second = Popen(
            "cat; echo c >&2", shell=True, stdin=first.stdout, stdout=sink, stderr=STDOUT
        )
        first.stdout.close()
    assert (second.wait(), first.wait()) == (0, 0)
    assert (tmp_path / "out").read_text() == "a\nb\nc\n"


def test_a_child_gets_its_folder_environment_and_encoding(tmp_path):
    script = "import os; os.write(1, (os.getcwd() + os.environ['A']).encode('gbk') + b'\\r\\n')"
    output = subprocess.check_output(python(script), cwd=tmp_path, env={"A": "名"}, encoding="gbk")
    assert output == f"{tmp_path}名\n"


def test_a_timeout_keeps_the_output_so_far():
    with Popen(python("print('a', flush=True); input()"), stdin=PIPE, stdout=PIPE) as child:
        assert select.select([child.stdout], [], [])[0] == [child.stdout]
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.01)
        assert child.poll() is None
        os.kill(child.pid, signal.SIGTERM)
        assert (child.wait(), child.stdout.read()) == (-signal.SIGTERM, b"a\n")


def test_failures_to_start_read_as_they_do_natively():
    with pytest.raises(
        FileNotFoundError, match=r"^\[Errno 2\] No such file or directory: 'absent'$"
    ):
        run(["absent"])
    with pytest.raises(FileNotFoundError, match="/absent"):
        run(["true"], cwd="/absent")
    with pytest.raises(TypeError):
        run(["echo", 1])
    assert run("absent", shell=True, stderr=DEVNULL).returncode == 127


def test_the_older_ways_to_start_a_program_work():
    assert os.WEXITSTATUS(os.system("exit 4")) == 4
    assert subprocess.getstatusoutput("echo a; exit 1") == (1, "a")
    with os.popen("echo b") as output:
        assert output.read() == "b\n"
    done = run(python("import os; os.execvp('sh', ['sh', '-c', 'echo c; exit 5'])"), stdout=PIPE)
    assert (done.returncode, done.stdout) == (5, b"c\n")


def test_a_redirected_descriptor_holds_for_children_too(capfd):
    saved = os.dup(1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    run(["echo", "unheard"])
    os.dup2(saved, 1)
    os.close(saved)
    run(["echo", "heard"])
    assert capfd.readouterr().out == "heard\n"


def test_a_pipe_ends_and_breaks():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with pytest.raises(BlockingIOError):
        os.read(reader, 1)
    with os.fdopen(os.dup(writer), "w") as file:
        file.write("a")
    assert os.read(reader, 9) == b"a"
    os.close(reader)
    with pytest.raises(BrokenPipeError):
        os.write(writer, b"b")
    os.close(writer)


@pytest.mark.parametrize("work", [lambda: time.sleep(600), lambda: [0 for _ in iter(int, 1) if _]])
def test_an_alarm_interrupts(work):
    def expire(number, frame):
        raise TimeoutError

    former = signal.signal(signal.SIGALRM, expire)
    with pytest.raises(TimeoutError):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        work()
    assert (signal.alarm(9), signal.alarm(0)) == (0, 9)
    signal.signal(signal.SIGALRM, former)


def test_a_signal_with_no_handler_ends_the_program():
    done = run(python("import os; os.kill(os.getpid(), 15); print('alive')"), stdout=PIPE)
    assert done.stdout == b"" and done.returncode in (-15, 143)


def test_options_apply():
    done = run(
        [sys.executable, "-OO", "-X", "dev", "-Ibc", "assert False; print(__debug__)"], stdout=PIPE
    )
    assert done.stdout == b"False\n"
