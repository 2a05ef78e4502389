"""No edge turns an interrupt or a `Goexit` into an error, even behind a failing defer."""

import asyncio
import signal
from traceback import format_exception

import pytest

from goerr import Goexit, boundary, catch, catch_async, defer, goexit, gofunc, must, panic, raise_as
from tests.boundaries.edges import InnerError, PackageError
from tests.support import fail

INTERRUPTS = [KeyboardInterrupt, SystemExit, asyncio.CancelledError, Goexit]


def printed(exception):
    return "".join(format_exception(exception))


@pytest.mark.parametrize("kind", [*INTERRUPTS, GeneratorExit])
def test_an_interrupt_passes(across_edge, kind):
    interrupt = kind()
    with pytest.raises(kind) as caught:
        across_edge(lambda: fail(interrupt))
    assert caught.value is interrupt


def test_only_cannot_ask_for_an_interrupt(under_boundary):
    with pytest.raises(KeyboardInterrupt):
        under_boundary(lambda: fail(KeyboardInterrupt()), only=BaseException)


@pytest.mark.parametrize("kind", INTERRUPTS)
def test_an_interrupt_resumes_and_shows_the_error_of_a_failing_defer(across_edge, kind):
    interrupt = kind()

    @gofunc
    def work():
        defer(fail, InnerError("could not close"))
        raise interrupt

    with pytest.raises(kind) as caught:
        across_edge(work)
    assert caught.value is interrupt
    assert "InnerError: could not close" in printed(interrupt)


@pytest.mark.parametrize("edge", [boundary, raise_as(PackageError)], ids=["boundary", "raise_as"])
def test_a_real_ctrl_c_survives_a_failing_defer_of_the_edge_itself(edge):
    def work():
        defer(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        defer(fail, InnerError("could not close"))
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        edge(work)()
    assert "InnerError: could not close" in printed(caught.value)


def test_goexit_survives_a_failing_defer_of_a_block():
    with pytest.raises(Goexit), raise_as(PackageError):
        defer(panic, "could not close")
        goexit()


def test_ctrl_c_during_a_panic_is_not_converted(across_edge):
    @gofunc
    def work():
        defer(fail, KeyboardInterrupt())
        panic(InnerError("first"))

    with pytest.raises(KeyboardInterrupt) as caught:
        across_edge(work)
    assert "InnerError: first" in printed(caught.value)


def test_ctrl_c_that_a_defer_hid_passes_an_only_and_resumes_at_the_next_edge():
    @boundary(only=KeyError)
    def work():
        defer(fail, InnerError())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        catch(lambda: must(work()))


async def hang_then_fail_to_close():
    defer(fail, InnerError("could not close"))
    await asyncio.Event().wait()


async def in_a_block():
    async with raise_as(PackageError):
        await gofunc(hang_then_fail_to_close)()


ASYNC_EDGES = {
    "boundary": lambda: boundary(hang_then_fail_to_close)(),
    "raise_as": lambda: raise_as(PackageError)(hang_then_fail_to_close)(),
    "catch_async": lambda: catch_async(gofunc(hang_then_fail_to_close)),
    "block": in_a_block,
}


@pytest.mark.parametrize("start", ASYNC_EDGES.values(), ids=ASYNC_EDGES)
async def test_a_timeout_with_a_failing_defer_is_still_a_timeout(start):
    with pytest.raises(TimeoutError) as caught:
        async with asyncio.timeout(0):
            await start()
    assert "InnerError: could not close" in printed(caught.value)
    assert asyncio.current_task().cancelling() == 0


@pytest.mark.parametrize("start", ASYNC_EDGES.values(), ids=ASYNC_EDGES)
async def test_a_cancelled_task_with_a_failing_defer_is_still_cancelled(start):
    task = asyncio.create_task(start())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


@pytest.mark.parametrize("edge", ["boundary", "catch_async"])
async def test_a_cancellation_that_came_with_a_timeout_inside_the_edge_resumes(edge):
    async def work():
        async with asyncio.timeout(0):
            asyncio.get_running_loop().call_soon(asyncio.current_task().cancel)
            await gofunc(hang_then_fail_to_close)()

    task = asyncio.create_task(boundary(work)() if edge == "boundary" else catch_async(work))
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_timeout_inside_the_edge_is_an_ordinary_error():
    async def work(hang):
        async with asyncio.timeout(0):
            await hang()

    _, err = await boundary(work)(asyncio.Event().wait)
    assert type(err) is TimeoutError
    _, err = await catch_async(work, gofunc(hang_then_fail_to_close))
    assert type(err) is InnerError
    await asyncio.sleep(0)  # No cancellation is left to strike here.
