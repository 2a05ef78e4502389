"""`async with Group()`, on every kind of loop."""

import asyncio
import concurrent.futures
import threading
import time
import traceback
from contextlib import suppress

import pytest

from goerr import Goexit, Group, UsageError, goexit
from tests.goroutines.helpers import PATIENCE, Frozen, fail_async, forever, turns
from tests.support import fail, finish
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


async def slow_cleanup(log, then=None):
    try:
        await forever()
    finally:
        await turns()
        log.append("cleaned")
        if then is not None:
            raise then


def test_the_block_waits_for_tasks_threads_and_their_children(on_loop):
    ran = []

    async def main():
        async def task():
            await turns()
            group.go(thread, depth=1)

        def thread(depth):
            ran.append(threading.current_thread())
            if depth:
                group.go(thread, 0)

        async with Group() as group:
            handle = group.go(task)
        assert handle.done() and len(ran) == 2

    on_loop(main)
    assert threading.current_thread() not in ran


def test_the_first_failure_cancels_siblings_and_body_and_is_raised_after_cleanup(on_loop):
    async def main():
        log, error = [], Frozen(1)
        with pytest.raises(Frozen) as raised:
            async with Group() as group:
                sibling = group.go(slow_cleanup, log)
                await turns()
                group.go(fail_async, error)
                await forever()
        assert raised.value is error and log == ["cleaned"] and sibling.cancelled()
        assert asyncio.current_task().cancelling() == 0
        await turns()  # No cancellation is left over.

    on_loop(main)


def test_a_failure_leaves_no_cancellation_for_a_body_that_never_awaits(on_loop):
    async def main():
        with pytest.raises(KeyError):
            async with Group() as group:
                group.go(fail_async, KeyError())
        await turns()

    on_loop(main)


def test_a_failing_thread_cancels_tasks_and_a_failing_task_wakes_threads(on_loop):
    async def main():
        with pytest.raises(KeyError):
            async with Group() as group:
                group.go(forever)
                group.go(fail, KeyError())
                await forever()
        started = threading.Event()
        with pytest.raises(KeyError):
            async with Group() as group:
                sleeper = group.go(lambda: (started.set(), group.sleep(PATIENCE)))
                started.wait(PATIENCE)
                group.go(fail_async, KeyError())
        assert type(sleeper.exception(0)) is asyncio.CancelledError

    on_loop(main)


@pytest.mark.parametrize("culprit", [fail, fail_async])
def test_a_child_is_cancelled_once_even_if_the_body_awaits_it(on_loop, culprit):
    async def main():
        log = []
        with pytest.raises(KeyError) as raised:
            async with Group() as group:
                awaited = group.go(slow_cleanup, log)
                group.go(slow_cleanup, log, ValueError("later"))
                await turns()
                asyncio.get_running_loop().call_soon(group.go, culprit, KeyError())
                await awaited
        assert log == ["cleaned", "cleaned"]
        assert "ValueError: later" in "".join(traceback.format_exception(raised.value))

    on_loop(main)


@pytest.mark.parametrize("kind", [SystemExit, KeyboardInterrupt])
def test_an_exit_in_a_child_reaches_the_parent_and_does_not_stop_the_loop(on_loop, kind):
    async def main():
        with pytest.raises(kind):
            async with Group(on_error=print) as group:
                group.go(fail_async, kind())
        return "carried on"

    assert on_loop(main) == "carried on"


def test_cancellation_and_goexit_of_a_child_are_no_failures(on_loop):
    async def leave():
        goexit()

    async def main():
        async with Group() as group:
            group.go(forever).cancel()
            left = group.go(leave)
        assert left.result() is None and not group.cancelled

    on_loop(main)


def test_tasks_and_threads_share_the_limit_in_order(on_loop):
    async def main():
        async def task(n):
            await turns()
            order.append(n)

        order = []
        async with Group(limit=1) as group:
            for n in range(12):
                group.go(task if n % 3 else order.append, n)
        assert order == list(range(12))

    on_loop(main)


def test_a_child_that_is_cancelled_while_it_waits_neither_takes_nor_loses_a_turn(on_loop):
    async def main():
        async def task():
            active.append(None)
            peaks.append(len(active))
            await turns()
            active.pop()

        active, peaks = [], []
        async with Group(limit=2) as group:
            group.go(forever).cancel()
            handles = [group.go(task) for _ in range(8)]
            thread = group.go(peaks.append, 99)
            handles[3].cancel()
            await turns(1)
            handles[5].cancel()
            thread.cancel()
        assert len(peaks) == 6 and max(peaks) == 2

    on_loop(main)


def test_after_cancel_waiting_children_never_start_and_the_body_carries_on(on_loop):
    async def main():
        log = []
        async with Group(limit=1) as group:
            handles = [group.go(slow_cleanup, log) for _ in range(3)]
            handles.append(group.go(log.append, "thread"))
            await turns()
            group.cancel()
            handles.append(group.go(slow_cleanup, log))
            await turns(20)
            log.append("body")
        assert log == ["cleaned", "body"] and all(handle.cancelled() for handle in handles)

    on_loop(main)


