"""However Go code spells a failure, half a transaction never reaches the SQLite file."""

import asyncio
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from goerr import (
    Group,
    UsageError,
    boundary,
    catch,
    defer,
    defer_on_raise,
    enter,
    enter_async,
    errors,
    gofunc,
    named_result,
    panic,
    raise_as,
    recover,
    scope,
)
from tests.boundaries.edges import EmptyError, PackageError
from tests.core.forms import (
    in_all_with_a_result,
    in_async_scopes,
    in_blocks,
    in_functions,
    in_scopes,
)


class Bank:
    def __init__(self, file):
        self.file = file
        self.db = self.connect()

    def connect(self):
        db = sqlite3.connect(self.file, check_same_thread=False)
        db.execute("pragma synchronous = off")  # Waiting for the disk would only slow the tests.
        return db

    def move(self):
        self.db.execute("insert into moves values (1)")

    def has_committed(self):
        assert not self.db.in_transaction
        with closing(self.connect()) as other:
            return other.execute("select count(*) from moves").fetchone() != (0,)

    async def __aenter__(self):
        self.db.__enter__()

    async def __aexit__(self, *details):
        await asyncio.sleep(0)
        return self.db.__exit__(*details)


@pytest.fixture
def bank(tmp_path):
    bank = Bank(tmp_path / "bank.db")
    with closing(bank.db):
        bank.db.executescript("create table moves (amount)")
        yield bank


class Written(NamedTuple):
    count: int
    err: Exception


@dataclass
class Report:
    err: Exception


class Response(Exception):
    """As in Pyramid, where a view may raise or return `HTTPFound(...)`."""

    def __init__(self, status_code):
        self.status_code = status_code


def once_raised(error):
    return catch(panic, error)[1]


ERROR = OSError("halfway")
FAILURES = {
    "err": ERROR,
    "None, err": (None, ERROR),
    "0, err": (0, ERROR),
    "three items": (1, 2, ERROR),
    "named tuple": Written(3, ERROR),
    "a false error": EmptyError(),
    "an interrupt last": (None, KeyboardInterrupt()),
    "status 199": Response(199),
    "status 400": Response(400),
    "a status that is no number": Response("302"),
    "a response in a pair": (None, Response(302)),
    "a response that was raised": once_raised(Response(302)),
}
VALUES = {
    "None": None,
    "0, None": (0, None),
    "empty tuple": (),
    "an error first": (ERROR, 1),
    "list": [None, ERROR],
    "dataclass": Report(ERROR),
    "a class": OSError,
    "status 200": Response(200),
    "status 302": Response(302),
    "status 399": Response(399),
}
each_result = pytest.mark.parametrize(
    ("result", "commits"),
    [pytest.param(value, name in VALUES, id=name) for name, value in (FAILURES | VALUES).items()],
)
usual_results = pytest.mark.parametrize(
    ("result", "commits"), [(ERROR, False), ((0, ERROR), False), ((0, None), True)], ids=repr
)


@in_functions
@each_result
def test_a_returned_error_rolls_back_and_stays_the_result(form, bank, result, commits):
    @form
    def transfer():
        enter(bank.db)
        bank.move()
        return result

    assert transfer() is result
    assert bank.has_committed() is commits


@each_result
def test_a_pair_calls_the_same_results_a_failure(pair_of, result, commits):
    error = result[-1] if isinstance(result, tuple) and result else result
    pair = pair_of(lambda: result)
    if commits:
        assert pair == (result, None)
    else:
        assert pair == (result if isinstance(result, tuple) and len(result) == 2 else (None, error))
    assert bool(pair) is commits


@in_functions
@pytest.mark.parametrize("spelling", ["err", "0, err", "made here", "condition", "starred"])
def test_each_spelling_of_the_return_is_seen(form, bank, spelling):
    @form.under(boundary)
    def transfer(err):
        enter(bank.db)
        bank.move()
        if spelling == "err":
            return err
        if spelling == "0, err":
            return 0, err
        if spelling == "made here":
            return None, errors.new("halfway")
        if spelling == "condition":
            return err if err else 1
        return 0, *[err]

    assert str(transfer(ERROR)[1]) == "halfway"
    assert not bank.has_committed()


