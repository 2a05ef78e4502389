"""`group.map` and `group.map_async`."""

import asyncio
import itertools
import threading
import time
import tracemalloc
from asyncio import CancelledError
from functools import partial

import pytest

from goerr import Chan, Group, UsageError, boundary, catch, catch_async, runtime
from tests.channels.helpers import started, until, waiting
from tests.goroutines.helpers import PATIENCE, forever, posix_only, turns
from tests.support import fail
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


def double(n):
    time.sleep(0.001 * (n % 3 == 0))
    return n * 2


async def double_async(n):
    await turns(5 - n % 5)
    return n * 2


async def stream(items):
    for item in items:
        yield item


async def collect(results):
    return [result async for result in results]


def counting(read):
    for n in itertools.count():
        read.append(n)
        yield n


def test_results_come_in_order_and_limit_items_run_at_once():
    four = threading.Barrier(4)
    with Group(limit=4) as group:
        assert list(group.map(double, range(30))) == list(range(0, 60, 2))
        assert len(list(group.map(four.wait, [PATIENCE] * 8))) == 8
        assert list(group.map(double, [])) == []
        assert list(group.map(lambda item: item, [None, None])) == [None, None]


@pytest.mark.parametrize("fn", [double, double_async])
@pytest.mark.parametrize("source", [iter, stream])
def test_map_async_takes_sync_or_async_functions_and_items(on_loop, fn, source):
    async def main():
        async with Group(limit=4) as group:
            return await collect(group.map_async(fn, source(range(20))))

    assert on_loop(main) == list(range(0, 40, 2))


async def test_the_input_is_read_as_the_map_is_iterated_and_at_most_limit_ahead():
    with Group(limit=3) as group:
        results = group.map(double, counting(read := []))
        assert read == []
        for taken, _ in enumerate(itertools.islice(results, 10)):
            assert len(read) == taken + 3
    async with Group(limit=3) as group:
        results = group.map_async(double_async, counting(read := []))
        assert read == []
        for taken in range(10):
            await anext(results)
            assert len(read) == taken + 3


def test_memory_is_flat_also_when_the_first_item_is_the_slowest():
    def work(n):
        time.sleep(0.05 * (n == 0))
        return bytes(1000)

    def peak(count):
        try:
            with Group(limit=4) as group:
                # Start the threads first. On a free-threaded build each can take 256 KiB.
                list(group.map(threading.Barrier(4).wait, [PATIENCE] * 4))
                tracemalloc.start()
                assert sum(map(len, group.map(work, range(count)))) == count * 1000
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The short run is long enough to fill the queue of memory that such a build frees late.
    assert peak(5000) < peak(2000) + 100_000  # Holding every result would take 3,000,000 more.


async def test_one_map_can_feed_another_and_a_channel_can_feed_a_map():
    def produce(ch):
        with ch:
            for n in range(10):
                ch.send(n)

    with Group(limit=1) as group:
        assert list(group.map(str, group.map(double, range(3)))) == ["0", "2", "4"]
    async with Group(limit=2) as group:
        group.go(produce, ch := Chan())
        doubled = group.map_async(double_async, ch)
        assert await collect(group.map_async(double, doubled)) == list(range(0, 40, 4))


@pytest.mark.parametrize("at", [0, 5, 9])
def test_a_failure_never_leaves_a_short_list(on_loop, at):
    def work(n):
        return fail(KeyError(n)) if n == at else n

    async def main(fn):
        async with Group(limit=3) as group:
            lists.append(await collect(group.map_async(fn, range(10))))

    async def work_async(n):
        return work(n)

    lists = []
    for fn in work, boundary(work):
        with pytest.raises(KeyError), Group(limit=3) as group:
            lists.append(list(group.map(fn, range(10))))
    for fn in work, work_async:
        with pytest.raises(KeyError):
            on_loop(partial(main, fn))
    assert lists == []


