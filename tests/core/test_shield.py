"""In a cancelled anyio or trio scope, a deferred await is shielded for a limited time."""

import asyncio

import anyio
import pytest
import trio
from trio.testing import MockClock

from goerr import defer, recover
from goerr._core import cancellation
from tests.core.forms import in_async_scopes

pytestmark = in_async_scopes
on_each_backend = pytest.mark.parametrize("backend", ["asyncio", "trio"])


async def cancelled(work):
    with anyio.CancelScope() as cancel_scope:
        cancel_scope.cancel()
        await work()
    return cancel_scope.cancelled_caught


@pytest.fixture
def short_shield(monkeypatch):
    assert cancellation.SHIELD_SECONDS == 30
    monkeypatch.setattr(cancellation, "SHIELD_SECONDS", 0.005)


def test_each_await_gets_thirty_seconds_of_its_own(form):
    finished = []

    async def cleanup(seconds):
        try:
            await trio.sleep(seconds)
        finally:
            finished.append(trio.current_time())

    @form.define
    async def work():
        defer(cleanup, 31)
        defer(cleanup, 29)
        defer(cleanup, 29)
        await trio.sleep_forever()

    with pytest.raises(TimeoutError, match="30 seconds after its task was cancelled"):
        trio.run(cancelled, work, clock=MockClock(autojump_threshold=0))
    assert finished == [29, 58, 88]


@on_each_backend
@pytest.mark.parametrize("body_awaits", [False, True])
def test_a_hung_call_panics_and_the_others_still_run(form, backend, body_awaits, short_shield):
    log = []

    @form.define
    async def work():
        defer(log.append, "ran")
        defer(anyio.sleep_forever)
        if body_awaits:
            await anyio.sleep_forever()

    with pytest.raises(TimeoutError, match=r"CancelScope\(shield=True\)"):
        anyio.run(cancelled, work, backend=backend)
    assert log == ["ran"]


@on_each_backend
def test_the_cancellation_resumes_once_that_panic_is_recovered(form, backend, short_shield):
    seen = []

    @form.define
    async def work():
        defer(lambda: seen.append(type(recover())))
        defer(anyio.sleep_forever)
        await anyio.sleep_forever()

    assert anyio.run(cancelled, work, backend=backend)
    assert seen == [TimeoutError]


@on_each_backend
def test_a_shielded_handler_can_recover(form, backend):
    seen, error = [], KeyError()

    async def handler():
        await anyio.sleep(0)
        seen.append(recover())

    @form.define
    async def work():
        defer(handler)
        raise error

    assert not anyio.run(cancelled, work, backend=backend)
    assert seen == [error]


@on_each_backend
def test_cleanup_with_a_shield_of_its_own_may_take_longer(form, backend, short_shield):
    log = []

    async def cleanup():
        with anyio.CancelScope(shield=True):
            await anyio.sleep(0.02)
            log.append("finished")

    @form.define
    async def work():
        defer(cleanup)
        await anyio.sleep_forever()

    assert anyio.run(cancelled, work, backend=backend)
    assert log == ["finished"]


@on_each_backend
def test_there_is_no_limit_outside_a_cancelled_scope(form, backend, short_shield):
    @form.define
    async def work():
        defer(anyio.sleep, 0.02)
        return "done"

    assert anyio.run(work, backend=backend) == "done"


async def test_nor_after_a_plain_asyncio_cancellation(form, short_shield):
    @form.define
    async def work():
        defer(anyio.sleep, 0.02)
        asyncio.current_task().cancel()
        await anyio.sleep_forever()

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(work())
