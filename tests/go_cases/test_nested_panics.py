"""Panics during panics: `test/recover1.go` and `runtime/defer_test.go`."""

import pytest

from goerr import defer, gofunc, panic, recover


def catch_into(seen):
    seen.append(recover())


def test_a_panic_that_a_deferred_call_contains_leaves_the_outer_one_alone():
    """recover1.go, test1"""
    seen = []

    @gofunc
    def cleanup():
        defer(catch_into, seen)
        panic("inner")

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(cleanup)
        panic("outer")

    work()
    assert seen == ["inner", "outer"]


def test_a_recovered_panic_stays_recovered_through_a_second_one():
    """recover1.go, test2 and test3"""
    seen = []

    @gofunc
    def cleanup():
        seen.append(recover())
        defer(catch_into, seen)
        panic("inner")

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(cleanup)
        panic("outer")

    work()
    assert seen == ["outer", "inner", None]


def test_a_deferred_recover_reaches_the_outer_panic_once_the_inner_has_ended():
    """recover1.go, test6"""
    seen = []

    @gofunc
    def cleanup():
        defer(recover)
        defer(catch_into, seen)
        panic("inner")

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(cleanup)
        panic("outer")

    work()
    assert seen == ["inner", None]


def test_a_deferred_recover_reaches_neither_panic_while_the_inner_lasts():
    """recover1.go, test7"""
    seen = []

    @gofunc
    def cleanup():
        defer(catch_into, seen)
        defer(recover)
        panic("inner")

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(cleanup)
        panic("outer")

    work()
    assert seen == ["inner", "outer"]


def test_an_aborted_panic_cannot_be_recovered():
    """TestAbortedPanic"""
    seen = []

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(catch_into, seen)
        defer(lambda: panic("second"))
        panic("first")

    work()
    assert seen == ["second", None]


def test_what_a_deferred_function_defers_is_too_deep_to_recover():
    """TestRecoverMatching"""
    seen = []

    @gofunc
    def cleanup():
        defer(catch_into, seen)

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(cleanup)
        panic("boom")

    work()
    assert seen == [None, "boom"]


@pytest.mark.parametrize("target", range(5))
def test_a_panic_is_passed_up_level_by_level_and_leaves_nothing_behind(target):
    """TestDeferWithRepeatedRepanics"""
    seen = []

    @gofunc
    def evaluate(level):
        @defer
        def pass_on():
            if (wanted := recover()) is not None:
                seen.append(level)
                if wanted != level:
                    panic(wanted)

        if level == 4:
            panic(target)
        evaluate(level + 1)

    @gofunc
    def unrelated():
        defer(catch_into, seen)
        panic("later")

    evaluate(0)
    unrelated()
    assert seen == [*range(4, target - 1, -1), "later"]


def test_a_panic_outlives_a_contained_one_in_a_function_that_also_defers_in_a_loop():
    """TestIssue43921"""
    seen = []

    @gofunc
    def cleanup():
        defer(catch_into, seen)
        panic("contained")

    @gofunc
    def inner():
        for label in ["loop"]:
            defer(seen.append, label)
        defer(cleanup)
        panic("lasting")

    @gofunc
    def outer():
        defer(catch_into, seen)
        inner()

    outer()
    assert seen == ["contained", "loop", "lasting"]


def test_a_panic_outlives_several_that_are_aborted_and_recovered_in_its_cleanup():
    """TestIssue43920"""
    seen = []

    @gofunc
    def last_cleanup():
        defer(catch_into, seen)
        defer(panic, "aborting")
        panic("aborted")

    @gofunc
    def cleanup():
        defer(last_cleanup)
        defer(catch_into, seen)
        defer(panic, "deferred")

    @gofunc
    def fail():
        defer(seen.append, "once")
        panic("lasting")

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(cleanup)
        fail()

    work()
    assert seen == ["once", "deferred", "aborting", "lasting"]


def test_ended_panics_do_not_disturb_the_deferred_calls_of_later_functions():
    """TestIssue43941"""
    seen = []

    @gofunc
    def stormy_cleanup():
        defer(catch_into, seen)
        defer(panic, "c")
        panic("b")

    @gofunc
    def stormy():
        defer(stormy_cleanup)
        defer(catch_into, seen)
        defer(panic, "a")

    @gofunc
    def calm():
        stormy()
        defer(seen.append, "calm")

    @gofunc
    def fail():
        defer(seen.append, "fail")
        panic("d")

    @gofunc
    def cut_short():
        defer(seen.append, "cut short")
        fail()
        defer(panic, "never deferred")

    @gofunc
    def work():
        defer(catch_into, seen)
        calm()
        cut_short()

    work()
    assert seen == ["a", "c", "calm", "fail", "cut short", "d"]