async def test_nor_does_cancel_however_often_the_map_is_asked():
    with Group(limit=2) as group:
        results = group.map(double, range(2))
        next(results)
        group.cancel()
        for _ in range(4):
            with pytest.raises(CancelledError):
                next(results)
    async with Group(limit=2) as group:
        results = group.map_async(double_async, range(2))
        await anext(results)
        group.cancel()
        for _ in range(4):
            with pytest.raises(CancelledError):
                await anext(results)


def test_cancel_ends_the_wait_for_an_item_that_is_still_running():
    def stubborn(_):
        group.cancel()
        gate.wait(PATIENCE)

    gate = threading.Event()
    with Group(limit=1) as group:
        with pytest.raises(CancelledError):
            list(group.map(stubborn, [1]))
        gate.set()


def test_after_break_started_children_finish_and_can_still_fail_the_group():
    def work(n):
        until(lambda: n == 0 or left)
        finished.append(n)
        if n == 2:
            until(lambda: 1 in finished)
            raise KeyError

    left, finished = [], []
    with pytest.raises(KeyError), Group(limit=3) as group:
        for _ in group.map(work, itertools.count()):
            break
        left.append(True)
    assert sorted(finished) == [0, 1, 2]


def test_an_error_in_the_input_is_raised_in_the_loop():
    with pytest.raises(ValueError), Group(limit=2) as group:
        list(group.map(double, map(int, ["1", "two"])))


async def test_a_timeout_loses_no_result():
    async def slow(n):
        await gate.wait()
        return n

    gate = asyncio.Event()
    async with Group(limit=2) as group:
        results = group.map_async(slow, range(3))
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await anext(results)
        gate.set()
        assert await collect(results) == [0, 1, 2]


def test_a_map_in_a_group_that_was_opened_for_cleanup_works():
    with Group() as outer:
        outer.cancel()
        with Group(limit=2) as cleanup:
            doubled = list(cleanup.map(double, [0, 3]))
    assert doubled == [0, 6]


def test_each_item_is_a_goroutine_that_was_created_at_the_map():
    with Group(limit=1) as group:
        first, second = group.map(lambda _: runtime.stack(), range(2))
    assert first.split()[1] != second.split()[1]
    assert f"created by {__name__}.test_each_item_is_a_goroutine" in second


async def test_with_on_error_the_message_shows_catch_which_works():
    with Group(2, print) as group, pytest.raises(UsageError, match=r"catch\(fn, item\)"):
        group.map(int, [])
    async with Group(limit=2) as group:
        plain = await collect(group.map_async(lambda item: catch(int, item), ["1", "two"]))
        awaited = await collect(group.map_async(partial(catch_async, double_async), [1, None]))
    for pairs in plain, awaited:
        assert [error is None for _, error in pairs] == [True, False]


async def test_misuse_is_refused():
    with Group() as group, pytest.raises(UsageError, match="needs a limit"):
        group.map(double, [])
    with Group(limit=1) as group, pytest.raises(UsageError, match="map_async"):
        group.map(forever, [])
    with pytest.raises(UsageError, match="outside its block"):
        group.map(double, [])
    async with Group(limit=1) as group:
        with pytest.raises(UsageError, match="would stop the event loop"):
            list(group.map(double, [1]))
        in_thread = await asyncio.to_thread(list, group.map(double, [1]))
    assert in_thread == [2]


async def test_a_map_never_waits_on_the_loops_thread_even_after_its_first_result():
    gate = threading.Event()
    async with Group(limit=1) as group:
        results = group.map(lambda is_first: is_first or gate.wait(PATIENCE), [True, False])
        assert await asyncio.to_thread(next, results)
        with pytest.raises(UsageError, match="would stop the event loop"):
            next(results)
        gate.set()


