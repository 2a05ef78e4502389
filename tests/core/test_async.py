"""Deferred awaits, and the cancellations around them."""

import asyncio
import functools
import gc
import types

import anyio
import pytest
import trio

from goerr import defer, enter, enter_async, gofunc, panic, recover, scope
from tests.core.forms import in_async_scopes, pause
from tests.support import contexts, fail


class Awaitable:
    def __init__(self, log):
        self.log = log

    def __await__(self):
        yield from asyncio.sleep(0).__await__()
        self.log.append("custom")


@pytest.mark.parametrize("panics", [False, True])
@in_async_scopes
async def test_any_awaitable_but_a_stray_future_is_awaited(form, panics):
    log = []
    never = asyncio.get_running_loop().create_future()

    async def note(text):
        await asyncio.sleep(0)
        log.append(text)

    @types.coroutine
    def old_style():
        yield from note("generator-based")

    @form.define
    async def work():
        defer(lambda: recover())
        defer(note, "async def")
        defer(lambda: note("returned"))
        defer(Awaitable, log)
        defer(old_style)
        defer(lambda: never)
        defer(lambda: (n for n in "stray"))
        if panics:
            panic("boom")

    await work()
    assert log == ["generator-based", "custom", "returned", "async def"]


async def test_an_async_block_awaits_recovers_and_raises():
    log = []

    async def handler():
        await asyncio.sleep(0)
        log.append(recover())

    async with scope():
        defer(handler)
        panic("boom")
    with pytest.raises(KeyError):
        async with scope():
            defer(asyncio.sleep, 0)
            raise KeyError
    with pytest.raises(StopIteration):
        async with scope():
            defer(asyncio.sleep, 0)
            raise StopIteration
    assert log == ["boom"]


@in_async_scopes
async def test_the_direct_call_rule_holds_for_async_handlers(form):
    seen = []

    async def handler():
        await asyncio.sleep(0)
        seen.append(recover())

    async def indirect():
        await handler()

    class Callable:
        async def __call__(self):
            seen.append(recover())

    @form.define
    async def work(direct):
        defer(direct)
        defer(indirect)
        defer(lambda: handler())
        defer(lambda: asyncio.wait([asyncio.create_task(handler())]))
        panic("boom")

    for direct in (handler, functools.partial(handler), gofunc(handler), Callable()):
        await work(direct)
    assert seen == [None, None, None, "boom"] * 4


@in_async_scopes
async def test_a_handler_still_recovers_after_an_exception_was_thrown_into_it(form):
    seen = []

    async def handler():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await asyncio.Event().wait()
        seen.append(recover())

    @form.define
    async def work():
        defer(handler)
        panic("boom")

    await work()
    assert seen == ["boom"]


def test_interleaved_coroutines_each_recover_their_own():
    seen = []

    async def handler():
        await asyncio.sleep(0)
        seen.append(recover())

    @gofunc
    async def work(name):
        defer(handler)
        panic(name)

    first, second = work("first"), work("second")
    for coroutine in (first, second, first, second):
        next(coroutine.__await__(), None)
    assert seen == ["first", "second"]


@in_async_scopes
async def test_a_new_cancellation_interrupts_one_await_and_the_others_run(form):
    log = []

    async def cleanup(name, cancels):
        if cancels:
            asyncio.current_task().cancel()
        await asyncio.sleep(0)
        log.append(name)

    @form.define
    async def work():
        defer(cleanup, "third", False)
        defer(cleanup, "second", True)
        defer(cleanup, "first", False)
        await cleanup("body", True)

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(work())
    assert log == ["first", "third"]


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
class TestCancelScopes:
    @pytest.mark.parametrize("body_awaits", [True, False])
    @in_async_scopes
    def test_a_cancelled_one_does_not_cut_deferred_awaits(self, form, backend, body_awaits):
        log = []

        async def cleanup(name):
            await anyio.sleep(0.001)
            log.append(name)

        @form.define
        async def work():
            defer(cleanup, "second")
            defer(cleanup, "first")
            if body_awaits:
                await anyio.sleep_forever()

        async def main():
            with anyio.CancelScope() as cancel_scope:
                cancel_scope.cancel()
                await work()
            return cancel_scope.cancelled_caught

        assert anyio.run(main, backend=backend) is body_awaits
        assert log == ["first", "second"]

    @in_async_scopes
    def test_one_that_is_not_yet_cancelled_can_still_interrupt(self, form, backend):
        @form.define
        async def work():
            defer(anyio.sleep_forever)

        async def main():
            with anyio.move_on_after(0.05) as cancel_scope:
                await work()
            return cancel_scope.cancelled_caught

        assert anyio.run(main, backend=backend)

    @in_async_scopes
    def test_enter_async_holds_a_task_group_unshielded(self, form, backend):
        @form.define
        async def work():
            group = await enter_async(anyio.create_task_group())
            group.start_soon(anyio.sleep_forever)

        async def main():
            with anyio.CancelScope() as cancel_scope:
                cancel_scope.cancel()
                await work()
            return cancel_scope.cancelled_caught

        assert anyio.run(main, backend=backend)

    @pytest.mark.parametrize("recovered", ["inside", "outside"])
    def test_its_cancellation_resumes_only_inside_it(self, backend, recovered):
        log = []

        @gofunc
        async def cleanup_fails():
            if recovered == "inside":
                defer(lambda: recover())
            defer(fail, KeyError())
            await anyio.sleep_forever()

        @gofunc
        async def main():
            defer(lambda: log.append(type(recover())))
            with anyio.CancelScope() as cancel_scope:
                cancel_scope.cancel()
                await cleanup_fails()
                log.append("the cancellation was swallowed")

        anyio.run(main, backend=backend)
        assert log == [KeyError if recovered == "outside" else type(None)]


