"""Whatever hangs, the report comes out and the process ends.

Each program waits for a time limit of several seconds, so they all run side by side.
"""

import signal
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.goroutines.helpers import PRELUDE, posix_only
from tests.reports.crashing import UNFLUSHED, assert_flushed, assert_one_report
from tests.support import path as path
from tests.support import run_program

pytestmark = posix_only

LISTENERS = """
        sys.excepthook = lambda *details: say("hook")
        atexit.register(say, "atexit")
"""
NO_THREADS = """
        def refuse(thread):
            raise RuntimeError("can't start new thread")

        def crash():
            threading.Thread.start = refuse
            panic("boom")
"""
PROGRAMS = {
    "flush and handler": f"""{UNFLUSHED}
        import io

        class Stuck(io.RawIOBase):
            def flush(self):
                block()

        stuck = Stuck()
        atexit.register(block)
        go(panic, "boom").result()
    """,
    "hook": f"""{LISTENERS}
        sys.excepthook = lambda *details: block()
        run(panic, "boom")
    """,
    "value": f"""{LISTENERS}
        class Slow:
            def __str__(self):
                block()

        go(panic, Slow()).result()
    """,
    "cause": f"""{LISTENERS}
        class Slow(Exception):
            def __str__(self):
                block()

        def main():
            raise Panic("boom") from Slow()

        run(main)
    """,
    "stderr": f"""{LISTENERS}
        class Blocked:
            def write(self, text):
                block()

        sys.stderr = Blocked()
        go(panic, "boom").result()
    """,
    "worker": f"""{LISTENERS}
        import multiprocessing
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        multiprocessing.get_context("fork").Process(target=time.sleep, args=(90,)).start()
        run(panic, "boom")
    """,
    "writer, no threads": f"""{UNFLUSHED}{NO_THREADS}
        import select
        reader, writer = os.pipe()
        go(lambda: open(writer, "wb").write(bytes(10**7)))
        while select.select([], [writer], [], 0)[1]:
            time.sleep(0.01)
        go(lambda: (time.sleep(0.05), crash()))
        block()
    """,
    "handler, no threads": f"""{NO_THREADS}
        atexit.register(block)
        run(crash)
    """,
    "handler, no threads, off main": f"""{NO_THREADS}
        atexit.register(block)
        go(crash).result()
    """,
    "executor": """
        async def main():
            asyncio.get_running_loop().run_in_executor(None, block)
            panic("boom")

        run(main)
    """,
    "task": """
        async def stubborn():
            try:
                await forever()
            finally:
                await forever()

        async def main():
            go(stubborn)
            await asyncio.sleep(0)
            panic("boom")

        say(catch(run, main)[1])
    """,
}


@pytest.fixture(scope="module")
def hanging(tmp_path_factory):
    """Start every program. Return a function that waits for the one in which `name` hangs."""

    def run(source, folder):
        done = run_program(folder, PRELUDE + textwrap.dedent(source), PYTHONUNBUFFERED="")
        done.said, done.folder = done.stdout.splitlines(), folder
        return done

    with ThreadPoolExecutor(len(PROGRAMS)) as pool:
        started = {
            name: pool.submit(run, source, tmp_path_factory.mktemp("hanging"))
            for name, source in PROGRAMS.items()
        }
        yield lambda name: started[name].result()


@pytest.mark.parametrize("name", ["flush and handler", "writer, no threads"])
def test_a_flush_that_hangs_stops_neither_the_exit_nor_other_flushes(hanging, name):
    done = hanging(name)
    assert_one_report(done)
    assert_flushed(done, done.folder)


def test_atexit_handlers_run_although_the_hook_hangs(hanging):
    assert_one_report(hanging("hook"))
    assert hanging("hook").said == ["atexit"]


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("value", "panic: <Slow object: str() did not return>\n"),
        ("cause", "panic: boom\n"),
        ("stderr", "panic: boom\n"),
        ("worker", "panic: boom\n"),
    ],
)
def test_the_report_the_hook_and_the_handlers_get_past_one_thing_that_hangs(hanging, name, heading):
    done = hanging(name)
    assert_one_report(done, f"{heading}\ngoroutine ")
    assert done.said == ["hook", "atexit"]


def test_with_no_thread_to_keep_the_time_an_alarm_ends_the_process(hanging):
    assert_one_report(hanging("handler, no threads"))
    off_main = hanging("handler, no threads, off main")
    assert off_main.returncode == -signal.SIGALRM and off_main.stderr.startswith("panic: boom\n")


def test_a_stuck_executor_thread_does_not_hold_the_report_back(hanging):
    assert_one_report(hanging("executor"))


def test_a_task_that_ignores_cancellation_does_not_keep_the_panic_in_run(hanging):
    assert (hanging("task").returncode, hanging("task").said) == (0, ["boom"])