@in_all_with_a_result
@usual_results
@pytest.mark.parametrize("looped", [False, True])
def test_a_rollback_by_hand_sees_it_too(form, bank, result, commits, looped):
    @form
    def transfer():
        defer(bank.db.commit)
        if not looped:
            defer_on_raise(bank.db.rollback)
        for _ in range(looped):
            defer_on_raise(bank.db.rollback)
        bank.move()
        return result

    assert transfer() is result
    assert bank.has_committed() is commits


@usual_results
async def test_so_does_an_async_exit(bank, result, commits):
    @gofunc
    async def transfer():
        await enter_async(bank)
        bank.move()
        return result

    assert await transfer() is result
    assert bank.has_committed() is commits


@in_functions
@usual_results
def test_a_deferred_call_may_put_the_error_in_the_named_result(form, bank, result, commits):
    @form
    def transfer():
        n = named_result(None)
        enter(bank.db)

        @defer
        def flush():
            n.value = result

        bank.move()
        return "fine"

    assert transfer() is result
    assert bank.has_committed() is commits


@in_blocks
@usual_results
def test_a_return_fails_the_block_that_it_leaves_if_open_coded(form, bank, path, result, commits):
    @form
    def transfer():
        enter(bank.db)
        bank.move()
        return result

    assert transfer() is result
    assert bank.has_committed() is (commits or path == "chained")


@in_functions
def test_it_fails_each_block_that_it_leaves_and_no_other(form, path):
    undone = []

    @form
    def transfer():
        defer_on_raise(undone.append, "function")
        with scope():
            defer_on_raise(undone.append, "finished")
        with raise_as(PackageError):
            defer_on_raise(undone.append, "outer")
            for _ in range(1):
                with scope():
                    defer_on_raise(undone.append, "inner")
                    return None, ERROR

    assert transfer() == (None, ERROR)
    assert undone == (["inner", "outer", "function"] if path == "open-coded" else ["function"])


@in_blocks
def test_a_return_that_was_abandoned_does_not_fail_its_block(form, bank):
    @form
    def transfer():
        enter(bank.db)
        bank.move()
        with suppress(KeyError):
            try:
                return ERROR
            finally:
                raise KeyError

    assert transfer() is None
    assert bank.has_committed()


@in_scopes
def test_a_recovered_panic_rolls_back(form, bank):
    @form
    def transfer():
        enter(bank.db)
        defer(lambda: recover())
        bank.move()
        panic("halfway")

    transfer()
    assert not bank.has_committed()


@in_functions
def test_so_does_a_bare_return_that_would_drop_the_named_result(form, bank):
    @form
    def transfer():
        n = named_result(0)
        enter(bank.db)
        bank.move()
        n.value += 1

    with pytest.raises(UsageError):
        transfer()
    assert not bank.has_committed()


@in_scopes
@pytest.mark.parametrize("way", ["lambda", "gofunc", "group"])
def test_so_does_an_error_that_a_deferred_call_or_a_child_returns(form, bank, way):
    def work():
        return OSError("not saved")

    save = boundary(work)

    @form
    def transfer():
        enter(bank.db)
        bank.move()
        if way == "group":
            with Group() as group:
                group.go(lambda: save())
        else:
            defer(gofunc(work) if way == "gofunc" else lambda: save())

    with pytest.raises(OSError, match="not saved"):
        transfer()
    assert not bank.has_committed()


@in_async_scopes
async def test_so_does_a_deferred_gather_that_fails(form, bank):
    @form.define
    async def transfer():
        enter(bank.db)
        bank.move()
        defer(asyncio.gather, asyncio.to_thread(int, "one"))

    with pytest.raises(ValueError, match="one"):
        await transfer()
    assert not bank.has_committed()


@in_async_scopes
@pytest.mark.parametrize("style", ["enter", "recover", "panic again"])
async def test_so_does_a_timeout(form, bank, style):
    @form.define
    async def transfer():
        if style == "recover":
            defer(lambda: bank.db.rollback() if recover() is not None else bank.db.commit())
        else:
            enter(bank.db)
        if style == "panic again":
            defer(lambda: panic(errors.wrap(recover(), "transfer")))
        bank.move()
        await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            await transfer()
    assert not bank.has_committed()
