"""Who may recover: `test/recover.go`."""

import operator
from functools import partial

import pytest

from goerr import defer, gofunc, named_result, panic, recover


def from_a_helper():
    return recover()


def catch_into(seen):
    seen.append(recover())


def probe(seen):
    """Ask through a helper, then directly, then again. Only the second may succeed."""
    seen.append((from_a_helper(), recover(), recover()))


def test_only_the_deferred_function_itself_recovers_and_only_once():
    """test1"""
    seen = []

    def delegate():
        catch_into(seen)

    def delegate_to_itself(again):
        if again:
            delegate_to_itself(False)
        else:
            seen.append(recover())

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(probe, seen)
        defer(delegate)
        defer(delegate_to_itself, True)
        panic("boom")

    work()
    assert seen == [None, None, (None, "boom", None), None]


def test_closures_follow_the_same_rule():
    """test1WithClosures"""
    seen = []

    @gofunc
    def work():
        defer(lambda: seen.append(recover()))
        defer(lambda label: seen.append((label, from_a_helper(), recover())), "direct")
        defer(lambda: catch_into(seen))
        panic("boom")

    work()
    assert seen == [None, ("direct", None, "boom"), None]


def test_deferring_recover_itself_stops_nothing():
    """test2"""
    seen = []

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(recover)
        panic("boom")

    work()
    assert seen == ["boom"]


def test_recover_stops_the_panic_even_if_its_value_is_dropped():
    """test3, and test4 of recover1.go"""
    seen = []

    @gofunc
    def work():
        defer(catch_into, seen)

        @defer
        def swallow():
            recover()

        panic("boom")

    work()
    assert seen == [None]


def test_a_deferred_function_may_defer_its_recover():
    """test4, and test5 of recover1.go"""
    seen = []

    @gofunc
    def swallow():
        defer(recover)

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(swallow)
        panic("boom")

    work()
    assert seen == [None]


@pytest.mark.parametrize(
    ("cleanup", "expected"), [(lambda: panic("boom"), "boom"), (lambda: None, "usual")]
)
def test_a_handler_replaces_the_result_when_a_deferred_call_panics(cleanup, expected):
    """test5"""

    def replace(result):
        if (value := recover()) is not None:
            result.value = value

    @gofunc
    def returns_a_value():
        result = named_result(None)
        defer(replace, result)
        defer(cleanup)
        return "usual"

    @gofunc
    def returns_its_named_result():
        result = named_result(None)
        defer(replace, result)
        defer(cleanup)
        result.value = "usual"
        return result.value

    assert returns_a_value() == returns_its_named_result() == expected


def test_older_deferred_calls_still_run_after_a_recovery():
    """test7"""
    seen = []

    @gofunc
    def work():
        defer(seen.append, "older")
        defer(catch_into, seen)
        panic("boom")

    work()
    assert seen == ["boom", "older"]


@pytest.mark.parametrize(("fails", "expected"), [(True, (9, "boom")), (False, (9, None))])
def test_a_variadic_function_gets_its_arguments_and_recovers(fails, expected):
    """test8"""

    def total(result, *numbers):
        result.value = sum(numbers), recover()

    @gofunc
    def work():
        result = named_result(None)
        defer(total, result, 2, 3, 4)
        if fails:
            panic("boom")

    assert work() == expected


class Prober:
    def method(self, seen):
        seen.append((from_a_helper(), recover(), recover()))

    __call__ = method
    of_the_class = classmethod(method)
    static = staticmethod(probe)


class Heir(Prober, int):
    pass


@pytest.mark.parametrize(
    "handler",
    [
        pytest.param(Prober().method, id="bound"),
        pytest.param(Heir(3).method, id="inherited by a value type"),
        pytest.param(partial(Prober.method, Prober()), id="unbound"),
        pytest.param(Prober.of_the_class, id="classmethod"),
        pytest.param(Prober.static, id="staticmethod"),
        pytest.param(Prober(), id="callable object"),
        pytest.param(partial(operator.call, probe), id="called by built-in code"),
    ],
)
def test_the_way_that_a_method_is_reached_adds_no_level(handler):
    """test9 to test15, with their reflect variants"""
    seen = []

    @gofunc
    def work():
        defer(handler, seen)
        panic("boom")

    work()
    assert seen == [(None, "boom", None)]


def test_a_method_that_panicked_and_was_recovered_does_not_confuse_its_caller():
    """test111"""
    seen = []

    class Fragile:
        @gofunc
        def fail(self):
            panic("inner")

        @gofunc
        def try_to_fail(self):
            defer(catch_into, seen)
            self.fail()

        @gofunc
        def handle(self):
            self.try_to_fail()
            seen.append((from_a_helper(), recover(), recover()))

    @gofunc
    def work():
        defer(Fragile().handle)
        panic("outer")

    work()
    assert seen == ["inner", (None, "outer", None)]


def test_built_in_wrappers_do_not_hide_a_real_level_between_them():
    """test16"""
    seen = []

    def relay(fn):
        fn()

    @gofunc
    def work():
        defer(catch_into, seen)
        defer(partial(relay), partial(catch_into, seen))
        panic("boom")

    work()
    assert seen == [None, "boom"]
