"""What an unrecovered panic prints: `runtime/crash_test.go`."""

import gc
import time

import pytest

from goerr import defer, goexit, gofunc, panic, recover, scope
from tests.reports.reading import crash_report, functions, heading
from tests.support import run_program


def catch_into(seen):
    seen.append(recover())


def replace_with(value):
    recover()
    panic(value)


def pass_on():
    panic(recover())


def test_a_panic_that_was_wrapped_and_recovered_is_not_reported():
    """TestRecursivePanic"""
    seen = []

    @gofunc
    def inner():
        defer(lambda: panic(f"wrapped {recover()}"))
        panic("early")

    def main():
        with scope():
            defer(catch_into, seen)
            inner()
        panic("late")

    assert heading(crash_report(main)) == "panic: late"
    assert seen == ["wrapped early"]


def test_a_panic_that_followed_a_recovery_and_was_recovered_is_not_reported():
    """TestRecursivePanic2"""
    seen = []

    @gofunc
    def inner():
        defer(panic, "b")
        defer(catch_into, seen)
        panic("a")

    def main():
        with scope():
            defer(catch_into, seen)
            inner()
        panic("c")

    assert heading(crash_report(main)) == "panic: c"
    assert seen == ["a", "b"]


def test_a_panic_that_a_deferred_call_contained_is_not_reported():
    """TestRecursivePanic3"""

    @gofunc
    def cleanup():
        defer(lambda: recover())
        panic("contained")

    @gofunc
    def main():
        defer(cleanup)
        panic("lasting")

    assert heading(crash_report(main)) == "panic: lasting"


def test_a_panic_whose_handler_panicked_is_marked_as_recovered():
    """TestRecursivePanic4"""

    @gofunc
    def main():
        defer(replace_with, "b")
        panic("a")

    assert heading(crash_report(main)) == "panic: a [recovered]\n\tpanic: b"


def test_recovering_the_replacement_forgets_both_with_other_calls_pending():
    """TestRecursivePanic5"""
    seen = []

    @gofunc
    def inner():
        defer(seen.append, "inner")
        defer(catch_into, seen)
        defer(replace_with, "b")
        panic("a")

    @gofunc
    def outer():
        defer(seen.append, "outer")
        inner()

    def main():
        outer()
        panic("c")

    assert heading(crash_report(main)) == "panic: c"
    assert seen == ["b", "inner", "outer"]


def test_a_value_that_is_passed_on_is_printed_once():
    """TestRepanickedPanic"""

    @gofunc
    def main():
        defer(pass_on)
        panic("a")

    assert heading(crash_report(main)) == "panic: a [recovered, repanicked]"


def test_a_value_that_is_passed_on_in_the_middle_of_a_chain_is_printed_once():
    """TestRepanickedMiddlePanic"""

    @gofunc
    def under(handler, body):
        defer(*handler)
        body()

    def main():
        under(
            [replace_with, "c"],
            lambda: under([pass_on], lambda: under([replace_with, "b"], lambda: panic("a"))),
        )

    assert heading(crash_report(main)) == (
        "panic: a [recovered]\n\tpanic: b [recovered, repanicked]\n\tpanic: c"
    )


def test_a_value_that_returns_after_another_is_printed_twice():
    """TestRepanickedPanicSandwich"""
    value = "a"

    @gofunc
    def inner():
        defer(replace_with, "b")
        panic(value)

    @gofunc
    def main():
        defer(replace_with, value)
        inner()

    assert heading(crash_report(main)) == "panic: a [recovered]\n\tpanic: b [recovered]\n\tpanic: a"


def test_a_value_that_is_repeated_without_a_recovery_is_printed_once_unmarked():
    """TestDoublePanicWithSameValue"""
    value = "a"

    @gofunc
    def main():
        defer(panic, value)
        panic(value)

    assert heading(crash_report(main)) == "panic: a"


def test_a_panic_during_goexit_still_crashes():
    """TestPanicAfterGoexit"""

    @gofunc
    def main():
        defer(lambda: panic("a"))
        goexit()

    assert heading(crash_report(main)) == "panic: a"


def test_the_stack_holds_every_panic_of_the_chain():
    """TestPanicTraceback"""

    def inner_cleanup():
        panic("b")

    def outer_cleanup():
        panic("c")

    @gofunc
    def inner():
        defer(inner_cleanup)
        panic("a")

    @gofunc
    def outer():
        defer(outer_cleanup)
        inner()

    report = crash_report(outer)
    assert heading(report) == "panic: a\n\tpanic: b\n\tpanic: c"
    assert functions(report) == ["outer_cleanup", "inner_cleanup", "inner", "outer"]


def test_a_value_may_yield_print_and_collect_while_it_is_written(capsys):
    """TestPanicDeadlockGosched, TestPanicDeadlockSyscall and TestDoublePanic"""

    class Busy:
        def __init__(self, name):
            self.name = name

        def __str__(self):
            time.sleep(0)
            gc.collect(0)
            print("writing", self.name)
            return self.name

    @gofunc
    def main():
        defer(lambda: panic(Busy("b")))
        panic(Busy("a"))

    assert heading(crash_report(main)) == "panic: a\n\tpanic: b"
    assert capsys.readouterr().out == "writing a\nwriting b\n"


@pytest.mark.parametrize("base", [object, Exception])
@pytest.mark.parametrize("again", [lambda self: "text", lambda self: type(self)()])
def test_a_value_that_panics_while_it_is_written_still_gives_a_report(base, again):
    """TestPanicLoop and TestPanicWhilePanicking. Go gives up with a fatal error."""

    class Mute(base):
        def __str__(self):
            panic(again(self))

    report = crash_report(lambda: panic(Mute()))
    assert "Mute object: str() raised" in heading(report)
    assert functions(report) == ["<lambda>"]


def test_later_lines_of_a_message_are_indented():
    """TestPanicWhilePanicking"""
    assert heading(crash_report(lambda: panic("one\ntwo"))) == "panic: one\n\ttwo"


def test_main_is_goroutine_1_and_the_only_one_shown(tmp_path):
    """TestMainGoroutineID and TestNoHelperGoroutines"""
    source = """
        from goerr import panic, run

        run(lambda: panic("boom"))
    """
    process = run_program(tmp_path, source, GOTRACEBACK="all")
    assert process.returncode == 2
    assert process.stderr == (
        "panic: boom\n\ngoroutine 1 [running]:\n"
        f"__main__.<lambda>(...)\n\t{tmp_path / 'program.py'}:4\n"
    )


def test_main_returning_does_not_cut_off_a_report(tmp_path):
    """TestPanicRace"""
    source = """
        import threading
        from goerr import go, panic, run

        writing = threading.Event()

        class Slow:
            def __str__(self):
                writing.set()
                threading.main_thread().join()
                return "boom"

        def main():
            go(panic, Slow())
            writing.wait()

        run(main)
    """
    process = run_program(tmp_path, source)
    assert process.returncode == 2
    assert heading(process.stderr) == "panic: boom"
    assert "created by __main__.main in goroutine 1" in process.stderr
