"""Goexit, and panics around it: `runtime/crash_test.go`."""

import textwrap

import pytest

from goerr import defer, go, goexit, gofunc, recover
from tests.support import run_program

PRELUDE = "from goerr import defer, go, goexit, gofunc, panic, recover, run\n"
DEADLOCK = "fatal error: no goroutines (main called runtime.Goexit) - deadlock!\n"


@pytest.fixture
def printed_before_deadlock(tmp_path):
    def run(source):
        process = run_program(tmp_path, f"{PRELUDE}{textwrap.dedent(source)}\nrun(main)\n")
        assert (process.returncode, process.stderr) == (2, DEADLOCK)
        return process.stdout.split()

    return run


def test_goexit_runs_deferred_calls_and_shows_them_no_panic():
    """TestGoexitDefer"""
    seen = []

    @gofunc
    def work():
        defer(lambda: seen.append(recover()))
        goexit()
        seen.append("carried on")

    assert go(work).result() is None
    assert seen == [None]


def test_goexit_in_main_waits_for_the_others_and_then_fails(printed_before_deadlock):
    """TestGoexitDeadlock and TestGoexitCrash"""
    source = """
        import threading

        @gofunc
        def main():
            main_ended = threading.Event()
            defer(main_ended.set)
            first = go(lambda: (main_ended.wait(), print("first")))
            go(lambda: (first.result(), print("second")))
            goexit()
    """
    assert printed_before_deadlock(source) == ["first", "second"]


def test_goexit_during_a_panic_ends_the_panic(printed_before_deadlock):
    """TestGoexitInPanic"""
    source = """
        @gofunc
        def work():
            defer(lambda: print(recover()))
            defer(lambda: goexit())
            panic("boom")

        def main():
            go(work)
            goexit()
    """
    assert printed_before_deadlock(source) == ["None"]


def test_goexit_goes_on_after_a_panic_that_a_deferred_call_contains(printed_before_deadlock):
    """TestRecoveredPanicAfterGoexit"""
    source = """
        @gofunc
        def cleanup():
            defer(lambda: print(recover()))
            panic("boom")

        @gofunc
        def main():
            defer(cleanup)
            goexit()
    """
    assert printed_before_deadlock(source) == ["boom"]


@pytest.mark.parametrize("in_loop", [0, 2])
def test_goexit_resumes_after_the_panic_that_aborted_it(printed_before_deadlock, in_loop):
    """TestRecoverBeforePanicAfterGoexit and TestRecoverBeforePanicAfterGoexit2"""
    source = f"""
        @gofunc
        def work():
            for _ in range({in_loop}):
                defer(print, "older")
            defer(lambda: print(recover()))
            defer(lambda: panic("boom"))
            goexit()

        def main():
            work()
            print("carried on")
    """
    assert printed_before_deadlock(source) == ["boom", *["older"] * in_loop]
