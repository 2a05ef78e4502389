"""A group hides neither a failure nor a request to stop."""

import asyncio
import queue
import sys
import threading
from contextlib import aclosing, closing, suppress

import pytest

from goerr import Chan, Group, errors, go, goexit
from goerr._goroutines import overdue
from tests.channels.helpers import until, until_async, waiting
from tests.goroutines.helpers import PATIENCE, fail_async, forever, posix_only, turns
from tests.support import contexts, fail
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


def test_closing_a_generator_raises_the_failure_of_its_group():
    def feed():
        with Group() as group:
            yield group.go(fail, KeyError())

    with pytest.raises(KeyError), closing(feed()) as handles:
        next(handles).exception(PATIENCE)


def test_so_does_closing_an_async_one(on_loop):
    async def feed():
        async with Group() as group:
            yield group.go(fail_async, KeyError())

    async def main():
        with pytest.raises(KeyError):
            async with aclosing(feed()) as handles:
                await anext(handles)
                await forever()
        return asyncio.current_task().cancelling()

    assert on_loop(main) == 0


async def fails_when_cancelled():
    try:
        await forever()
    finally:
        raise ConnectionError("close failed")


@pytest.mark.parametrize("body", [forever, turns], ids=["in the body", "in the wait"])
def test_an_except_for_a_childs_error_does_not_swallow_a_cancellation(on_loop, body):
    async def main():
        with pytest.raises(TimeoutError) as raised:
            async with asyncio.timeout(0.01):
                with suppress(ConnectionError):
                    async with Group() as group:
                        group.go(fails_when_cancelled)
                        await body()
        return map(type, contexts(raised.value))

    assert ConnectionError in on_loop(main)


def test_nor_that_of_an_outer_group_which_then_raises_the_error():
    def retry_for_ever():
        for _ in range(2):
            with suppress(ConnectionError), Group() as inner:
                attempts.append(inner.go(lambda: (outer.cancel(), fail(ConnectionError()))))

    attempts = []
    with pytest.raises(ConnectionError), Group() as outer:
        outer.go(retry_for_ever)
    assert len(attempts) == 1


@posix_only
@pytest.mark.parametrize("kind", ["", "async "], ids=["threads", "tasks"])
def test_nor_sigterm(program, kind):
    done = program(f"""
        def child(group):
            try:
                started.set()
                group.sleep(60)
            finally:
                raise ConnectionError("close " + "failed")

        {kind}def main():
            try:
                {kind}with Group() as group:
                    group.go(child, group)
                    started.wait()
                    signal.raise_signal(signal.SIGTERM)
            except ConnectionError:
                say("swallowed")

        started = threading.Event()
        run(main)
        """)
    assert (done.returncode, done.said) == (143, []) and "close failed" in done.stderr


@pytest.mark.parametrize("wrap", [lambda e: errors.wrap(e, "stage"), lambda e: errors.join(e)])
@pytest.mark.parametrize("source", ["the first", "the one before"])
def test_notes_grow_by_the_same_amount_for_each_child_that_wraps_a_siblings_error(wrap, source):
    def stage(earlier):
        everyone.wait(PATIENCE)
        raise wrap(earlier.exception(PATIENCE))

    everyone = threading.Barrier(13)
    with pytest.raises(OSError) as raised, Group() as group:
        handles = [group.go(lambda: (everyone.wait(PATIENCE), fail(OSError("no config"))))]
        for _ in range(12):
            handles.append(group.go(stage, handles[0 if source == "the first" else -1]))
    sizes = [note.count("\n") for note in raised.value.__notes__]
    assert len(sizes) == 12 and max(sizes) <= 2 * min(sizes)


async def test_a_goexit_that_a_task_group_has_wrapped_is_still_a_goexit():
    async def leave():
        async with asyncio.TaskGroup():
            goexit()

    async with Group() as group:
        task, thread = group.go(leave), group.go(lambda: asyncio.run(leave()))
    assert task.result() is thread.result() is await go(leave) is None
    with pytest.raises(BaseExceptionGroup):
        async with Group() as group:
            child = group.go(asyncio.sleep, 0.001, "finished")
            await leave()
    assert child.result() == "finished"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="the call graph came with Python 3.14")
