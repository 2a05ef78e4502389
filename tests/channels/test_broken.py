"""A failed producer never looks like the end of the data, and its failure is the one raised."""

import asyncio
import concurrent.futures
import signal
import sqlite3
import traceback
from contextlib import closing, suppress

import pytest

from goerr import (
    Chan,
    ChanBroken,
    ChanClosed,
    Goexit,
    Group,
    Panic,
    boundary,
    defer,
    enter,
    errors,
    go,
    goexit,
    gofunc,
    recover,
)
from goerr.testing import panics
from tests.channels.helpers import until, until_async, waiting
from tests.goroutines.helpers import PATIENCE, forever, posix_only, turns
from tests.support import fail

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")

ROUNDS = 10


@pytest.fixture(params=["defer(ch.close)", "enter(ch)"])
def by_defer(request):
    return request.param == "defer(ch.close)"


def broken_channel(cause, *items):
    ch = Chan(len(items))
    with suppress(type(cause)), ch:
        for item in items:
            ch.send(item)
        raise cause
    return ch


@pytest.mark.parametrize("cause", [KeyError("row 3"), KeyboardInterrupt(), GeneratorExit()])
async def test_after_the_buffered_items_every_receive_raises_from_the_cause(cause):
    ch = broken_channel(cause, 1, 2)
    assert [ch.recv(), await anext(ch)] == [1, 2] and "broken" in repr(ch)
    calls = ch.recv_async(), anext(ch), asyncio.to_thread(ch.recv), asyncio.to_thread(list, ch)
    for error in await asyncio.gather(*calls, return_exceptions=True):
        assert type(error) is ChanBroken and error.__cause__ is cause
        assert type(cause).__name__ in str(error)
    assert issubclass(ChanBroken, Exception) and not issubclass(ChanBroken, ChanClosed)


def test_each_stage_downstream_names_the_first_failure():
    with suppress(ChanBroken), Chan() as downstream:
        broken_channel(cause := KeyError("row 3")).recv()
    with pytest.raises(ChanBroken, match=r"^channel broken by KeyError: 'row 3'$") as raised:
        downstream.recv()
    assert errors.is_(raised.value, cause)


def test_success_and_goexit_close_it_plainly(by_defer):
    @gofunc
    def produce(ch, end):
        defer(ch.close) if by_defer else enter(ch)
        end()

    for end in int, goexit:
        with suppress(Goexit):
            produce(ch := Chan(), end)
        assert list(ch) == []


def test_any_other_close_is_plain():
    @gofunc
    def produce():
        defer(lambda: ch.close())
        raise KeyError

    ch = Chan()
    with pytest.raises(KeyError):
        produce()
    assert list(ch) == []


def test_a_block_leaves_a_closed_channel_alone_but_a_deferred_close_panics():
    @gofunc
    def closes_twice(ch, error):
        defer(ch.close)
        ch.close()
        if error:
            raise error

    with pytest.raises(KeyError), Chan() as ch:
        ch.close()
        raise KeyError
    assert list(ch) == []
    for error in None, KeyError():
        with panics("close of closed channel"):
            closes_twice(Chan(), error)


# A consumer's transaction.


@pytest.fixture
def database(tmp_path):
    class Database:
        file = tmp_path / "rows.db"

        def connect(self):
            db = sqlite3.connect(self.file)
            db.execute("pragma synchronous = off")
            return db

        def count(self):
            with closing(self.connect()) as db:
                return db.execute("select count(*) from rows").fetchone()[0]

    with closing(Database().connect()) as db:
        db.execute("create table rows (number)")
    return Database()


@pytest.fixture
def store(database):
    @gofunc
    def store(rows):
        db = enter(closing(database.connect()))
        enter(db)
        for row in rows:
            db.execute("insert into rows values (?)", [row])

    return store


def send_some(out, error):
    for row in range(3):
        out.send(row)
    until(waiting(out))  # The consumer has them all, and is ready to find the end at once.
    if error is not None:
        raise error


