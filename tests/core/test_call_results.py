"""What a scope does with the result of a deferred call: await it, refuse it or drop it."""

import asyncio
import inspect
import threading
from concurrent.futures import Future
from functools import partial

import pytest

from goerr import UsageError, defer, panic, recover
from tests.core.forms import (
    BLOCK,
    FUNCTION,
    GENERATOR,
    in_async_scopes,
    in_forms,
    in_scopes,
)
from tests.support import contexts, fail, finish

in_sync_scopes = in_forms(FUNCTION, BLOCK, GENERATOR)


async def fail_later(error):
    await asyncio.sleep(0)
    raise error


def by_gather(error):
    return asyncio.gather(asyncio.sleep(0), fail_later(error))


def by_shield(error):
    return asyncio.shield(fail_later(error))


def by_executor(error):
    loop, scope_has_ended = asyncio.get_running_loop(), threading.Event()
    loop.call_soon(scope_has_ended.set)
    return loop.run_in_executor(None, lambda: scope_has_ended.wait() and fail(error))


def by_wrap_future(error):
    job = Future()
    asyncio.get_running_loop().call_soon(job.set_exception, error)
    return asyncio.wrap_future(job)


def by_unread_error(error):
    future = asyncio.get_running_loop().create_future()
    future.set_exception(error)
    return future


@in_async_scopes
@pytest.mark.parametrize("body_fails", [False, True])
@pytest.mark.parametrize(
    "start", [by_gather, by_shield, by_executor, by_wrap_future, by_unread_error]
)
async def test_a_future_that_stands_for_work_is_awaited(form, start, body_fails):
    error, first = OSError(), KeyError()

    @form.define
    async def work():
        defer(start, error)
        if body_fails:
            raise first

    with pytest.raises(OSError) as caught:
        await work()
    assert contexts(caught.value) == [error, first][: 1 + body_fails]


@in_async_scopes
async def test_it_is_awaited_before_the_next_call_however_the_call_got_it(form):
    log = []

    async def note():
        await asyncio.sleep(0)
        log.append("gathered")

    @form.define
    async def work():
        defer(log.append, "last")
        defer({"key": asyncio.gather(note())}.pop, "key")
        defer(asyncio.get_running_loop().run_in_executor, None, int)

    await work()
    assert log == ["gathered", "last"]


async def wait_for(future):
    await future


@in_async_scopes
@pytest.mark.parametrize(
    "watch",
    [
        pytest.param(lambda future: None, id="nobody"),
        pytest.param(lambda future: asyncio.create_task(wait_for(future)), id="a task"),
        pytest.param(asyncio.shield, id="shield"),
        pytest.param(asyncio.gather, id="gather"),
        pytest.param(lambda future: future.add_done_callback(partial(id)), id="a callback"),
    ],
)
async def test_any_other_future_is_not_whoever_else_waits_for_it(form, watch):
    future = asyncio.get_running_loop().create_future()
    pending, watcher = {"key": future}, watch(future)
    await asyncio.sleep(0)

    @form.define
    async def work():
        defer(pending.pop, "key")

    finish(work())
    assert not pending
    future.set_result(None)
    await (watcher or future)


@in_async_scopes
async def test_nor_is_one_that_another_loop_waits_for(form):
    future = asyncio.get_running_loop().create_future()
    asyncio.futures._chain_future(future, Future())  # As `run_coroutine_threadsafe` does.

    @form.define
    async def work():
        defer(lambda: future)
        return "done"

    assert finish(work()) == "done"


@in_async_scopes
async def test_nor_is_one_whose_error_has_been_read(form):
    future = by_unread_error(OSError())
    future.exception()

    @form.define
    async def work():
        defer(lambda: future)
        return "done"

    assert await work() == "done"


@in_async_scopes
async def test_a_task_never_is(form):
    running = asyncio.create_task(asyncio.Event().wait())
    failed = asyncio.create_task(fail_later(OSError()))
    await asyncio.wait([failed])

    @form.define
    async def work():
        defer(lambda: running)
        defer(lambda: failed)

    finish(work())
    assert running.cancel()
    assert type(failed.exception()) is OSError


async def items(log):
    try:
        yield
    finally:
        log.append("closed")


@in_async_scopes
def test_an_async_generator_is_closed_by_its_deferred_aclose(form):
    log = []

    @form
    async def work():
        stream = items(log)
        defer(log.append, "last")
        defer(stream.aclose)
        await anext(stream)

    work()
    assert log == ["closed", "last"]


@in_sync_scopes
@pytest.mark.parametrize("body_fails", [False, True])
def test_a_sync_scope_refuses_aclose(form, body_fails):
    log = []
    finish(anext(stream := items(log)))

    @form
    def work():
        defer(log.append, "last")
        defer(stream.aclose)
        if body_fails:
            raise KeyError

    with pytest.raises(UsageError, match=r"aclose, which is async.*`async with scope\(\):`"):
        work()
    assert log[-1] == "last"


@in_sync_scopes
def test_a_sync_scope_closes_the_coroutine_that_it_refuses(form):
    coroutine = asyncio.sleep(0)

    @form
    def work():
        defer(lambda: coroutine)

    with pytest.raises(UsageError, match="which is async"):
        work()
    assert inspect.getcoroutinestate(coroutine) == inspect.CORO_CLOSED


@in_scopes
def test_a_generator_function_is_refused_as_its_body_would_never_run(form):
    @form
    def work():
        defer(items, [])

    with pytest.raises(UsageError, match="items, a generator function"):
        work()


@in_scopes
@pytest.mark.parametrize("body_fails", [False, True])
def test_the_stop_iteration_of_a_deferred_call_reaches_recover_as_it_is(form, body_fails):
    seen, stop = [], StopIteration()

    @form
    def work():
        @defer
        def handler():
            seen.append(recover())

        defer(fail, stop)

        @defer
        def before():
            pass

        if body_fails:
            panic("first")

    work()
    assert seen == [stop]
