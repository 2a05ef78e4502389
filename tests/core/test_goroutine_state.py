"""Each thread, greenlet and task has a `G` of its own, and recovers only its own panic."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import greenlet
import pytest
import trio

from goerr import Goexit, defer, goexit, gofunc, panic, recover
from goerr._core.cpython import cancel_requests
from goerr.runtime import getg, stack
from tests.core.forms import in_scopes

MANY = 2_000  # More than the recursion limit, and all suspended in a panic at once.


def async_worker(seen, pause):
    async def handler(number):
        await pause(0)
        seen[number] = recover(), getg().id

    @gofunc
    async def worker(number):
        await pause(0)
        defer(handler, number)
        panic(number)

    return worker


def sync_worker(seen, pause):
    def handler(number):
        pause()
        seen[number] = recover(), getg().id

    @gofunc
    def worker(number):
        pause()
        defer(handler, number)
        panic(number)

    return worker


def assert_each_had_its_own(seen, count):
    assert {number: value for number, (value, _) in seen.items()} == {n: n for n in range(count)}
    assert len({id for _, id in seen.values()} | {getg().id}) == count + 1


async def test_asyncio_tasks():
    seen = {}
    await asyncio.gather(*map(async_worker(seen, asyncio.sleep), range(MANY)))
    assert_each_had_its_own(seen, MANY)


def test_trio_tasks():
    seen = {}
    worker = async_worker(seen, trio.sleep)

    async def main():
        async with trio.open_nursery() as nursery:
            for number in range(MANY):
                nursery.start_soon(worker, number)

    trio.run(main)
    assert_each_had_its_own(seen, MANY)


def test_gevent_greenlets():
    gevent = pytest.importorskip("gevent")
    seen = {}
    worker = sync_worker(seen, gevent.sleep)
    gevent.joinall([gevent.spawn(worker, number) for number in range(MANY)], raise_error=True)
    assert_each_had_its_own(seen, MANY)


def test_bare_greenlets():
    seen = {}
    worker = sync_worker(seen, greenlet.getcurrent().switch)
    greenlets = [greenlet.greenlet(worker) for _ in range(3)]
    for _ in range(3):
        for number, each in enumerate(greenlets):
            each.switch(number)
    assert_each_had_its_own(seen, 3)


def test_threads_that_panic_at_the_same_moment():
    seen = {}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sync_worker(seen, threading.Barrier(8).wait), range(8)))
    assert_each_had_its_own(seen, 8)


def test_threads_that_race():
    seen = {}
    worker = sync_worker(seen, int)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda start: list(map(worker, range(start, 20_000, 8))), range(8)))
    assert [seen[number][0] for number in range(20_000)] == list(range(20_000))


@pytest.mark.skipif(sys.version_info < (3, 12), reason="eager tasks are new in 3.12")
async def test_an_eager_task_does_not_share_its_creators_panic():
    seen = []

    async def child():
        seen.append((recover(), getg().panics))

    @gofunc
    async def work():
        defer(lambda: seen.append(recover()))
        defer(asyncio.eager_task_factory, asyncio.get_running_loop(), child())
        panic("boom")

    await work()
    assert seen == [(None, ()), "boom"]


async def test_a_task_sees_the_panic_of_a_plain_function_that_it_called():
    seen = []

    def site():
        panic("boom")

    @gofunc
    def work():
        defer(int)
        defer(lambda: seen.extend([getg(), stack(), recover()]))
        site()

    work()
    snapshot, frames, _ = seen
    assert (snapshot.id, [call.fn for call in snapshot.defers]) == (getg().id, [int])
    assert [record.arg for record in snapshot.panics] == ["boom"]
    assert ".site(...)" in frames


@pytest.mark.skipif(sys.version_info < (3, 12), reason="eager tasks are new in 3.12")
@in_scopes
@pytest.mark.parametrize("through_partial", [False, True])
async def test_an_eager_task_is_not_the_deferred_function(form, through_partial):
    seen, options = [], {"loop": asyncio.get_running_loop(), "eager_start": True}

    async def child():
        seen.append(recover())

    @form
    def work():
        defer(lambda: seen.append(recover()))
        if through_partial:
            defer(partial(asyncio.Task, child(), **options))
        else:
            defer(asyncio.Task, child(), **options)
        panic("boom")

    work()
    assert seen == [None, "boom"]


@in_scopes
def test_in_a_panic_each_pending_call_shows_its_own_function_and_arguments(form):
    seen = []

    @form
    def work():
        defer(int, "1")
        for number in range(2):
            defer(abs, number)
        defer(dict, key="value")

        @defer
        def handler():
            seen.extend((call.fn, call.args, dict(call.kwargs)) for call in getg().defers)
            recover()

        panic("boom")

    work()
    assert seen == [
        (dict, (), {"key": "value"}),
        (abs, (1,), {}),
        (abs, (0,), {}),
        (int, ("1",), {}),
    ]


def test_goexit_in_a_foreign_thread_reaches_whoever_waits():
    with ThreadPoolExecutor() as pool, pytest.raises(Goexit):
        pool.submit(goexit).result()


async def test_goexit_in_a_foreign_task_reaches_whoever_waits():
    async def exits():
        goexit()

    with pytest.raises(Goexit):
        await asyncio.create_task(exits())


async def test_a_thread_does_not_count_the_cancellations_of_another_threads_task():
    task = asyncio.current_task()
    task.cancel()
    with ThreadPoolExecutor() as pool:
        counts = cancel_requests(), pool.submit(cancel_requests).result()
    with pytest.raises(asyncio.CancelledError):
        await asyncio.sleep(0)
    assert (counts, task.uncancel()) == ((1, 0), 0)
