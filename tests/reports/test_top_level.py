"""A panic leaves `run`, and is the crash only if it reaches the top of the program."""

import asyncio
import subprocess
import sys
import time
import weakref

import pytest

from goerr import go, run
from tests.goroutines.helpers import fail_async, forever
from tests.reports.crashing import assert_one_report
from tests.reports.reading import functions
from tests.support import environment, fail
from tests.support import path as path

# Wraps the hook that it finds, as error trackers do.
TRACKER = """
        def track():
            previous = sys.excepthook

            def hook(kind, exception, traceback):
                os.write(2, b"hook called\\n")
                say(kind.__name__, exception)
                previous(kind, exception, traceback)

            sys.excepthook = hook
"""


@pytest.fixture(autouse=True)
def restore_hook(monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)


class Failure(Exception):
    """Unlike a built-in exception, it can be referred to weakly."""


@pytest.mark.parametrize("main", [fail, fail_async])
def test_the_caller_can_catch_a_panic_and_goerr_does_not_keep_it(main, no_gc):
    try:
        run(main, Failure)
    except Failure as failure:
        alive = weakref.ref(failure)
    assert alive() is None


def test_hooks_do_not_pile_up():
    hooks = []
    for _ in range(2):
        with pytest.raises(KeyError):
            run(fail, KeyError())
        hooks.append(sys.excepthook)
    assert hooks[0] is hooks[1]


def test_a_run_that_succeeds_installs_no_hook():
    run(asyncio.sleep, 0)
    assert sys.excepthook is sys.__excepthook__


def test_leftover_tasks_generators_and_executor_threads_end_before_the_panic_leaves(caplog):
    ended, kept = [], []

    async def task(failure=None):
        try:
            await forever()
        finally:
            await asyncio.sleep(0)
            ended.append("task")
            if failure:
                raise failure

    async def generator():
        try:
            yield
        finally:
            ended.append("generator")

    async def main():
        kept.extend([go(task), asyncio.create_task(task(OSError("in cleanup"))), generator()])
        await anext(kept[-1])
        asyncio.get_running_loop().run_in_executor(
            None, lambda: (time.sleep(0.1), ended.append("thread"))
        )
        await asyncio.sleep(0)
        raise KeyError

    with pytest.raises(KeyError):
        run(main)
    assert sorted(ended) == ["generator", "task", "task", "thread"]
    assert "OSError: in cleanup" in caplog.text


@pytest.mark.parametrize("kind", ["", "async "])
@pytest.mark.parametrize("mode", "01")
def test_at_the_top_the_report_has_every_panic_and_only_mains_frames(program, kind, mode):
    done = program(
        f"""
        def replace():
            recover()
            panic("second")

        @gofunc
        {kind}def main():
            defer(replace)
            panic("first")

        def host():
            try:
                run(main)
            finally:
                say("host unwound")

        host()
        """,
        GOERR_OPEN_CODE=mode,
    )
    assert (done.returncode, done.said) == (2, ["host unwound"])
    assert done.stderr.startswith("panic: first [recovered]\n\tpanic: second\n\ngoroutine 1 [")
    assert functions(done.stderr) == ["replace", "main"]


@pytest.mark.parametrize(
    "later",
    ["raise ValueError('later')", "set_crash_handler(say); run(panic, ValueError('later'))"],
)
def test_a_later_exception_that_is_no_crash_is_pythons_to_report(program, later):
    done = program(f"catch(run, panic, 'caught'); {later}")
    assert done.returncode == 1
    assert done.stderr.startswith("Traceback") and done.stderr.endswith("ValueError: later\n")


@pytest.mark.parametrize(
    "host",
    [
        "import code; code.InteractiveInterpreter(globals()).runsource('run(panic, 1)')",
        "try: run(panic, 1)\nexcept Panic: sys.excepthook(*sys.exc_info())",
    ],
)
def test_a_host_that_calls_the_hook_to_show_a_panic_carries_on(program, host):
    done = program(f"{host}\nsay('carried on')")
    assert (done.returncode, done.said) == (0, ["carried on"])
    assert done.stderr.endswith("goerr.Panic: 1\n")


def test_an_interactive_prompt_survives():
    done = subprocess.run(
        [sys.executable, "-i", "-c", "from goerr import *; run(panic, 'in the script')"],
        input="run(panic, 'at the prompt')\nprint('alive')\n",
        env=environment(),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stdout) == (0, "alive\n")
    assert "Panic: in the script" in done.stderr and "Panic: at the prompt" in done.stderr


@pytest.mark.parametrize(
    "crash",
    [
        "track(); run(panic, 'boom')",
        "track(); go(panic, 'boom').result()",
        "track(); catch(run, panic, 'caught'); go(panic, 'boom').result()",
        "catch(run, panic, 'caught'); track(); run(panic, 'boom')",
        "catch(run, panic, 'caught'); track(); go(panic, 'boom').result()",
    ],
)
def test_the_programs_hook_hears_of_a_crash_once_after_the_report(program, crash):
    done = program(f"""{TRACKER}
        atexit.register(say, "atexit")
        {crash}
        """)
    assert_one_report(done)
    assert done.said == ["Panic boom", "atexit"]
    assert "goroutine" in done.stderr.partition("hook called")[0]


@pytest.mark.parametrize("hook", ["sys.exit(0)", "1 / 0"])
def test_a_hook_that_fails_changes_neither_the_status_nor_the_cleanup(program, hook):
    done = program(f"""
        atexit.register(say, "atexit")
        sys.excepthook = lambda *details: {hook}
        run(panic, "boom")
        """)
    assert_one_report(done)
    assert done.said == ["atexit"]


def test_a_crash_while_run_cancels_leftover_tasks_also_shows_mains_panic(program):
    done = program("""
        @gofunc
        async def leftover():
            defer(panic, "boom")
            await forever()

        async def main():
            go(leftover)
            await asyncio.sleep(0)
            panic("the cause")

        run(main)
        """)
    assert done.returncode == 2 and "panic: boom\n" in done.stderr
    assert "\nmain had failed: the cause\n__main__.main(...)\n" in done.stderr