@pytest.fixture(params=["raised", "returned", "recovered", "boundary", "inner group"])
def producer(request, by_defer):
    """Each gives the consumer a head start over the group, by lingering after the close."""

    def linger(consumer):
        concurrent.futures.wait([consumer], PATIENCE)

    def body(out, consumer, error):
        defer(linger, consumer)
        if request.param == "recovered":
            defer(lambda: recover())
        defer(out.close) if by_defer else enter(out)
        if request.param == "returned":
            send_some(out, None)
            return error
        if request.param == "inner group":  # Go's wait-then-close.
            with Group() as workers:
                workers.go(out.send, 3).result(PATIENCE)
                workers.go(send_some, out, error)
        else:
            send_some(out, error)

    expected = ChanBroken if request.param == "recovered" else KeyError
    return (boundary if request.param == "boundary" else gofunc)(body), expected


def test_a_consumer_commits_only_after_its_producer_has_succeeded(producer, store, database):
    def run(error):
        ch = Chan()
        with Group() as group:
            group.go(produce, ch, group.go(store, ch), error)

    produce, expected = producer
    with pytest.raises(expected) as raised:
        run(error := KeyError())
    assert errors.is_(raised.value, error) and not hasattr(raised.value, "__notes__")
    assert database.count() == 0
    run(None)
    assert database.count() >= 3


def test_nor_when_a_sibling_waits_for_the_workers_and_closes_plainly(store, database, on_loop):
    def close_after(workers, ch):
        concurrent.futures.wait(workers)
        ch.close()

    def threads():
        ch = Chan(8)
        with Group() as group:
            group.go(store, ch)
            gate = Chan()
            worker = group.go(lambda: (gate.recv(), send_some(ch, KeyError())))
            group.go(lambda: (gate.send(None), close_after([worker], ch)))

    async def tasks():
        async def worker():
            await ch.send_async(1)
            await until_async(waiting(ch))
            raise KeyError

        ch = Chan()
        async with Group() as group:
            group.go(store, ch)
            try:
                await asyncio.wait([group.go(worker)])
            finally:
                ch.close()

    for _ in range(ROUNDS):
        with pytest.raises(KeyError):
            threads()
    with pytest.raises(KeyError):
        on_loop(tasks)
    assert database.count() == 0


@posix_only
@pytest.mark.parametrize("producer_is", ["the body", "a child"])
@pytest.mark.parametrize("kind", ["", "async "], ids=["threads", "tasks"])
def test_nor_on_ctrl_c(program, database, producer_is, kind):
    wait = "await " if kind else ""
    send = "await out.send_async" if kind else "out.send"
    done = program(f"""
        import itertools, sqlite3

        @gofunc
        def store(rows):
            defer(say, "consumer ended")
            db = enter(sqlite3.connect({str(database.file)!r}))
            for row in rows:
                db.execute("insert into rows values (?)", [row])
                if row == 20:
                    os.kill(os.getpid(), signal.SIGINT)

        @gofunc
        {kind}def produce(out):
            enter(out)
            for row in itertools.count():
                {send}(row)

        {kind}def main():
            ch = Chan()
            {kind}with Group() as group:
                group.go(store, ch)
                {f"{wait}produce(ch)" if producer_is == "the body" else "group.go(produce, ch)"}

        run(main)
        """)
    assert (done.returncode, done.said) == (-signal.SIGINT, ["consumer ended"]), done.stderr
    assert database.count() == 0 and "ChanBroken" not in done.stderr


# Which failure is raised.


def test_a_wrapped_chan_broken_is_shown_with_its_cause_and_does_not_replace_it():
    def consume():
        try:
            ch.recv()
        except ChanBroken as broken:
            raise errors.wrap(broken, "storing") from broken

    def produce():
        try:
            with ch:
                until(waiting(ch))
                raise KeyError("cause")
        finally:
            until(lambda: group.cancelled)

    ch = Chan()
    with pytest.raises(KeyError) as raised, Group() as group:
        group.go(consume)
        group.go(produce)
    assert "storing: channel broken by KeyError" in "".join(raised.value.__notes__)


