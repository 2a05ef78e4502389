"""The stack in a crash report, `GOTRACEBACK` and `fatal`."""

import asyncio
import re
import sys
from functools import partial

import pytest

from goerr import defer, gofunc, panic, recover, scope
from tests.reports.reading import crash_report, functions, goroutines, heading, without_places
from tests.support import fail, run_program

SHOP = """\
import {library}
from goerr import defer, go, gofunc, panic, recover, run

def average(total):
    recover()
    return total / 0

@gofunc
{kind}def job():
    defer(average, 1)
    panic("first")

{kind}def serve():
    go(job)
    {wait}.Event().wait()

run(serve)
"""
THREADS = SHOP.format(library="threading", kind="", wait="threading")
TASKS = SHOP.format(library="asyncio", kind="async ", wait="await asyncio")
HEADING = """\
panic: first [recovered]
\tpanic: runtime error: integer divide by zero
[ZeroDivisionError: division by zero]
"""

shops = pytest.mark.parametrize("source", [THREADS, TASKS], ids=["thread", "task"])


@shops
def test_a_crash_has_gos_layout(tmp_path, source):
    process = run_program(tmp_path, source, GOTRACEBACK="")
    assert process.returncode == 2
    report = process.stderr.replace(str(tmp_path / "program.py"), "FILE")
    assert re.sub(r"goroutine [2-9] ", "goroutine N ", report) == (
        f"{HEADING}\n"
        "goroutine N [running]:\n"
        "__main__.average(...)\n\tFILE:6\n"
        "__main__.job(...)\n\tFILE:11\n"
        "created by __main__.serve in goroutine 1\n\tFILE:14\n"
    )


def test_gotraceback_none_prints_no_stack(tmp_path):
    process = run_program(tmp_path, THREADS, GOTRACEBACK="none")
    assert (process.returncode, process.stderr) == (2, HEADING)


@pytest.mark.parametrize("level", ["0", "off", "-1", "ALL"])
def test_gotraceback_0_or_an_unknown_word_is_none(monkeypatch, level):
    monkeypatch.setenv("GOTRACEBACK", level)
    assert crash_report(lambda: panic("boom")) == "panic: boom\n"


@shops
def test_gotraceback_all_adds_the_other_goroutines_but_no_helper(tmp_path, source):
    crashed, main = goroutines(run_program(tmp_path, source, GOTRACEBACK="all").stderr)
    assert functions(crashed) == ["average", "job"]
    assert main.startswith("goroutine 1 [")
    assert functions(main)[-1] == "serve"


@pytest.mark.parametrize(
    ("level", "shown"),
    [("single", False), ("all", False), ("1", False), ("system", True), ("2", True), ("3", True)],
)
def test_only_gotraceback_system_shows_goerrs_frames(monkeypatch, level, shown):
    monkeypatch.setenv("GOTRACEBACK", level)
    assert ("\ngoerr." in crash_report(lambda: panic("boom"))) is shown


def test_a_function_that_has_returned_is_still_on_the_stack_of_its_deferred_call():
    @gofunc
    def save():
        defer(fail, OSError("disk full"))

    @gofunc
    async def save_async():
        defer(fail, OSError("disk full"))

    assert functions(crash_report(lambda: save())) == ["fail", "save", "<lambda>"]
    assert functions(crash_report(save_async)) == ["fail", "save_async"]


def test_deferred_calls_stack_up_in_the_order_that_they_panicked():
    def first():
        panic("b")

    def second():
        panic("c")

    def site():
        panic("a")

    @gofunc
    def main():
        defer(second)
        defer(first)
        site()

    report = crash_report(main)
    assert functions(report) == ["second", "first", "site", "main"]
    assert "while handling" not in report


def test_a_handler_that_passes_an_exception_on_is_above_its_origin():
    def pass_on():
        panic(recover())

    @gofunc
    def main():
        defer(pass_on)
        fail(KeyError("a"))

    def in_a_block():
        with scope():
            defer(pass_on)
            fail(KeyError("a"))

    assert functions(crash_report(main)) == ["pass_on", "fail", "main"]
    assert functions(crash_report(in_a_block)) == ["pass_on", "fail", "in_a_block"]


def test_a_panic_with_no_known_place_on_the_stack_is_shown_after_it():
    def first():
        panic("a")

    def second():
        panic("b")

    async def main(forgets):
        async with scope():
            defer(second)
            if forgets:  # Then no frame of `main` shows where the first panic belongs.
                defer(lambda: forget_callers(sys.exception()))
            defer(first)
            await asyncio.sleep(0)

    def forget_callers(exception):
        exception.__traceback__ = exception.__traceback__.tb_next

    assert functions(crash_report(partial(main, False))) == ["second", "first", "main"]
    report = crash_report(partial(main, True))
    assert functions(report) == ["second", "main"]
    assert re.search(r"\nwhile handling: Panic: a\n.*\.first\(\.\.\.\)\n", without_places(report))


@pytest.mark.parametrize(("depth", "elided"), [(100, 0), (101, 1), (10_000, 9_900)])
def test_a_deep_stack_keeps_fifty_frames_at_each_end(tmp_path, depth, elided):
    source = f"""
        import sys
        from goerr import panic, run

        def dive(depth):
            dive(depth - 1) if depth > 1 else panic("deep")

        def main():
            dive({depth} - 1)

        sys.setrecursionlimit(20_000)
        run(main)
    """
    process = run_program(tmp_path, source)
    assert process.returncode == 2
    assert without_places(process.stderr).splitlines()[3:] == [
        *["__main__.dive(...)"] * 50,
        *[f"...{elided} frames elided..."] * bool(elided),
        *["__main__.dive(...)"] * 49,
        "__main__.main(...)",
    ]


def test_endless_recursion_gives_a_short_report():
    @gofunc
    def forever():
        defer(int)
        forever()

    report = crash_report(forever)
    assert heading(report).startswith("panic: RecursionError: maximum recursion depth")
    assert len(functions(report)) == 100


@pytest.mark.parametrize("start", ["run(work)", "work()", "go(work).result()"])
def test_fatal_exits_with_status_2_past_defers_and_handlers(tmp_path, start):
    source = rf"""
        from goerr import defer, go, gofunc, recover, run, set_crash_handler
        from goerr.runtime import fatal

        @gofunc
        def work():
            defer(lambda: print("deferred", recover()))
            print("flushed")
            try:
                fatal("corrupt\nindex")
            finally:
                print("finally")

        set_crash_handler(print)
        {start}
    """
    process = run_program(tmp_path, source)
    assert (process.returncode, process.stdout) == (2, "flushed\n")
    assert heading(process.stderr) == "fatal error: corrupt\n\tindex"
    assert functions(process.stderr)[0] == "work"
