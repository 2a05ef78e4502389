"""Channel calls in a cancelled group raise, so a pipeline ends when a stage fails or stops."""

import asyncio
import itertools
import threading
from asyncio import CancelledError
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, suppress

import pytest

from goerr import Chan, Group, defer, enter, go, gofunc
from tests.channels.helpers import until, until_async, waiting
from tests.goroutines.helpers import PATIENCE, fail_async, turns
from tests.support import fail
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


def stage(inbox, outbox, act):
    with outbox:
        for item in inbox:
            if act(item):
                return
            outbox.send(item)


async def stage_async(inbox, outbox, act):
    with outbox:
        async for item in inbox:
            if act(item):
                return
            await outbox.send_async(item)


class Endless:
    def __iter__(self):
        return itertools.count()

    async def __aiter__(self):
        for item in self:
            yield item


def acts(culprit, action):
    """Return what each of three stages and the body do with an item. True means "stop"."""

    def act(item):
        return item == 5 and (action() or True)

    return [act if position == culprit else lambda _: False for position in range(4)]


def thread_pipeline(culprit, action):
    channels = [Endless(), Chan(), Chan(2), Chan()]
    with Group() as group:
        *of_stages, of_body = acts(culprit, lambda: action(group))
        for (inbox, outbox), act in zip(itertools.pairwise(channels), of_stages, strict=True):
            group.go(stage, inbox, outbox, act)
        any(map(of_body, channels[-1]))


async def mixed_pipeline(culprit, action):
    channels, kinds = [Endless(), Chan(), Chan(2), Chan()], [stage, stage_async, stage]
    async with Group() as group:
        *of_stages, of_body = acts(culprit, lambda: action(group))
        for kind, ends, act in zip(kinds, itertools.pairwise(channels), of_stages, strict=True):
            group.go(kind, *ends, act)
        async for item in channels[-1]:
            if of_body(item):
                break


@pytest.mark.parametrize("culprit", range(4))
def test_a_pipeline_ends_with_the_failure_of_any_stage_and_nothing_else(on_loop, culprit):
    for run in thread_pipeline, lambda *plan: on_loop(lambda: mixed_pipeline(*plan)):
        with pytest.raises(KeyError) as raised:
            run(culprit, lambda _: fail(KeyError()))
        assert not hasattr(raised.value, "__notes__") and raised.value.__cause__ is None


@pytest.mark.parametrize("culprit", range(4))
def test_a_pipeline_ends_with_no_error_when_any_stage_cancels(on_loop, culprit):
    async def main():
        await mixed_pipeline(culprit, cancel)
        await turns()  # No cancellation is left over.

    def cancel(group):
        groups.append(group)
        group.cancel()

    groups = []
    thread_pipeline(culprit, cancel)
    on_loop(main)
    assert len(groups) == 2


def test_only_a_call_that_would_wait_or_finds_the_end_raises():
    ch, closed = Chan(1), Chan()
    closed.close()
    with Group() as group:
        group.cancel()
        ch.send("has room")
        for call in lambda: ch.send(2), lambda: ch.send(2, timeout=0), lambda: closed.send(1):
            with pytest.raises(CancelledError):
                call()
        assert ch.recv() == "has room"
        for call in ch.recv, closed.recv, lambda: list(closed):
            with pytest.raises(CancelledError):
                call()
    assert list(closed) == []  # After the block, the group no longer counts.


@pytest.mark.parametrize("canceller", ["task", "thread", "callback"])
def test_cancel_wakes_an_async_body_and_the_block_swallows_that(on_loop, canceller):
    async def main():
        async def from_task():
            await until_async(waiting(ch))
            group.cancel()

        ch = Chan()
        async with Group() as group:
            if canceller == "task":
                group.go(from_task)
            elif canceller == "thread":
                group.go(lambda: (until(waiting(ch)), group.cancel()))
            else:
                asyncio.get_running_loop().call_soon(group.cancel)
            await ch.recv_async()
            pytest.fail("the receive returned")
        await turns()
        return asyncio.current_task().cancelling()

    assert on_loop(main) == 0


def test_a_deferred_call_does_not_hang_on_a_channel_and_the_others_still_run(on_loop):
    @gofunc
    def thread():
        defer(log.append, "thread")
        defer(Chan().send, "done")
        ch.recv()

    @gofunc
    async def task():
        defer(log.append, "task")
        defer(Chan().send_async, "done")
        await ch.recv_async()

    async def main():
        async with Group() as group:
            group.go(thread)
            group.go(task)
            await until_async(waiting(ch, 2))
            group.cancel()

    ch, log = Chan(), []
    on_loop(main)
    assert sorted(log) == ["task", "thread"]


@pytest.mark.parametrize("where", ["child", "body"])
def test_a_task_is_not_cancelled_again_in_its_cleanup_after_a_channel_call_raised(on_loop, where):
    class Delay:
        """Holds the failing thread in the middle of cancelling, before it tells the loop."""

        def wake(self):
            if threading.current_thread() is not threading.main_thread():
                cleaning.wait(PATIENCE)

    async def work(group):
        try:
            group._scope.waiters.add(Delay())
            failed = group.go(fail, KeyError())
            until(lambda: group.cancelled)
            await Chan().recv_async()
        finally:
            cleaning.set()
            await until_async(failed.done)
            await turns()
            log.append("cleaned")

    async def main():
        async with Group() as group:
            await work(group) if where == "body" else group.go(work, group)

    log, cleaning = [], threading.Event()
    with pytest.raises(KeyError):
        on_loop(main)
    assert log == ["cleaned"]


