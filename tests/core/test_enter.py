"""`enter` behaves as `with`, and a failed scope never commits."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager, suppress

import pytest

from goerr import (
    defer,
    enter,
    enter_async,
    goexit,
    gofunc,
    named_result,
    panic,
    recover,
    scope,
)
from tests.support import contexts, fail


class Manager:
    def __init__(self, suppresses=False):
        self.suppresses = suppresses
        self.shown = "not exited"

    def __enter__(self):
        return "value"

    def __exit__(self, kind, exception, traceback):
        assert kind is (exception and type(exception))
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


def test_a_recovered_panic_is_still_shown_until_an_exit_suppresses_it():
    outer, middle, inner, error = Manager(), Manager(suppresses=True), Manager(), KeyError()

    @gofunc
    def work():
        enter(outer)
        enter(middle)
        enter(inner)
        defer(lambda: recover())
        raise error

    work()
    assert (outer.shown, middle.shown, inner.shown) == (None, error, error)


def test_suppressing_a_later_error_does_not_excuse_a_recovered_one():
    transaction, error = Manager(), KeyError()

    @gofunc
    def work():
        enter(transaction)
        enter(suppress(OSError))
        defer(fail, OSError())
        defer(lambda: recover())
        raise error

    work()
    assert transaction.shown is error


def test_an_exit_that_raises_starts_a_new_panic():
    seen, body, from_exit = [], KeyError(), OSError()

    @contextmanager
    def breaks():
        try:
            yield
        finally:
            raise from_exit

    @gofunc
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
def test_an_error_that_a_deferred_call_puts_in_the_result_fails_the_scope(repeated):
    outer, inner, error = Manager(), Manager(), OSError()

    @gofunc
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


class TestSQLite:
    """A transfer stops halfway. The file must show all of it or none."""

    @pytest.fixture
    def db(self, tmp_path):
        with closing(sqlite3.connect(tmp_path / "bank.db")) as db:
            db.executescript("create table moves (amount)")
            yield db

    @pytest.fixture
    def committed(self, tmp_path, db):
        def read():
            assert not db.in_transaction
            with closing(sqlite3.connect(tmp_path / "bank.db")) as other:
                return [amount for (amount,) in other.execute("select * from moves")]

        return read

    def test_a_success_commits(self, db, committed):
        @gofunc
        def transfer():
            enter(db).execute("insert into moves values (-1), (1)")

        transfer()
        assert committed() == [-1, 1]

    def test_a_recovered_panic_does_not(self, db, committed):
        @gofunc
        def transfer():
            enter(db)
            defer(lambda: recover())
            db.execute("insert into moves values (-1)")
            panic("halfway")

        transfer()
        assert committed() == []

    def test_a_returned_error_does_not(self, db, committed):
        @gofunc
        def transfer():
            enter(db)
            db.execute("insert into moves values (-1)")
            return None, OSError("halfway")

        transfer()
        assert committed() == []

    @pytest.mark.parametrize("style", ["enter", "recover"])
    async def test_a_timeout_does_not(self, db, committed, style):
        @gofunc
        async def transfer():
            if style == "enter":
                enter(db)
            else:
                defer(lambda: db.rollback() if recover() is not None else db.commit())
            db.execute("insert into moves values (-1)")
            await asyncio.Event().wait()

        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await transfer()
        assert committed() == []
