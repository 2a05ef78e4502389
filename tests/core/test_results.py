"""What a function returns, with and without `named_result`."""

from contextlib import suppress

import pytest

from goerr import NamedResult, defer, gofunc, named_result, panic, recover
from tests.support import finish


def test_deferred_calls_see_and_change_what_was_returned():
    @gofunc
    def doubled(number):
        result: NamedResult[int] = named_result(0)

        @defer
        def double():
            result.value *= 2

        return number

    assert doubled(21) == 42


@pytest.mark.parametrize("bare_return", [True, False])
def test_returning_nothing_stores_none(bare_return):
    @gofunc
    def work():
        named_result("initial")
        if bare_return:
            return

    assert work() is None


def test_after_a_recovered_panic_the_named_value_is_returned():
    @gofunc
    def work():
        result = named_result("initial")
        defer(lambda: recover())
        result.value = repr(result)
        panic("boom")

    assert work() == "NamedResult('initial')"


def test_without_one_a_recovered_body_returns_none():
    @gofunc
    def work():
        defer(lambda: recover())
        try:
            return "never arrives"
        finally:
            panic("boom")

    assert work() is None


def test_a_returned_value_outlives_a_deferred_panic_that_is_recovered():
    @gofunc
    def work():
        defer(lambda: recover())
        defer(panic, "boom")
        return "kept"

    assert work() == "kept"


def test_a_return_that_was_abandoned_is_not_the_result():
    @gofunc
    def work():
        defer(int)
        with suppress(KeyError):
            try:
                return "abandoned"
            finally:
                raise KeyError

    assert work() is None


def test_one_that_was_not_reached_changes_nothing():
    @gofunc
    def work(early):
        if early:
            return "plain"
        named_result(0)

    assert work(True) == "plain"


def test_coroutines_and_generators_have_named_results():
    @gofunc
    async def coroutine():
        result = named_result(0)
        defer(setattr, result, "value", 2)
        return 1

    @gofunc
    def generator():
        result = named_result(0)
        defer(setattr, result, "value", 2)
        return 1
        yield

    assert finish(coroutine()) == finish(generator()) == 2