def test_cancelling_a_group_cancels_those_that_its_body_has_open():
    ch = Chan()
    with Group() as outer:
        with Group() as inner:
            receiver = inner.go(ch.recv)
            until(waiting(ch))
            outer.cancel()
        pytest.fail("went on as if the inner work was done")
    assert inner.cancelled and type(receiver.exception()) is CancelledError


def test_the_same_among_tasks_and_an_inner_cancel_does_not_reach_outward(on_loop):
    async def main():
        async with Group() as outer:
            async with Group() as inner:
                inner.cancel()
                await Chan().recv_async()
            assert not outer.cancelled
            async with Group() as inner:
                sleeper = inner.go(asyncio.sleep, PATIENCE)
                await turns()
                outer.cancel()
            pytest.fail("went on as if the inner work was done")
        return sleeper.cancelled()

    assert on_loop(main)


def test_a_fan_out_that_opens_just_after_the_cancellation_neither_hangs_nor_succeeds():
    def fan_out():
        outer.cancel()
        with Group() as workers:
            workers.go(Chan().recv)
            workers.go(workers.sleep, PATIENCE)

    with Group() as outer:
        handle = outer.go(fan_out)
    assert type(handle.exception()) is CancelledError


def test_an_event_loop_inside_a_child_follows_the_group_but_a_go_goroutine_does_not():
    ch, other, outside = Chan(), Chan(), []
    with pytest.raises(KeyError), Group() as group:
        group.go(lambda: outside.append(go(other.recv)))
        group.go(lambda: asyncio.run(ch.recv_async()))
        until(lambda: waiting(ch)() and waiting(other)())
        group.go(fail, KeyError())
    other.send("still waiting")
    assert outside[0].result(PATIENCE) == "still waiting"


def test_code_that_consumes_a_generator_is_not_in_the_body_of_its_group(monkeypatch):
    def plain():
        with Group() as group:
            yield group
            Chan().recv()

    def deferring():
        group = enter(Group())
        defer(Chan().recv)
        yield group

    monkeypatch.setenv("GOERR_OPEN_CODE", "0")
    chained = gofunc(deferring)
    for feed in plain, chained:
        with closing(feed()) as rows:
            next(rows).go(fail, KeyError()).exception(PATIENCE)
            with pytest.raises(TimeoutError):
                Chan().recv(timeout=0)
            with Group() as own:
                assert own.go(str, "unharmed").result(PATIENCE) == "unharmed"
                with pytest.raises(KeyError):
                    next(rows)


async def test_but_the_block_of_a_context_manager_that_wraps_a_group_is():
    @contextmanager
    def workers():
        with Group() as group:
            yield group

    @asynccontextmanager
    async def tasks():
        async with Group() as group:
            yield group

    with pytest.raises(KeyError), workers() as group:
        group.go(fail, KeyError())
        Chan().recv()
    async with tasks() as group:
        group.cancel()
        await Chan().recv_async()
        pytest.fail("the receive returned")


async def test_a_failure_that_goes_to_on_error_cancels_nothing():
    ch, seen = Chan(), []
    async with Group(on_error=seen.append) as group:
        receiver = group.go(ch.recv_async)
        with suppress(KeyError):
            await group.go(fail_async, KeyError())
        await ch.send_async("carried on")
    assert receiver.result() == "carried on" and len(seen) == 1


def test_a_thousand_waiting_threads_and_tasks_all_end():
    async def main():
        async with Group() as group:
            for n in range(1000):
                group.go(ch.recv if n % 50 == 0 else ch.recv_async)
            await until_async(waiting(ch, 1000))
            group.cancel()

    ch, before = Chan(), threading.active_count()
    asyncio.run(main())
    until(lambda: threading.active_count() <= before)
    assert waiting(ch, 0)()


def test_a_generator_is_in_the_body_of_its_groups_whichever_thread_resumes_it():
    def rows(ch):
        with Group() as group:
            with Group():
                yield
            yield group
            ch.recv(PATIENCE)

    feed = rows(ch := Chan())
    _, group = next(feed), next(feed)
    with ThreadPoolExecutor(1) as pool:
        resumed = pool.submit(next, feed)
        until(waiting(ch))
        group.go(fail, KeyError())
        assert type(resumed.exception(PATIENCE / 2)) is KeyError


def test_and_whichever_task(on_loop):
    async def rows(ch):
        async with Group() as group:
            yield group
            await ch.recv_async()

    async def step(feed):
        return await anext(feed)

    async def main():
        feed = rows(ch := Chan())
        group = await asyncio.create_task(step(feed))
        resumed = asyncio.create_task(step(feed))
        await until_async(waiting(ch))
        group.go(fail_async, KeyError())
        with pytest.raises(KeyError):
            await resumed

    on_loop(main)


def test_a_task_that_a_generator_creates_is_not_in_its_block(on_loop):
    async def rows(ch):
        async with Group() as group:
            receiver = asyncio.create_task(ch.recv_async())
            group.cancel()
            await turns()
        yield receiver

    async def main():
        ch = Chan(1)
        [receiver] = [each async for each in rows(ch)]
        ch.send("item")
        return await receiver

    assert on_loop(main) == "item"


def test_cleanup_in_a_generator_that_the_body_reads_is_in_the_body_too(on_loop):
    @gofunc
    async def source():
        defer(Chan().send_async, "trailer")
        yield
        await asyncio.Event().wait()

    async def stage():
        async with Group() as group:
            async for _ in source():
                group.go(fail_async, KeyError())
                yield

    async def main():
        with pytest.raises(KeyError):
            async for _ in stage():
                pass

    on_loop(main)
