"""`@gofunc` under the standard library's decorators."""

import asyncio
from contextlib import asynccontextmanager, contextmanager
from functools import cache, cached_property, singledispatch, singledispatchmethod

import pytest

from goerr import Panic, UsageError, defer, defer_on_raise, gofunc, named_result, panic, recover


def test_under_contextmanager_defers_run_as_the_block_ends():
    log = []

    @contextmanager
    @gofunc
    def transaction():
        defer(log.append, "close")
        defer_on_raise(log.append, "rollback")
        yield "tx"

    with transaction() as value:
        log.append(value)
    assert log == ["tx", "close"]

    log.clear()
    error = KeyError()
    with pytest.raises(KeyError) as caught, transaction():
        raise error
    assert caught.value is error
    assert log == ["rollback", "close"]


def test_under_contextmanager_recover_suppresses_a_panic_but_not_ctrl_c():
    seen = []

    @contextmanager
    @gofunc
    def recovering():
        defer(lambda: seen.append(recover()))
        yield

    with recovering():
        panic("in the block")
    with pytest.raises(KeyboardInterrupt) as caught, recovering():
        raise KeyboardInterrupt
    assert seen == ["in the block", caught.value]


def test_under_contextmanager_stop_iteration_leaves_the_block_as_itself():
    log = []

    @contextmanager
    @gofunc
    def managed():
        defer(log.append, "close")
        yield

    with pytest.raises(StopIteration), managed():
        next(iter(()))
    assert log == ["close"]


async def test_under_asynccontextmanager_defers_are_awaited_however_the_block_ends():
    seen = []

    async def close():
        await asyncio.sleep(0)
        seen.append(type(recover()))

    @asynccontextmanager
    @gofunc
    async def session():
        defer(close)
        yield "session"

    async with session() as value:
        assert (value, seen) == ("session", [])
    async with session():
        raise KeyError
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0), session():
            await asyncio.Event().wait()
    assert seen == [type(None), KeyError, asyncio.CancelledError]


def test_under_cache_only_a_miss_has_a_scope_and_a_panic_is_not_cached():
    log = []

    @cache
    @gofunc
    def fibonacci(n):
        defer(log.append, n)
        if n < 0:
            panic("negative")
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert fibonacci(5) == fibonacci(5) == 5
    for _ in range(2):
        with pytest.raises(Panic):
            fibonacci(-1)
    assert log == [1, 0, 2, 3, 4, 5, -1, -1]


def test_above_cache_the_error_names_the_right_order():
    with pytest.raises(UsageError, match="directly on the `def`, below any other decorator"):
        gofunc(cache(len))


def test_under_singledispatch_annotations_pick_the_function():
    log = []

    @singledispatch
    @gofunc
    def show(value):
        defer(log.append, "object")

    @show.register
    @gofunc
    def _(value: int):
        defer(log.append, "int")

    @show.register
    @gofunc
    def _(value: "KeyError | str"):
        defer(log.append, "string annotation")

    class Printer:
        @singledispatchmethod
        @gofunc
        def show(self, value):
            defer(log.append, "method")

        @show.register
        @gofunc
        def _(self, value: int):
            defer(log.append, "int method")

    show(1.5), show(1), show(""), Printer().show(""), Printer().show(1)
    assert log == ["object", "int", "string annotation", "method", "int method"]


def test_each_part_of_a_property_keeps_its_own_body():
    log = []

    class Account:
        @property
        @gofunc
        def balance(self):
            """In cents."""
            defer(log.append, "get")
            return self._balance

        @balance.setter
        @gofunc
        def balance(self, value):
            defer(log.append, "set")
            self._balance = value

        @balance.deleter
        @gofunc
        def balance(self):
            defer(log.append, "delete")
            del self._balance

    account = Account()
    account.balance = 5
    assert account.balance == 5
    del account.balance
    assert not hasattr(account, "balance")
    assert log == ["set", "get", "delete", "get"]
    assert Account.balance.__doc__ == "In cents."


def test_a_cached_property_keeps_the_result_that_recovery_left():
    seen = []

    class Report:
        @cached_property
        @gofunc
        def average(self):
            named_result(0.0)
            defer(lambda: seen.append(type(recover())))
            return 1 / 0

    report = Report()
    assert (report.average, report.average) == (0.0, 0.0)
    assert seen == [ZeroDivisionError]
