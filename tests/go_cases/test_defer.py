"""What is deferred, and in which order: `test/defer.go` and `runtime/defer_test.go`."""

import gc
import sys

import pytest

from goerr import defer, gofunc, panic, recover


def catch_into(seen):
    seen.append(recover())


def test_calls_deferred_in_a_loop_run_backwards_with_their_own_arguments():
    """defer.go, test1 and test2"""
    plain, variadic = [], []

    @gofunc
    def work():
        for n in range(4):
            defer(plain.append, n)
            defer(lambda *numbers: variadic.extend(numbers), n, -n)

    work()
    assert plain == [3, 2, 1, 0]
    assert variadic == [3, -3, 2, -2, 1, -1, 0, 0]


def test_a_function_that_can_only_panic_runs_its_deferred_calls():
    """TestUnconditionalPanic"""
    seen = []

    @gofunc
    def work():
        defer(catch_into, seen)
        panic("always")

    assert work() is None
    assert seen == ["always"]


@pytest.mark.parametrize("calls_first", [False, True])
def test_defers_in_and_out_of_loops_each_recover_their_own_panic(calls_first):
    """TestOpenAndNonOpenDefers and TestNonOpenAndOpenDefers"""
    seen = []

    @gofunc
    def straight():
        defer(catch_into, seen)
        panic("straight")

    @gofunc
    def looping():
        if calls_first:
            straight()
        while True:
            defer(catch_into, seen)
            break
        if not calls_first:
            straight()
        panic("looping")

    looping()
    assert seen == ["straight", "looping"]


@pytest.mark.parametrize(
    ("size", "expected"),
    [(0, ["any"]), (1, ["small", "some", "any"]), (9, ["large", "some", "any"])],
)
def test_only_the_defers_that_were_reached_run(size, expected):
    """TestConditionalDefers"""
    seen = []

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(seen.append, "any")
        if size:
            defer(seen.append, "some")
            if size > 5:
                defer(seen.append, "large")
            else:
                defer(seen.append, "small")
        panic("boom")

    work()
    assert seen == [*expected, "boom"]


def test_a_defer_in_dead_code_does_nothing():
    """TestDisappearingDefer"""
    seen = []

    @gofunc
    def work():
        if False:
            defer(seen.append, "compiled away")
        if sys.platform == "nowhere":
            defer(seen.append, "never reached")
        return "done"

    assert work() == "done"
    assert seen == []


def test_arguments_are_evaluated_once_where_the_defer_stands():
    """TestNonSSAableArgs"""
    seen = []

    def make(label):
        seen.append(f"made {label}")
        return {"label": label}

    @gofunc
    def work():
        record = make("field")
        defer(seen.append, record["label"])
        defer(lambda whole: seen.append(whole["label"]), make("whole"))
        defer(lambda *, part: seen.append(part), part=make("part")["label"])
        record["label"] = "changed"

    work()
    assert seen == ["made field", "made whole", "made part", "part", "whole", "field"]


def test_a_function_with_no_way_out_but_a_panic_shows_its_closure_the_latest_values():
    """TestDeferForFuncWithNoExit"""
    seen = []

    @gofunc
    def work():
        stage = "starting"
        defer(lambda: seen.append((stage, recover())))
        stage = "serving"
        while True:
            panic("boom")

    work()
    assert seen == [("serving", "boom")]


def test_pending_calls_survive_a_callees_recovery_and_a_collection():
    """TestIssue37688"""
    seen = []

    @gofunc
    def recovering():
        defer(lambda *numbers: seen.append((sum(numbers), recover())), *range(10))
        panic("boom")

    @gofunc
    def work():
        for label in ["loop"]:
            defer(seen.append, label)
        defer(seen.append, "plain")
        recovering()
        gc.collect(0)

    work()
    work()
    assert seen == [(45, "boom"), "plain", "loop"] * 2