async def test_the_call_graph_shows_the_parent_of_a_task():
    async def awaiters():
        return [graph.future for graph in asyncio.capture_call_graph().awaited_by]

    async with Group() as group:
        child = group.go(awaiters)
    assert child.result() == [asyncio.current_task()]


# A failure that has to wait.


@pytest.fixture
def report(monkeypatch):
    """Shorten the wait, and collect what is printed."""
    assert overdue.PATIENCE_SECONDS == 5
    monkeypatch.setattr(overdue, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(overdue, "write_stderr", (printed := []).append)
    return printed


def stuck_in_a_queue(report, started):
    started.set()
    while not report:
        with suppress(queue.Empty):
            queue.Queue().get(timeout=0.2)


@pytest.mark.parametrize("stuck", ["child", "grandchild", "body"])
def test_an_overdue_failure_is_printed_once_with_where_the_others_are(report, stuck):
    def nested():
        with Group() as inner:
            inner.go(stuck_in_a_queue, report, started)

    started = threading.Event()
    with pytest.raises(KeyError), Group() as group:
        group.go(lambda: (started.wait(PATIENCE), fail(KeyError("the " + "cause"))))
        if stuck == "body":
            stuck_in_a_queue(report, started)
        group.go(nested) if stuck == "grandchild" else group.go(stuck_in_a_queue, report, started)
    [text] = report
    assert "KeyError: 'the cause'" in text and ".stuck_in_a_queue(...)" in text


def test_the_same_among_tasks_and_for_a_failure_of_the_body(report, on_loop):
    async def slow_to_end():
        try:
            await forever()
        finally:
            await until_async(lambda: report)

    async def main():
        async with Group() as group:
            group.go(slow_to_end)
            await turns()
            raise KeyError("the " + "cause")

    with pytest.raises(KeyError):
        on_loop(main)
    [text] = report
    assert "KeyError: 'the cause'" in text and ".slow_to_end(...)" in text


async def test_nothing_is_printed_for_a_failure_that_is_raised_in_time_or_for_a_stop(
    report, monkeypatch
):
    started = threading.Event()
    with pytest.raises(KeyboardInterrupt), Group() as group:
        group.go(lambda: (started.set(), threading.Event().wait(0.15)))
        until(started.is_set)
        raise KeyboardInterrupt
    monkeypatch.setattr(overdue, "PATIENCE_SECONDS", PATIENCE)
    with pytest.raises(KeyError):
        async with Group() as group:
            group.go(fail_async, KeyError())
    assert all(timer.cancelled() for timer in asyncio.get_running_loop()._scheduled)
    assert report == []


@pytest.mark.parametrize(
    "stop",
    [Group.check, lambda group: group.sleep(PATIENCE), lambda group: next(group.map(str, "a"))],
    ids=["check", "sleep", "map"],
)
def test_a_late_group_does_not_succeed_if_the_outer_one_stops_its_child(stop):
    with Group(limit=1) as outer:
        outer.cancel()
        with Group() as late:
            late.go(stop, outer)
        pytest.fail("the block ended as if its child had finished")
    assert late.cancelled


async def cancelled_by_itself(ch):
    asyncio.current_task().cancel()


async def cancelled_as_its_item_is_taken(ch):
    task = asyncio.current_task()
    asyncio.get_running_loop().call_soon(lambda: (ch.recv(timeout=0), task.cancel()))
    await ch.send_async(1)


@pytest.mark.parametrize("begin", [cancelled_by_itself, cancelled_as_its_item_is_taken])
@pytest.mark.parametrize("fails", [True, False], ids=["a child fails", "cancel()"])
def test_a_cancellation_that_was_due_before_the_block_is_not_swallowed(on_loop, begin, fails):
    async def work():
        await begin(Chan())
        with suppress(ConnectionError):
            async with Group() as group:
                group.go(fail_async, ConnectionError()) if fails else group.cancel()
                await forever()

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)  # The hidden failure.
        await asyncio.wait([task := asyncio.create_task(work())])
        return task.cancelled()

    assert on_loop(main)


def test_a_panic_fails_the_group_if_a_cancellation_cuts_on_error_short():
    problems = Chan()
    with pytest.raises(KeyError), Group(on_error=problems.send) as group:
        group.go(fail, KeyError())
        until(waiting(problems))
        group.cancel()
