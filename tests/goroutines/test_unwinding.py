"""Groups together with defers, `recover()` and boundaries."""

import asyncio
import threading
import traceback

import pytest

from goerr import (
    Goexit,
    Group,
    boundary,
    defer,
    enter,
    enter_async,
    go,
    goexit,
    gofunc,
    panic,
    recover,
    run,
)
from tests.goroutines.helpers import PATIENCE, forever, turns
from tests.support import contexts, fail


def test_a_childs_panic_is_recovered_in_the_parent_after_the_childs_defers():
    log = []

    @gofunc
    def child():
        defer(log.append, "child's defer")
        panic("boom")

    @gofunc
    def parent():
        defer(lambda: log.append(recover()))
        enter(Group()).go(child)

    parent()
    assert log == ["child's defer", "boom"]


def test_a_tasks_panic_is_recovered_in_the_parent_and_no_cancellation_resumes(on_loop):
    log = []

    @gofunc
    async def child():
        defer(turns)
        panic("boom")

    @gofunc
    async def parent():
        defer(lambda: log.append(recover()))
        group = await enter_async(Group())
        group.go(child)
        await forever()

    on_loop(parent)
    assert log == ["boom"]


def test_a_failed_boundary_fails_its_group_but_a_plain_pair_does_not():
    error = KeyError()

    @boundary
    def child():
        raise error

    @boundary
    async def task():
        raise error

    async def main():
        async with Group() as group:
            group.go(task)

    with pytest.raises(KeyError), Group() as group:
        group.go(child)
    with pytest.raises(KeyError):
        asyncio.run(main())
    with Group() as group:
        handle = group.go(lambda: (None, error))
    assert handle.result() == (None, error)


@pytest.mark.parametrize("kind", [KeyboardInterrupt, Goexit])
def test_the_parents_interrupt_resumes_when_a_childs_later_panic_is_recovered(kind):
    log, started, leaving = [], threading.Event(), threading.Event()

    def child(group):
        started.set()
        leaving.wait(PATIENCE)
        try:
            group.sleep(0 if kind is Goexit else PATIENCE)
        finally:
            panic("cleanup failed")

    @gofunc
    def parent():
        defer(lambda: log.append(recover()))
        with Group() as group:
            group.go(child, group)
            started.wait(PATIENCE)
            leaving.set()
            raise kind

    with pytest.raises(kind):
        parent()
    assert log == ["cleanup failed"]


def test_an_interrupt_after_a_childs_panic_propagates_but_recover_gets_the_panic_first():
    log = []

    @gofunc
    def parent():
        defer(lambda: log.append(type(recover())))
        defer(lambda: log.append(recover()))
        with Group() as group:
            group.go(panic, "boom").exception(PATIENCE)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        parent()
    assert log == ["boom", KeyboardInterrupt]


def test_a_timeout_arrives_when_a_childs_failed_cleanup_is_recovered(on_loop):
    log = []

    @gofunc
    async def child(timeout):
        defer(panic, "cleanup failed")
        timeout.reschedule(0)
        await forever()

    @gofunc
    async def parent(timeout):
        defer(lambda: log.append(recover()))
        async with Group() as group:
            group.go(child, timeout)

    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                await parent(timeout)

    on_loop(main)
    assert log == ["cleanup failed"]


def test_a_panic_in_the_cancelled_bodys_cleanup_is_shown_with_the_childs(on_loop):
    async def child():
        panic("first")

    @gofunc
    async def body():
        defer(fail, ValueError("cleanup failed"))
        await forever()

    async def main():
        with pytest.raises(Exception, match="first") as raised:
            async with Group() as group:
                group.go(child)
                await body()
        return "".join(traceback.format_exception(raised.value))

    assert "ValueError: cleanup failed" in on_loop(main)


# A panic that an interrupt hides.


@pytest.fixture
def hiding():
    """A function that panics with `KeyError("hidden")` and is then cut short by `interrupt`."""

    @gofunc
    def function(interrupt):
        defer(fail, interrupt)
        raise KeyError("hidden")

    return function