def test_nor_does_the_panic_of_a_sender_whose_consumer_broke_the_channel():
    def consume():
        try:
            with ch:
                until(waiting(ch))
                raise KeyError
        finally:
            until(lambda: group.cancelled)

    ch = Chan()
    with pytest.raises(KeyError), Group() as group:
        sender = group.go(ch.send, 1)
        group.go(consume)
    assert type(sender.exception()) is Panic


def test_a_group_with_no_other_failure_raises_the_chan_broken():
    with pytest.raises(ChanBroken, match="KeyError: 'elsewhere'"), Group() as group:
        group.go(list, broken_channel(KeyError("elsewhere")))


def test_in_a_go_goroutine_it_is_no_crash():
    handle = go(list, broken_channel(KeyError()))
    assert type(handle.exception(PATIENCE)) is ChanBroken


async def consume_async(ch):
    return [item async for item in ch]


@pytest.mark.parametrize("where", ["child", "body", "grandchild"])
@pytest.mark.parametrize("recovers", [False, True])
def test_the_task_that_broke_it_finishes_its_deferred_calls(on_loop, by_defer, where, recovers):
    async def clean_up(group):
        await until_async(lambda: group.cancelled)
        await asyncio.sleep(0.025)
        log.append("cleaned")

    @gofunc
    async def produce(group, ch):
        defer(clean_up, group)
        if recovers:
            defer(lambda: recover())
        defer(ch.close) if by_defer else enter(ch)
        await turns()
        raise KeyError

    async def carry_on(group, ch):
        await produce(group, ch)
        await forever()  # It must be cancelled here after all.

    async def nested(group, ch):
        async with Group() as inner:
            inner.go(carry_on, group, ch)

    async def main():
        ch = Chan()
        async with Group() as group:
            group.go(consume_async, ch)
            if where == "body":
                await carry_on(group, ch)
            group.go(carry_on if where == "child" else nested, group, ch)

    log = []
    with pytest.raises(ChanBroken if recovers else KeyError):
        on_loop(main)
    assert log == ["cleaned"]


def test_so_does_a_consumer_that_is_rolling_back_when_the_cause_arrives(on_loop):
    async def roll_back(group):
        log.append("rolling back")
        await until_async(lambda: group.cancelled)
        await turns()
        log.append("rolled back")

    @gofunc
    async def consume(group, ch):
        defer(roll_back, group)
        await ch.recv_async()

    @gofunc
    def produce(ch):
        defer(until, lambda: log)
        enter(ch)
        until(waiting(ch))
        raise KeyError

    async def main():
        ch = Chan()
        async with Group() as group:
            group.go(consume, group, ch)
            group.go(produce, ch)

    log = []
    with pytest.raises(KeyError):
        on_loop(main)
    assert log == ["rolling back", "rolled back"]


def test_but_a_group_inside_that_cleanup_still_cancels_its_own_body(on_loop):
    async def clean_up():
        async with Group() as group:
            group.go(fail, ValueError())
            await forever()

    @gofunc
    async def consume():
        defer(clean_up)
        await broken_channel(KeyError()).recv_async()

    with pytest.raises(ValueError):
        on_loop(consume)


@pytest.mark.parametrize("depth", [0, 1, 2], ids="{} groups further in".format)
def test_the_cause_is_raised_even_if_the_cancellation_cuts_a_plain_finally(on_loop, depth):
    async def produce(ch):
        try:
            with ch:
                await turns()
                fail(KeyError("cause"))
        finally:
            await forever()

    async def stage(ch, depth):
        if depth == 0:
            return await produce(ch)
        async with Group() as inner:
            inner.go(stage, ch, depth - 1)

    async def main():
        ch = Chan()
        async with Group() as group:
            group.go(consume_async, ch)
            group.go(stage, ch, depth)

    with pytest.raises(KeyError) as raised:
        on_loop(main)
    assert "ChanBroken" not in "".join(traceback.format_exception(raised.value))
