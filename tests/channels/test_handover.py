"""A waiter that is cancelled, times out or loses its loop just as it is served, step by step."""

import asyncio
import contextvars
import gc

import anyio
import pytest

from goerr import Chan, Group, go
from goerr._goroutines.waiters import TaskWaiter
from tests.channels.helpers import locked, started, until, until_async, waiting
from tests.goroutines.helpers import PATIENCE, forever, turns
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


@pytest.mark.parametrize("size", [0, 1])
def test_an_item_for_a_receiver_that_is_then_cancelled_stays_first(on_loop, size):
    async def main():
        ch = Chan(size)
        receiver = await started(ch.recv_async())
        ch.send("first", timeout=0)
        later = asyncio.create_task(ch.send_async("second"))
        receiver.cancel()
        await turns()
        assert receiver.cancelled()
        assert [await ch.recv_async(), await ch.recv_async()] == ["first", "second"]
        await later

    on_loop(main)


async def test_it_goes_to_the_next_receiver_ahead_of_that_ones_own_item():
    ch = Chan()
    first, second, third = [await started(ch.recv_async()) for _ in range(3)]
    ch.send(1, timeout=0)
    ch.send(2, timeout=0)
    first.cancel()
    assert await asyncio.gather(second, third) == [1, 2]


async def test_a_newcomer_cannot_take_an_item_that_was_sent_to_a_waiting_receiver():
    ch = Chan()
    receiver = await started(ch.recv_async())
    ch.send(1, timeout=0)
    with pytest.raises(TimeoutError):
        ch.recv(timeout=0)
    assert len(ch) == 0 and await receiver == 1


@pytest.mark.parametrize("first_to_wait", ["the other sender", "we"])
def test_at_size_0_a_sender_never_gets_back_what_it_has_handed_over(stopped_loop, first_to_wait):
    def exchange():
        ch.send("ours", timeout=0)
        if first_to_wait == "we":
            go(lambda: (until(waiting(ch)), ch.send("theirs")))
        else:
            go(ch.send, "theirs")
            until(waiting(ch))
        return ch.recv()

    ch = Chan()
    receiver = stopped_loop.run_until_complete(started(ch.recv_async()))
    assert exchange() == "theirs"
    assert stopped_loop.run_until_complete(receiver) == "ours"


async def test_nobody_finds_the_end_while_a_cancelled_receiver_still_has_an_item():
    ch = Chan()
    receiver = await started(ch.recv_async())
    ch.send("last", timeout=0)
    ch.close()
    receiver.cancel()
    assert list(ch) == ["last"]


def test_a_task_that_a_thread_wakes_runs_in_the_next_turn_and_in_its_own_context(on_loop):
    async def receive():
        variable.set("receiver")
        log.append((await ch.recv_async(), variable.get()))

    async def main():
        receiver = asyncio.create_task(receive())
        await turns()
        go(ch.send, "item").result(PATIENCE)
        await turns(1)
        assert log == [("item", "receiver")]
        await receiver

    ch, log, variable = Chan(), [], contextvars.ContextVar("variable")
    on_loop(main)


@pytest.mark.parametrize("meanwhile", ["a receiver comes", "room is made", "it is closed"])
async def test_a_sender_misses_nothing_that_happens_just_before_it_queues(meanwhile):
    ch = Chan(1 if meanwhile == "room is made" else 0)
    sender = TaskWaiter("chan send", None)
    if meanwhile == "a receiver comes":
        receiver = await started(ch.recv_async())
        ch._state.offer("item", sender)
        assert sender.sent and await receiver == "item"
    elif meanwhile == "room is made":
        ch._state.offer("item", sender)
        assert sender.sent and ch.recv(timeout=0) == "item"
    else:

        class Closing(TaskWaiter):
            def prepare(self):
                ch.close()  # As a signal handler could.
                return super().prepare()

        sender = Closing("chan send", None)
        assert ch._state.offer("item", sender) and sender.wait().done()
        assert not ch._state.offer("item", sender) and not sender.sent
        assert list(ch) == []
    sender.close()


async def test_a_waiter_that_was_cancelled_first_is_passed_over():
    ch = Chan()
    (await started(ch.recv_async())).cancel()
    with pytest.raises(TimeoutError):
        ch.send(1, timeout=0)
    await turns()
    sender = await started(ch.send_async(2))
    sender.cancel()
    with pytest.raises(TimeoutError):
        ch.recv(timeout=0)
    await turns()
    assert sender.cancelled() and len(ch) == 0


