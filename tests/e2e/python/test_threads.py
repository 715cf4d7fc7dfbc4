"""Threads, pools and asyncio."""

import asyncio
import contextvars
import multiprocessing
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed

import pytest


def started(target, *args, **options):
    thread = threading.Thread(target=target, args=args, **options)
    thread.start()
    return thread


def test_workers_wait_on_a_queue_and_go_on_afterwards():
    tasks, totals = queue.Queue(maxsize=2), []

    def work():
        total = 0
        for item in iter(tasks.get, None):
            total += item
            tasks.task_done()
        totals.append(total)

    workers = [started(work), started(lambda: work())]
    for batch in (range(10), range(10, 20)):
        for item in batch:
            tasks.put(item)
        tasks.join()
    for _ in workers:
        tasks.put(None)
    for worker in workers:
        worker.join()
    assert (len(totals), sum(totals)) == (2, 190)


def test_a_thread_that_loops_until_told_lets_the_main_one_run():
    class Spinner(threading.Thread):
        __turns, is_wanted = 0, True

        def run(self):
            super().run()
            while self.is_wanted:
                self.__turns += 1
            self.turns = self.__turns

    spinner = Spinner()
    spinner.start()
    time.sleep(0.02)
    spinner.is_wanted = False
    spinner.join()
    assert spinner.turns > 0


def test_a_main_thread_that_only_polls_lets_a_timer_fire():
    fired = []
    threading.Timer(0.01, fired.append, [1]).start()
    cancelled = threading.Timer(60, fired.append, [2])
    cancelled.start()
    while not fired:
        pass
    cancelled.cancel()
    cancelled.join()
    assert fired == [1]


@pytest.mark.parametrize("kind", ["Lock", "RLock", "Condition", "Semaphore"])
def test_a_lock_excludes_across_a_sleep(kind):
    lock, log = getattr(threading, kind)(), []

    def work(name):
        with lock:
            log.append(name)
            time.sleep(0.002)
            log.append(name)

    threads = [started(work, name) for name in "abc"]
    work("main")
    for thread in threads:
        thread.join()
    assert len(log) == 8 and log[::2] == log[1::2]


def test_a_threads_functions_mean_what_they_say():
    def first(items):
        return next(items)

    def work(a, *, b=2):
        def numbers():
            yield from range(3)

        class Local:
            def get(self):
                return b

        try:
            first(iter([]))
        except StopIteration:
            a += 1
        for x, y in zip(numbers(), [n * 2 for n in range(3)], strict=True):
            if x == 1:
                continue
            a += y
        else:
            a += Local().get()
        return f"{str(a)!r:>4}", sorted([1, 2], key=lambda n: -abs(n)), eval("b")

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work, 1).result() == work(1) == (" '8'", [2, 1], 2)


def test_each_thread_has_its_own_name_locals_and_context():
    local, variable = threading.local(), contextvars.ContextVar("variable")
    both, seen = threading.Barrier(2), set()

    def work(value):
        local.value = value
        variable.set(value)
        both.wait()
        seen.add((threading.current_thread().name, local.value, variable.get()))

    for thread in [started(work, 1, name="a"), started(work, 2, name="b")]:
        thread.join()
    assert seen == {("a", 1, 1), ("b", 2, 2)} and not hasattr(local, "value")


def test_a_pool_overlaps_its_tasks_and_keeps_timeouts_and_errors():
    release = threading.Event()
    with ThreadPoolExecutor(40) as pool:
        slow = [pool.submit(release.wait) for _ in range(39)]
        with pytest.raises(TimeoutError):
            slow[0].result(timeout=0.01)
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()
        release.set()
        assert [future.result() for future in as_completed(slow)] == [True] * 39


def test_a_thread_reads_a_child_that_the_main_one_talks_to():
    script = "import sys\nfor line in sys.stdin: print(line.upper(), end='', flush=True)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, bufsize=1, **pipes) as child:
        lines = queue.SimpleQueue()

        def read():
            for line in child.stdout:
                lines.put(line)

        threads = [started(read), started(child.wait)]
        for word in ("a\n", "b\n"):
            child.stdin.write(word)
            assert lines.get() == word.upper()
        child.stdin.close()
        for thread in threads:
            thread.join()


def extended(items):
    items.append(0)
    return items


def test_process_pools_copy_their_arguments():
    items = [1]
    with ProcessPoolExecutor(2) as pool:
        assert list(pool.map(extended, [items, [2]])) == [[1, 0], [2, 0]]
    with multiprocessing.Pool(2) as pool:
        assert pool.starmap(pow, [(2, 3), (3, 2)]) == [8, 9]
        assert pool.apply_async(extended, [items]).get(60) == [1, 0]
    assert items == [1]


def test_a_process_has_an_exit_code_and_can_be_ended():
    failing = multiprocessing.Process(target=sys.exit, args=[3])
    endless = multiprocessing.Process(target=time.sleep, args=[600])
    for process in (failing, endless):
        process.start()
    endless.terminate()
    for process in (failing, endless):
        process.join()
    assert (failing.exitcode, endless.exitcode) == (3, -15)


def test_asyncio_runs_tasks_threads_and_children():
    async def after(seconds, value):
        await asyncio.sleep(seconds)
        return value

    async def main():
        assert await asyncio.gather(after(0.02, "a"), after(0.01, "b")) == ["a", "b"]
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(after(600, None), 0.01)
        assert await asyncio.to_thread(asyncio.run, after(0.01, "c")) == "c"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = await asyncio.create_subprocess_shell("cat; exit 3", **pipes)
        assert await child.communicate(b"d" * 10**6) == (b"d" * 10**6, None)
        return child.returncode

    assert asyncio.run(main()) == 3


def test_a_loop_runs_in_a_thread_of_its_own():
    loop = asyncio.new_event_loop()
    thread = started(loop.run_forever)
    assert asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01, "a"), loop).result() == "a"
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