@pytest.fixture
def hiding_async():
    """As `hiding`, but it waits in a deferred call to be cancelled."""

    @gofunc
    async def function():
        defer(forever)
        raise KeyError("hidden")

    return function


def test_a_hidden_panic_fails_a_thread_group(hiding):
    with pytest.raises(KeyError, match="hidden"), Group() as group:
        group.go(hiding, asyncio.CancelledError())


def test_a_panic_hidden_by_an_exit_leaves_the_group_with_it(hiding):
    with pytest.raises(SystemExit) as raised, Group() as group:
        group.go(hiding, SystemExit())
    assert [type(link) for link in contexts(raised.value)] == [SystemExit, KeyError]


def test_a_hidden_panic_fails_a_task_group_or_goes_to_on_error(on_loop, hiding_async):
    async def cancel_a_panicking_child(on_error):
        async with Group(on_error=on_error) as group:
            group.go(hiding_async)
            await turns()
            group.cancel()

    seen = []
    with pytest.raises(KeyError, match="hidden"):
        on_loop(lambda: cancel_a_panicking_child(None))
    on_loop(lambda: cancel_a_panicking_child(seen.append))
    assert [error.args for error in seen] == [("hidden",)]


def test_a_panic_that_the_group_hides_by_cancelling_its_body_is_shown(on_loop, hiding_async):
    async def child():
        await turns()
        raise ValueError

    async def main():
        with pytest.raises(ValueError) as raised:
            async with Group() as group:
                group.go(child)
                await hiding_async()
        return "".join(traceback.format_exception(raised.value))

    assert "KeyError: 'hidden'" in on_loop(main)


def test_a_hidden_panic_is_printed_once_when_its_goroutine_ends(
    on_loop, hiding, hiding_async, capsys
):
    async def main():
        task = go(hiding_async)
        await turns()
        task.cancel()
        await turns()

    go(hiding, asyncio.CancelledError()).exception(PATIENCE)
    assert capsys.readouterr().err.count("panic: KeyError: 'hidden'") == 1
    on_loop(main)
    assert capsys.readouterr().err.count("panic: KeyError: 'hidden'") == 1
    with pytest.raises(SystemExit):
        run(hiding, SystemExit())
    assert capsys.readouterr().err.count("panic: KeyError: 'hidden'") == 1


def test_a_hidden_panic_is_logged_for_a_task_that_goerr_did_not_start(hiding_async, caplog):
    async def parent():
        async with Group() as group:
            group.go(fail_then_cancel, asyncio.current_task())
            await forever()

    async def fail_then_cancel(task):
        task.cancel()
        raise KeyError("hidden")

    async def main():
        tasks = asyncio.create_task(hiding_async()), asyncio.create_task(parent())
        await turns()
        tasks[0].cancel()
        await asyncio.wait(tasks)

    asyncio.run(main())
    assert [record.exc_info[1].args for record in caplog.records] == [("hidden",)] * 2


def test_a_panic_that_was_recovered_or_ended_is_not_hidden(hiding, capsys):
    @gofunc
    def recovers():
        defer(lambda: recover())
        hiding(asyncio.CancelledError())

    def catches():
        try:
            hiding(asyncio.CancelledError())
        except asyncio.CancelledError:
            raise asyncio.CancelledError from None

    @gofunc
    def leaves():
        defer(goexit)
        panic("ended by Goexit")

    with Group() as group:
        for child in recovers, catches, leaves:
            group.go(child)
            go(child).exception(PATIENCE)
    assert capsys.readouterr().err == ""


def test_a_panic_that_a_timeout_ended_is_not_reported_at_a_later_cancellation(hiding_async, caplog):
    async def child():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await hiding_async()
        await forever()

    async def main():
        async with Group() as group:
            group.go(child)
            await turns(10)
            group.cancel()
        await turns()

    asyncio.run(main())
    assert caplog.records == []
