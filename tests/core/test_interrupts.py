"""Interrupts are seen but not stopped, and neither they nor a panic hide the other."""

import asyncio
import gc
from contextlib import suppress
from functools import partial
from weakref import ref

import pytest

from goerr import Goexit, defer, enter, enter_async, goexit, gofunc, panic, recover, scope
from tests.core.forms import in_async_scopes, in_scopes
from tests.support import contexts, fail


class Custom(BaseException):
    pass


async def forever():
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    "interrupt",
    [
        KeyboardInterrupt(),
        SystemExit(3),
        GeneratorExit(),
        asyncio.CancelledError(),
        Custom(),
        BaseExceptionGroup("mixed", [KeyError(), Custom()]),
    ],
    ids=repr,
)
class TestEachInterrupt:
    @in_scopes
    def test_is_returned_every_time_and_never_stopped(self, form, interrupt):
        seen = []

        @form
        def work():
            defer(lambda: seen.append(recover()))
            defer(lambda: seen.extend([recover(), recover()]))
            raise interrupt

        with pytest.raises(type(interrupt)):
            work()
        assert seen == [interrupt] * 3

    @in_scopes
    def test_resumes_after_a_deferred_panic_is_recovered(self, form, interrupt):
        seen = []

        @form
        def work():
            defer(lambda: seen.append(recover()))
            defer(lambda: seen.append(recover()))
            defer(panic, "cleanup")
            raise interrupt

        with pytest.raises(type(interrupt)):
            work()
        assert seen == ["cleanup", interrupt]

    @in_scopes
    def test_does_not_hide_the_panic_that_it_arrived_in(self, form, interrupt):
        seen = []

        @form
        def inner():
            defer(fail, interrupt)
            defer(panic, "second")
            panic("first")

        with pytest.raises(type(interrupt)), scope():
            defer(lambda: seen.extend([recover(), recover()]))
            inner()
        assert seen == ["second", interrupt]


@pytest.mark.parametrize("kind", [KeyboardInterrupt, Goexit])
@in_scopes
def test_it_resumes_after_an_outer_enter_suppresses_the_panic(form, kind):
    @form
    def inner():
        defer(fail, KeyError())
        raise kind

    @form
    def outer():
        enter(suppress(KeyError))
        inner()

    with pytest.raises(kind):
        outer()


@in_scopes
def test_ending_the_interrupt_ends_the_panic_under_it(form):
    seen = []

    @form
    def work():
        defer(lambda: seen.append(recover()))
        enter(suppress(KeyboardInterrupt))
        defer(fail, KeyboardInterrupt())
        panic("boom")

    work()
    assert seen == [None]


def test_an_interrupt_does_not_revive_a_panic_that_goexit_ended():
    seen, interrupt = [], KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt), scope():
        defer(lambda: seen.append(recover()))
        defer(fail, interrupt)
        defer(goexit)
        panic("ended")
    assert seen == [interrupt]


@in_async_scopes
class TestTimeouts:
    @pytest.fixture
    def cleanup_fails(self):
        @gofunc
        async def cleanup_fails():
            defer(fail, KeyError())
            await forever()

        return cleanup_fails

    async def test_one_outside_the_recovering_scope_still_fires(self, form, cleanup_fails):
        @form.define
        async def recovers():
            defer(lambda: recover())
            await cleanup_fails()

        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await recovers()

    async def test_one_entered_in_the_same_scope_still_fires(self, form):
        @form.define
        async def work():
            await enter_async(asyncio.timeout(0))
            defer(lambda: recover())
            defer(fail, KeyError())
            await forever()

        with pytest.raises(TimeoutError):
            await work()

    @pytest.mark.parametrize("earlier_cancellations", [0, 1])
    async def test_one_inside_has_used_up_its_cancellation(
        self, form, cleanup_fails, earlier_cancellations
    ):
        @form.define
        async def recovers():
            defer(lambda: recover())
            async with asyncio.timeout(0):
                await cleanup_fails()

        async def main():
            for _ in range(earlier_cancellations):
                asyncio.current_task().cancel()
                with suppress(asyncio.CancelledError):
                    await forever()
            await recovers()
            return "carried on"

        assert await asyncio.create_task(main()) == "carried on"

    async def test_a_cancellation_that_came_with_it_resumes(self, form, cleanup_fails):
        @form.define
        async def recovers():
            defer(lambda: recover())
            async with asyncio.timeout(0):
                asyncio.get_running_loop().call_soon(asyncio.current_task().cancel)
                await cleanup_fails()

        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(recovers())