async def test_a_group_that_is_cancelled_before_its_block_starts_nothing():
    group = Group()
    group.cancel()
    async with group:
        handle = group.go(fail_async, KeyError())
    assert handle.cancelled()


def test_on_error_takes_each_panic_and_the_rest_carry_on(on_loop):
    async def main():
        errors, seen = [KeyError(1), KeyError(2)], []
        async with Group(limit=1, on_error=seen.append) as group:
            group.go(fail_async, errors[0])
            group.go(fail, errors[1])
            assert await group.go(asyncio.sleep, 0, "ran") == "ran"
        assert seen == errors

    on_loop(main)


def test_a_panic_in_the_parent_cancels_and_then_waits(on_loop):
    async def main():
        log = []
        with pytest.raises(KeyError):
            async with Group() as group:
                group.go(slow_cleanup, log)
                await turns()
                raise KeyError
        assert log == ["cleaned"]

    on_loop(main)


async def test_goexit_in_the_parent_waits_without_cancelling():
    with pytest.raises(Goexit):
        async with Group() as group:
            child = group.go(asyncio.sleep, 0, "done")
            goexit()
    assert child.result() == "done"


@pytest.mark.parametrize("body", [forever, turns], ids=["in the body", "in the wait"])
def test_a_timeout_cancels_waits_and_arrives(on_loop, body):
    async def main():
        async def child():
            await turns(10)
            timeout.reschedule(0)
            await slow_cleanup(log)

        log = []
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout, Group() as group:
                group.go(child)
                await body()
        assert log == ["cleaned"] and asyncio.current_task().cancelling() == 0

    on_loop(main)


def test_repeated_cancellation_does_not_stop_the_wait(on_loop):
    async def main():
        async def child():
            try:
                await forever()
            finally:
                await gate.wait()

        async def parent():
            async with Group() as group:
                group.go(child)

        gate, task = asyncio.Event(), asyncio.create_task(parent())
        for _ in range(4):
            await turns()
            task.cancel()
        await turns()
        assert not task.done()
        gate.set()
        await asyncio.wait([task])
        assert task.cancelled()

    on_loop(main)


def test_an_outside_cancellation_is_not_mistaken_for_the_groups_own(on_loop):
    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0), Group() as group:
                group.cancel()
                await forever()

    on_loop(main)


def test_cancelling_the_outer_group_from_an_inner_block_does_not_cut_cleanup(on_loop):
    async def main():
        async def child():
            try:
                async with Group():
                    outer.cancel()
                log.append("went on")
            finally:
                await turns()
                log.append("cleaned")

        log = []
        async with Group() as outer:
            outer.go(child)
        assert log == ["cleaned"]

    on_loop(main)


async def test_closing_a_parent_that_is_waiting_cancels_its_children():
    async def parent():
        async with Group() as group:
            handles.append(group.go(forever))

    handles, coroutine = [], parent()
    coroutine.send(None)
    coroutine.close()
    await turns()
    assert handles[0].cancelled()


async def test_no_thread_to_start_fails_the_group(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="no threads"):
        patch.setattr(threading.Thread, "start", lambda _: fail(RuntimeError("no threads")))
        async with Group() as group:
            handle = group.go(print)
    assert concurrent.futures.wait([handle], 0).done == {handle}


async def test_a_task_that_could_not_be_made_is_not_waited_for_and_takes_no_slot():
    def refuse(loop, coroutine, **options):
        coroutine.close()
        raise RuntimeError("no tasks")

    async def parent():
        async with Group(limit=1) as group:
            loop.set_task_factory(refuse)
            with pytest.raises(RuntimeError, match="no tasks"):
                group.go(forever)
            loop.set_task_factory(None)
            handle = group.go(asyncio.sleep, 0, "ran")
        return handle.result()

    loop = asyncio.get_running_loop()
    task = asyncio.create_task(parent())
    await turns(20)
    assert task.result() == "ran"


async def test_a_thread_cannot_start_a_task():
    with pytest.raises(UsageError, match=r"call `group\.go` on its event loop"):
        async with Group() as group:
            group.go(group.go, forever)


def test_async_with_needs_asyncio():
    with pytest.raises(UsageError, match="needs asyncio"):
        finish(Group().__aenter__())


def test_the_block_waits_for_a_job_that_another_thread_has_just_started(on_loop):
    async def main():
        ran = []
        async with Group() as group:
            starter = threading.Thread(target=group.go, args=(ran.append, "job"))
            starter.start()
            starter.join()  # The loop has had no turn in which to hear of the job.
        return ran

    assert on_loop(main) == ["job"]


def test_a_job_that_races_with_the_end_of_the_block_either_runs_or_is_refused():
    def start_jobs(group, started, ran):
        with suppress(UsageError):
            for number in range(20):
                group.go(ran.append, number)
                started.append(number)
                time.sleep(0)

    async def main():
        for _ in range(50):
            started, ran = [], []
            async with Group() as group:
                starter = threading.Thread(target=start_jobs, args=(group, started, ran))
                starter.start()
            by_the_end = sorted(ran)
            starter.join()
            assert by_the_end == started

    asyncio.run(main())
