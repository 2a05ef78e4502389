"""`enter` behaves as `with`, and a failed scope never commits."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from unittest.mock import MagicMock

import pytest

from goerr import (
    UsageError,
    defer,
    enter,
    enter_async,
    goexit,
    gofunc,
    named_result,
    recover,
    scope,
)
from tests.core.forms import in_all_with_a_result, in_functions, in_scopes
from tests.support import contexts, fail


class Manager:
    def __init__(self, suppresses=False):
        self.suppresses = suppresses
        self.shown = "not exited"

    def __enter__(self):
        return "value"

    def __exit__(self, kind, exception, traceback):
        assert kind is (exception and type(exception))
        assert traceback is (exception and exception.__traceback__)
        self.shown = exception
        return self.suppresses

    async def __aenter__(self):
        return self.__enter__()

    async def __aexit__(self, *details):
        await asyncio.sleep(0)
        return self.__exit__(*details)


async def test_it_returns_the_value_and_exits_clean_after_a_success():
    managers = [Manager() for _ in range(4)]

    @gofunc
    async def work():
        first = enter(managers[0])
        second = await enter_async(managers[1])
        return first, second, enter(managers[2]), await enter_async(managers[3])

    assert await work() == ("value",) * 4
    assert [manager.shown for manager in managers] == [None] * 4


async def test_an_exit_may_suppress_and_then_outer_exits_see_nothing():
    outer, inner, error = Manager(), Manager(suppresses=True), KeyError()

    @gofunc
    async def work():
        enter(outer)
        await enter_async(inner)
        raise error

    assert await work() is None
    assert (outer.shown, inner.shown) == (None, error)


@in_scopes
def test_a_recovered_panic_is_still_shown_until_an_exit_suppresses_it(form):
    outer, middle, inner, error = Manager(), Manager(suppresses=True), Manager(), KeyError()

    @form
    def work():
        enter(outer)
        enter(middle)
        enter(inner)
        defer(lambda: recover())
        raise error

    work()
    assert (outer.shown, middle.shown, inner.shown) == (None, error, error)


@in_scopes
def test_suppressing_a_later_error_does_not_excuse_a_recovered_one(form):
    transaction, error = Manager(), KeyError()

    @form
    def work():
        enter(transaction)
        enter(suppress(OSError))
        defer(fail, OSError())
        defer(lambda: recover())
        raise error

    work()
    assert transaction.shown is error


@in_scopes
def test_nor_does_it_if_the_later_error_was_recovered_too(form):
    transaction, error = Manager(), KeyError()

    @form
    def work():
        enter(transaction)
        enter(suppress(OSError))
        defer(lambda: recover())
        defer(fail, OSError())
        defer(lambda: recover())
        raise error

    work()
    assert transaction.shown is error


@in_all_with_a_result
def test_nor_does_it_excuse_a_returned_error(form):
    transaction, error = Manager(), KeyError()

    @form
    def work():
        enter(transaction)
        enter(suppress(OSError))
        defer(lambda: recover())
        defer(fail, OSError())
        enter(Manager())  # Its exit is the first to be shown the returned error.
        return None, error

    work()
    assert transaction.shown is error


@in_scopes
def test_an_error_that_was_recovered_twice_is_suppressed_once(form):
    transaction, error = Manager(), KeyError()

    @form
    def work():
        enter(transaction)
        enter(suppress(KeyError))
        defer(lambda: recover())
        defer(fail, error)
        defer(lambda: recover())
        raise error

    work()
    assert transaction.shown is None


@in_scopes
def test_an_exit_that_raises_starts_a_new_panic(form):
    seen, body, from_exit = [], KeyError(), OSError()

    @contextmanager
    def breaks():
        try:
            yield
        finally:
            raise from_exit

    @form
    def work():
        defer(lambda: seen.append(recover()))
        enter(breaks())
        raise body

    work()
    assert contexts(seen[0]) == [from_exit, body]


def test_a_failed_enter_defers_nothing():
    class Refuses(Manager):
        def __enter__(self):
            raise StopIteration

    manager = Refuses()

    @gofunc
    def work():
        enter(manager)

    with pytest.raises(StopIteration):
        work()
    assert manager.shown == "not exited"


def test_an_exit_is_shown_goexit():
    manager = Manager(suppresses=True)
    with scope():
        enter(manager)
        goexit()
    assert type(manager.shown).__name__ == "Goexit"


def test_the_methods_are_looked_up_on_the_type_as_with_does():
    log = []

    class Exit:
        def __call__(self, *details):
            log.append(details)

    class Unusual:
        __enter__ = staticmethod(lambda: "from the type")
        __exit__ = Exit()

    class Derived(Unusual):
        pass

    manager = Derived()
    manager.__enter__ = lambda: "from the instance"

    @gofunc
    def work():
        return enter(manager)

    assert work() == "from the type"
    assert log == [(None, None, None)]


@pytest.mark.parametrize("repeated", [False, True])
@in_functions
def test_an_error_that_a_deferred_call_puts_in_the_result_fails_the_scope(form, repeated):
    outer, inner, error = Manager(), Manager(), OSError()

    @form
    def work():
        result = named_result((None, None))
        if not repeated:
            enter(outer)
        for _ in range(repeated):
            enter(outer)
        defer(setattr, result, "value", (None, error))
        enter(inner)
        return 1, None

    assert work() == (None, error)
    assert (outer.shown, inner.shown) == (error, None)


class InSlots:
    __slots__ = ("__enter__", "__exit__")

    def __init__(self):
        self.__enter__, self.__exit__ = lambda: "from a slot", lambda *details: None


class Static:
    __enter__ = staticmethod(lambda: "static")
    __exit__ = classmethod(lambda cls, *details: None)


class Forwarding:
    def __getattr__(self, name):
        return getattr(Static(), name)


class OptedOut(Static):
    __enter__ = None


class NoExit:
    def __enter__(self):
        raise AssertionError("it must be refused before it is entered")


@in_scopes
@pytest.mark.parametrize(
    ("manager", "value"),
    [
        (InSlots(), "from a slot"),
        (Static(), "static"),
        (threading.RLock(), True),
        (MagicMock(**{"__enter__.return_value": "mock"}), "mock"),
        (Forwarding(), "refused"),
        (OptedOut(), "refused"),
        (NoExit(), "refused"),
        (Static, "refused"),
    ],
    ids=lambda item: type(item).__name__,
)
def test_it_accepts_the_same_managers_as_with(form, manager, value):
    def by_with():
        try:
            with manager as entered:
                return entered
        except TypeError:
            return "refused"

    @form
    def by_enter():
        try:
            return enter(manager)
        except UsageError:
            return "refused"

    assert by_enter() == by_with() == value


@in_scopes
@pytest.mark.parametrize("answer", [None, False, 0])
def test_an_exit_that_answers_no_lets_the_panic_go_on(form, answer):
    @form
    def work():
        enter(Manager(suppresses=answer))
        raise KeyError

    with pytest.raises(KeyError):
        work()


@in_scopes
def test_an_exit_that_recovers_leaves_the_scope_failed_whatever_it_answers(form):
    class Recovers(Manager):
        def __exit__(self, *details):
            return recover()

    transaction, error = Manager(), KeyError()

    @form
    def work():
        enter(transaction)
        enter(Recovers())
        raise error

    work()
    assert transaction.shown is error