class TestAPanicUnderACancellation:
    @pytest.fixture
    async def logged(self):
        logged = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: logged.append(context))
        return logged

    @pytest.fixture
    def interrupted(self):
        @gofunc
        async def interrupted():
            defer(forever)
            raise KeyError("first")

        return interrupted

    async def test_is_logged_when_a_plain_task_ends(self, logged, interrupted):
        task = asyncio.create_task(interrupted())
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError) as caught:
            await task
        await asyncio.sleep(0)
        assert [context["exception"] for context in logged] == contexts(caught.value)[1:]
        assert len(logged) == 1

    async def test_is_ended_by_the_timeout_that_ends_the_cancellation(self, logged, interrupted):
        async def main():
            with pytest.raises(TimeoutError) as caught:
                async with asyncio.timeout(0):
                    await interrupted()
            errors.append(caught.value)
            await asyncio.sleep(0)
            asyncio.current_task().cancel()  # A later cancellation has nothing to hide.
            await forever()

        errors = []
        await asyncio.wait([asyncio.create_task(main())])
        await asyncio.sleep(0)
        assert type(contexts(errors[0])[-1]) is KeyError
        assert logged == []

    async def test_is_ended_and_freed_by_an_except_that_does_so(self, logged, interrupted):
        async def main():
            try:
                await interrupted()
            except asyncio.CancelledError as cancellation:
                cancellation.__context__.marker = Custom()
                markers.append(ref(cancellation.__context__.marker))
            await forever()

        markers, task = [], asyncio.create_task(main())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.sleep(0)
        await asyncio.sleep(0)  # A callback that looks for a timeout holds it for one more turn.
        gc.collect()
        assert [marker() for marker in markers] == [None]
        task.cancel()  # A later cancellation has nothing to hide.
        await asyncio.wait([task])
        await asyncio.sleep(0)
        assert logged == []


@in_async_scopes
async def test_a_group_of_cancellations_that_a_timeout_used_up_does_not_resume(form):
    @gofunc
    async def cleanup_fails():
        defer(fail, KeyError())
        try:
            await forever()
        except asyncio.CancelledError as cancellation:
            raise BaseExceptionGroup("as a nursery wraps it", [cancellation]) from None

    @form.define
    async def recovers():
        defer(lambda: recover())
        async with asyncio.timeout(0):
            await cleanup_fails()

    assert await recovers() is None


@in_async_scopes
async def test_a_panic_under_a_cancellation_is_logged_once_and_only_if_not_recovered(form):
    logged = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: logged.append(context))

    @gofunc
    async def interrupted():
        defer(forever)
        asyncio.current_task().cancel()
        raise KeyError

    @form.define
    async def outer(recovers):
        defer(lambda: recovers and recover())
        await interrupted()

    for recovers, count in (True, 0), (False, 1):
        await asyncio.wait([asyncio.create_task(outer(recovers))])
        await asyncio.sleep(0)
        assert len(logged) == count


@in_async_scopes
@pytest.mark.parametrize("kind", [asyncio.CancelledError, ValueError])
async def test_what_is_thrown_into_a_deferred_await_keeps_each_error_on_its_chain(form, kind):
    first, second = KeyError(), OSError()
    loop = asyncio.get_running_loop()

    async def cut():
        future = loop.create_future()
        loop.call_soon(partial(future.set_exception, kind) if kind is ValueError else future.cancel)
        await future

    @form.define
    async def work():
        defer(cut)
        defer(fail, second)
        raise first

    with pytest.raises(kind) as caught:
        await work()
    assert contexts(caught.value)[1:] == [second, first]