@pytest.mark.parametrize("size", [0, 1])
def test_a_send_that_was_taken_returns_and_its_cancellation_comes_next(on_loop, size):
    async def send_then_wait():
        await ch.send_async("taken")
        log.append("returned")
        await forever()

    async def main():
        sender = await started(send_then_wait())
        log.extend(ch.recv(timeout=0) for _ in range(size + 1))
        sender.cancel("why")
        with pytest.raises(asyncio.CancelledError, match="why"):
            await sender
        assert sender.cancelling() == 1

    ch, log = Chan(size), []
    for _ in range(size):
        ch.send("buffered")
    on_loop(main)
    assert log == ["buffered"] * size + ["taken", "returned"]


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_timeout_around_a_send_that_was_taken_leaves_no_stray_cancellation(on_loop, goes_on):
    async def main():
        ch, loop, log = Chan(), asyncio.get_running_loop(), []
        try:
            async with asyncio.timeout(None) as timeout:
                loop.call_soon(lambda: log.append(ch.recv(timeout=0)))
                timeout.reschedule(0)  # It expires in the same turn, just after the receive.
                await ch.send_async("taken")
                log.append("returned")
                if goes_on:
                    await forever()
        except TimeoutError:
            log.append("timed out")
        await asyncio.sleep(0.001)
        return log

    assert on_loop(main) == ["taken", "returned"] + ["timed out"] * goes_on


@pytest.mark.parametrize("goes_on", [False, True])
async def test_nor_does_an_anyio_scope(goes_on):
    ch, log = Chan(), []
    with anyio.CancelScope() as scope:
        asyncio.get_running_loop().call_soon(lambda: (log.append(ch.recv()), scope.cancel()))
        await ch.send_async("taken")
        log.append("returned")
        if goes_on:
            await forever()
    await turns()
    assert log == ["taken", "returned"] and scope.cancelled_caught == goes_on


async def test_a_call_that_is_served_as_its_own_timeout_expires_succeeds():
    def after_the_deadline(fn):
        asyncio.get_running_loop().call_soon(lambda: (until(expired), fn()))

    def expired():
        return asyncio.get_running_loop().time() > deadline + 0.002

    ch, log = Chan(), []
    deadline = asyncio.get_running_loop().time() + 0.05
    after_the_deadline(lambda: ch.send(1, timeout=0))
    assert await ch.recv_async(timeout=0.05) == 1
    deadline = asyncio.get_running_loop().time() + 0.05
    after_the_deadline(lambda: log.append(ch.recv(timeout=0)))
    await ch.send_async(2, timeout=0.05)
    assert log == [2]


def test_a_thread_whose_group_is_cancelled_is_neither_given_nor_relieved_of_an_item():
    inbox, outbox = Chan(), Chan()
    with Group() as group:
        handles = group.go(inbox.recv), group.go(outbox.send, 1)
        until(lambda: waiting(inbox)() and waiting(outbox)())
        with locked(inbox), locked(outbox):  # Neither can withdraw yet.
            group.cancel()
            assert not inbox._state.put(2)
            outbox._state.take()
    assert [type(handle.exception()) for handle in handles] == [asyncio.CancelledError] * 2
    assert len(inbox) == len(outbox) == 0


def test_an_item_for_a_thread_whose_group_is_then_cancelled_stays():
    ch = Chan()
    with Group() as group:
        receiver = group.go(ch.recv)
        until(waiting(ch))
        with locked(ch):  # It cannot take the item yet.
            ch.send("kept")
            group.cancel()
    assert type(receiver.exception()) is asyncio.CancelledError
    assert ch.recv(timeout=0) == "kept"


@pytest.fixture
def stopped_loop():
    """A loop whose tasks the test abandons, as a program that never cancels them would."""
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    yield loop
    loop.close()
    gc.collect()


def test_a_waiter_whose_loop_has_closed_is_passed_over(stopped_loop):
    inbox, outbox = Chan(), Chan()
    stopped_loop.run_until_complete(started(inbox.recv_async()))
    stopped_loop.run_until_complete(started(outbox.send_async("never sent")))
    stopped_loop.close()
    receiver = go(inbox.recv)
    until(waiting(inbox, 2))
    inbox.send(1)
    assert receiver.result(PATIENCE) == 1
    with pytest.raises(TimeoutError):
        outbox.recv(timeout=0)


def test_an_item_for_a_receiver_whose_loop_then_closes_stays(stopped_loop):
    ch = Chan()
    receiver = stopped_loop.run_until_complete(started(ch.recv_async()))
    ch.send("kept", timeout=0)
    stopped_loop.close()
    assert ch.recv(timeout=0) == "kept" and not receiver.done()


async def test_an_item_for_a_coroutine_that_is_then_closed_goes_to_the_next():
    ch = Chan()
    abandoned = ch.recv_async()
    abandoned.send(None)
    receiver = go(ch.recv)
    await until_async(waiting(ch, 2))
    ch.send("passed on", timeout=0)
    abandoned.close()
    assert receiver.result(PATIENCE) == "passed on"