def test_enter_holds_a_trio_timeout():
    @gofunc
    async def work():
        enter(trio.fail_after(0))
        await trio.sleep_forever()

    with pytest.raises(trio.TooSlowError):
        trio.run(work)


class TestClosingACoroutine:
    @in_async_scopes
    def test_calls_that_need_not_wait_run_and_see_the_interrupt(self, form):
        seen = []

        async def handler():
            seen.append(type(recover()))

        @form.define
        async def work():
            defer(handler)
            await asyncio.sleep(0)

        coroutine = work()
        coroutine.send(None)
        coroutine.close()
        assert seen == [GeneratorExit]

    @pytest.mark.parametrize("closed_in", ["body", "deferred await"])
    @in_async_scopes
    def test_an_await_is_abandoned_and_the_other_calls_run(self, form, closed_in):
        log = []

        async def waits():
            try:
                await asyncio.sleep(0)
            finally:
                log.append("unwound")

        @form.define
        async def work():
            defer(log.append, "last")
            defer(lambda: recover())
            for _ in range(2):
                defer(waits)
            if closed_in == "body":
                await asyncio.sleep(0)

        coroutine = work()
        coroutine.send(None)
        with pytest.raises(RuntimeError, match=r"was closed, so a deferred await"):
            coroutine.close()
        assert log == ["unwound", "unwound", "last"]

    def test_closing_during_the_last_deferred_await_is_quiet(self):
        log = []

        async def work():
            async with scope():
                defer(log.append, "ran")
                defer(asyncio.sleep, 0)

        coroutine = work()
        coroutine.send(None)
        coroutine.close()
        assert log == ["ran"]

    @in_async_scopes
    def test_a_panic_under_way_is_not_swallowed(self, form):
        error = KeyError()

        @form.define
        async def work():
            defer(asyncio.sleep, 0)
            raise error

        coroutine = work()
        coroutine.send(None)
        with pytest.raises(KeyError) as caught:
            coroutine.close()
        assert contexts(caught.value)[0] is error


@pytest.mark.parametrize("panics", [False, True])
def test_an_abandoned_task_runs_its_defers_though_they_refer_to_it(panics):
    log = []

    @gofunc
    async def work(future):
        defer(lambda future: log.append("ran") or recover(), future)
        if panics:
            defer(asyncio.wait, [future])
            panic("boom")
        await future

    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    loop.create_task(work(loop.create_future()))  # noqa: RUF006
    loop.run_until_complete(asyncio.sleep(0))
    loop.close()
    gc.collect()
    assert log == ["ran"]


@in_async_scopes
def test_closing_in_a_deferred_await_loses_no_error_of_the_body_or_of_a_call(form):
    body, before, after, last = KeyError(), OSError("before"), OSError("after"), OSError("last")

    def work():
        defer(fail, last)
        defer(fail, after)
        defer(pause)
        defer(fail, before)
        raise body

    running = form.define(work)()
    running.send(None)
    with pytest.raises(OSError, match="last") as caught:
        running.close()
    assert {body, before, after} <= set(contexts(caught.value))


def test_a_block_inside_a_handler_loses_no_error_when_its_last_await_fails():
    handled, first, thrown = KeyError(), OSError("first"), OSError("thrown")

    @gofunc
    async def work():
        try:
            raise handled
        except KeyError:
            async with scope():
                defer(pause)
                defer(fail, first)

    running = work()
    running.send(None)
    with pytest.raises(OSError, match="thrown") as caught:
        running.throw(thrown)
    assert set(contexts(caught.value)) == {thrown, first, handled}