def test_calls_that_block_get_a_thread_each_while_two_loops_wait_for_results():
    def consume():
        pairs = [threading.Barrier(2) for _ in range(20)]
        return list(group.map(lambda n: pairs[n // 2].wait(PATIENCE), range(40)))

    with Group(limit=4) as group, Group() as consumers:
        handles = [consumers.go(consume) for _ in range(2)]
    assert [len(handle.result()) for handle in handles] == [40, 40]


async def test_a_map_that_nothing_iterated_is_an_error_unless_the_block_ends_otherwise():
    with pytest.raises(UsageError, match="a map that nothing iterated"), Group(limit=1) as group:
        group.map(double, [1])
    with pytest.raises(UsageError, match="a map that nothing iterated"):
        async with Group(limit=1) as group:
            group.map_async(double, [1])
    with pytest.raises(KeyError), Group(limit=1) as group:
        group.map(double, [1])
        raise KeyError
    with Group(limit=1) as group:
        group.map(double, [1])
        group.cancel()


def test_a_map_that_is_taken_out_of_its_block_does_not_end_short():
    with Group(limit=1) as group:
        results = group.map(double, range(3))
        next(results)
    for _ in range(5):
        with pytest.raises(UsageError, match="outside its block"):
            list(results)


@pytest.mark.untraced
@posix_only
def test_ctrl_c_anywhere_in_a_map_ends_the_block(program):
    done = program("""
        import faulthandler, itertools, random
        faulthandler.dump_traceback_later(30, exit=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        rng, ignored = random.Random(1), []
        sys.unraisablehook = ignored.append  # A signal that lands in a finalizer.

        def consume(results):  # Not in the block, whose exit Python can skip from a loop's jump.
            return any(ignored for _ in results)

        for _ in range(200):
            ignored.clear()
            try:
                with Group(limit=2) as group:
                    signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 1e-3))
                    consume(group.map(abs, itertools.count()))
            except KeyboardInterrupt:
                assert group.cancelled
        """)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_failure_in_an_inner_group_stops_a_wait_for_an_outer_groups_map():
    release = threading.Event()
    with Group(limit=2) as pool:
        with pytest.raises(KeyError), Group() as stages:
            stages.go(fail, KeyError())
            next(pool.map(release.wait, [PATIENCE]))
            pytest.fail("the wait went on")
        release.set()


def test_a_timeout_that_ends_the_input_generator_does_not_look_like_its_end(on_loop):
    async def stalls():
        yield 1
        await forever()
        yield 2

    async def main():
        async with Group(limit=2) as group:
            results = group.map_async(double_async, stalls())
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0):
                    await anext(results)
            assert await anext(results) == 2
            with pytest.raises(UsageError, match="Put the timeout around the whole loop"):
                await anext(results)

    on_loop(main)


def test_nor_does_a_cancellation_that_ends_a_generator_between_two_maps():
    release = threading.Event()
    with Group(limit=2) as pool:
        results = pool.map(str, (each for each in pool.map(release.wait, [PATIENCE])))
        with Group() as inner:
            inner.cancel()
            next(results)
        release.set()
        with pytest.raises(UsageError, match="ended the generator"):
            next(results)


def test_a_map_over_a_channel_goes_on_after_a_timeout(on_loop):
    async def main():
        async with Group(limit=2) as group:
            results = group.map_async(double_async, ch := Chan(1))
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0):
                    await anext(results)
            with ch:
                ch.send(1)
            return await collect(results)

    assert on_loop(main) == [2]


def test_a_second_reader_is_refused_and_the_first_loses_nothing():
    with Group(limit=2) as pool, Group() as readers:
        results = pool.map(double, ch := Chan())
        first = readers.go(list, results)
        until(waiting(ch))
        with ch, pytest.raises(UsageError, match="send the results on a `Chan`"):
            ch.send(1)
            next(results)
    assert first.result() == [2]


def test_so_is_a_second_task(on_loop):
    async def main():
        async with Group(limit=2) as pool:
            results = pool.map_async(double_async, ch := Chan(1))
            first = await started(collect(results))
            with ch, pytest.raises(UsageError, match="send the results on a `Chan`"):
                ch.send(1)
                await anext(results)
            return await first

    assert on_loop(main) == [2]
