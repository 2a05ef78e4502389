"""Sending, receiving and closing, outside any group."""

import asyncio
import copy
import gc
import pickle
import time
import weakref

import pytest

from goerr import Chan, ChanBroken, ChanClosed, Group, UsageError, catch, go, runtime
from goerr.testing import panics
from tests.channels.helpers import started, until, until_async, waiting
from tests.goroutines.helpers import PATIENCE, posix_only
from tests.support import finish, run_program
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")

ITEMS = [None, 0, "", ChanClosed(), *range(50)]


def send_all(ch):
    with ch:
        for item in ITEMS:
            ch.send(item)


async def send_all_async(ch):
    with ch:
        for item in ITEMS:
            await ch.send_async(item)


async def receive_all_async(ch):
    return [item async for item in ch]


def on_own_loop(fn):
    return lambda ch: asyncio.run(fn(ch))


@pytest.mark.parametrize("size", [0, 3])
@pytest.mark.parametrize("sender", [send_all, send_all_async, on_own_loop(send_all_async)])
@pytest.mark.parametrize("receiver", [list, receive_all_async, on_own_loop(receive_all_async)])
def test_items_pass_in_order_between_threads_tasks_and_loops(on_loop, size, sender, receiver):
    async def main():
        ch = Chan(size)
        async with Group() as group:
            group.go(sender, ch)
            received = group.go(receiver, ch)
        return received.result()

    assert on_loop(main) == ITEMS


def test_at_size_0_a_send_waits_for_its_receiver():
    ch = Chan()
    sender = go(ch.send, "item")
    until(waiting(ch))
    assert not sender.done() and len(ch) == 0
    assert ch.recv(timeout=0) == "item"
    sender.result(PATIENCE)


def test_a_waiting_sender_goes_on_as_soon_as_there_is_room():
    ch = Chan(2)
    sender = go(lambda: [ch.send(n) for n in range(3)])
    until(waiting(ch))
    assert (len(ch), ch.recv(), len(ch)) == (2, 0, 2)
    sender.result(PATIENCE)
    assert [ch.recv(), ch.recv()] == [1, 2]


async def test_waiting_senders_and_receivers_are_served_in_order():
    ch = Chan()
    senders = [await started(ch.send_async(n)) for n in range(4)]
    assert [ch.recv(timeout=0) for _ in senders] == [0, 1, 2, 3]
    receivers = [await started(ch.recv_async()) for _ in range(4)]
    for n in range(4):
        ch.send(n, timeout=0)
    assert await asyncio.gather(*receivers, *senders) == [0, 1, 2, 3, *[None] * 4]


def test_players_who_share_an_unbuffered_channel_never_get_their_own_ball():
    def play(name):
        for last_hit_by in table:
            hits.append(name)
            assert last_hit_by != name
            if len(hits) == 300:
                return table.close()
            table.send(name)

    table, hits = Chan(), []
    with Group() as group:
        group.go(play, "ping")
        group.go(play, "pong")
        table.send("referee")
    assert len(hits) == 300


@pytest.mark.parametrize("timeout", [0, -1, 0.02])
@pytest.mark.parametrize("size", [0, 1])
def test_a_call_that_times_out_changes_nothing(on_loop, size, timeout):
    async def attempt_both(call, call_async):
        for attempt in lambda: asyncio.to_thread(call), call_async:
            start = time.monotonic()
            with pytest.raises(TimeoutError, match=r"chan \w+ timed out"):
                await attempt()
            assert time.monotonic() - start >= timeout and waiting(ch, 0)()

    async def main():
        await attempt_both(lambda: ch.recv(timeout=timeout), lambda: ch.recv_async(timeout=timeout))
        for item in range(size):
            ch.send(item, timeout=0)
        await attempt_both(
            lambda: ch.send("late", timeout=timeout), lambda: ch.send_async("late", timeout=timeout)
        )

    ch = Chan(size)
    on_loop(main)
    ch.close()
    assert list(ch) == list(range(size))


async def test_a_call_that_is_served_in_time_does_not_time_out():
    ch = Chan()
    for timeout in PATIENCE, float("inf"):
        receiver = go(ch.recv, timeout=timeout)
        await ch.send_async("to a thread", timeout=timeout)
        go(ch.send, "to a task", timeout=timeout)
        assert await ch.recv_async(timeout=timeout) == "to a task"
        assert receiver.result(PATIENCE) == "to a thread"


async def test_after_close_receivers_get_what_is_buffered_and_then_the_end():
    ch = Chan(2)
    ch.send(1, timeout=0)
    ch.send(2, timeout=0)
    ch.close()
    assert (len(ch), ch.recv(timeout=0), await ch.recv_async()) == (2, 1, 2)
    assert list(ch) == await receive_all_async(ch) == []
    with pytest.raises(ChanClosed):
        ch.recv()  # noqa: GE015
    with pytest.raises(ChanClosed):
        await ch.recv_async(timeout=0)


async def test_close_wakes_every_receiver_and_panics_in_every_sender():
    inbox, outbox = Chan(), Chan()
    calls = [
        asyncio.to_thread(inbox.recv),
        inbox.recv_async(),
        asyncio.to_thread(outbox.send, 1),
        outbox.send_async(2),
    ]
    outcomes = asyncio.gather(*calls, return_exceptions=True)
    for ch in inbox, outbox:
        await until_async(waiting(ch, 2))
        ch.close()
    errors = await outcomes
    assert [type(error) for error in errors[:2]] == [ChanClosed] * 2
    assert [error.value for error in errors[2:]] == ["send on closed channel"] * 2
    assert list(outbox) == []


async def test_a_closed_channel_panics_at_a_send_or_a_second_close():
    ch = Chan(1)
    ch.close()
    with panics("send on closed channel"):
        ch.send(1)  # noqa: GE015
    with panics("send on closed channel"):
        await ch.send_async(1)
    with panics("close of closed channel"):
        ch.close()


def test_a_channel_is_true_when_empty_and_says_what_state_it_is_in():
    ch = Chan[int](2)
    assert ch and len(ch) == 0
    ch.send(1)
    assert repr(ch) == "<Chan open, 1 of 2 items>"


@pytest.mark.parametrize("size", [-1, 1.5, None, "2"])
def test_the_size_must_be_a_whole_number_from_0(size):
    with pytest.raises(UsageError, match=r"Chan\(\) in test_the_size.*`Chan\(100\)`"):
        Chan(size)


async def test_a_blocking_call_is_refused_only_if_it_would_stop_the_loop():
    ch = Chan(1)
    with pytest.raises(UsageError, match=r"would stop the event loop.*recv_async"):
        ch.recv()  # noqa: GE015
    with pytest.raises(TimeoutError):
        ch.recv(timeout=0)
    ch.send("fits")  # noqa: GE015
    with pytest.raises(UsageError, match="would stop the event loop"):
        async with Group():
            ch.send("does not fit", timeout=1)  # noqa: GE015
    assert waiting(ch, 0)() and (ch.recv(), len(ch)) == ("fits", 0)  # noqa: GE015


async def test_but_not_in_the_body_of_a_thread_group_as_in_a_notebook():
    ch = Chan()
    with Group() as group:
        group.go(send_all, ch)
        assert list(ch) == ITEMS


def test_under_trio_a_call_that_would_wait_is_refused():
    async def main():
        with pytest.raises(UsageError, match="would stop the event loop"):
            Chan().recv()  # noqa: GE015
        with pytest.raises(UsageError, match="only in an asyncio task"):
            await Chan().recv_async()

    pytest.importorskip("trio").run(main)
    with pytest.raises(UsageError, match="only in an asyncio task"):
        finish(Chan().send_async(1))


async def test_a_stack_dump_shows_what_each_goroutine_waits_for():
    inbox, outbox = Chan(), Chan()
    handles = [go(inbox.recv), go(outbox.send, 1), go(inbox.recv_async), go(outbox.send_async, 1)]
    await until_async(lambda: runtime.stack(all=True).count("[chan ") == 4)
    dump = runtime.stack(all=True)
    assert dump.count("[chan receive]:") == dump.count("[chan send]:") == 2
    for _ in range(2):
        await inbox.send_async(await outbox.recv_async())
    await until_async(lambda: all(handle.done() for handle in handles))
    assert "[chan " not in runtime.stack(all=True)


def test_the_errors_pickle_and_the_channel_says_why_it_does_not():
    for error in ChanClosed("closed"), ChanBroken("broken"):
        copied = pickle.loads(pickle.dumps(error))
        assert (type(copied), copied.args) == (type(error), error.args)
    for attempt in pickle.dumps, copy.copy:
        with pytest.raises(TypeError, match=r"multiprocessing\.Queue"):
            attempt(Chan())


async def test_a_channel_keeps_neither_what_has_passed_nor_itself_alive(no_gc):
    class Item:
        pass

    ch, passed, refused = Chan(), Item(), Item()
    alive = weakref.WeakSet([ch, passed, refused])
    sender = await started(ch.send_async(passed))
    ch.recv()
    await sender
    assert isinstance(catch(ch.send, refused, timeout=0)[1], TimeoutError)
    del passed, refused, sender
    gc.collect()
    assert list(alive) == [ch]
    del ch
    assert not alive


@posix_only
@pytest.mark.parametrize("receive", ["ch.recv()", "asyncio.run(ch.recv_async())"])
def test_a_signal_handler_can_send(program, receive):
    done = program(f"""
        ch = Chan(1)
        due = []
        signal.signal(signal.SIGALRM, lambda *_: due and ch.send(due.pop(), timeout=0))
        for step in range(100):
            # It repeats, since Python misses a signal that comes just before the loop sleeps.
            signal.setitimer(signal.ITIMER_REAL, 5e-6 + step * 5e-6, 0.01)
            due.append(step)
            assert {receive} == step
        signal.setitimer(signal.ITIMER_REAL, 0)
        """)
    assert (done.returncode, done.stderr) == (0, "")


@posix_only
def test_ctrl_c_anywhere_leaves_the_channel_working(program):
    done = program("""
        import itertools, random
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        rng, requests, replies, seen = random.Random(1), Chan(), Chan(1), []
        go(lambda: [seen.append(n) for n in requests])
        go(lambda: [replies.send(n) for n in itertools.count()])
        numbers, received = itertools.count(), []
        for _ in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 3e-4))
                while True:
                    requests.send(next(numbers), timeout=30)
                    received.append(replies.recv(timeout=30))
            except KeyboardInterrupt:
                pass
        requests.send(next(numbers), timeout=30)
        received.append(replies.recv(timeout=30))
        for items in seen.copy(), received:
            assert items and items == sorted(set(items))
        """)
    assert (done.returncode, done.stderr) == (0, "")


@posix_only
def test_ctrl_c_ends_a_send_that_waits_for_the_channels_lock(program):
    done = program("""
        ch, held, interrupted = Chan(1), threading.Event(), threading.Event()
        state = ch._state
        go(lambda: (state._acquire(), held.set(), interrupted.wait(), state._release()))
        held.wait()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            ch.send("lost")
        except KeyboardInterrupt:
            interrupted.set()
        ch.send("sent", timeout=30)
        say(ch.recv())
        """)
    assert done.said == ["sent"], done.stderr


@posix_only
def test_a_forked_child_inherits_no_held_lock_and_no_waiter(program):
    done = program("""
        import warnings
        warnings.simplefilter("ignore")  # That threads and fork do not mix.
        ch, held = Chan(), threading.Event()
        go(ch.recv)
        while not ch._state._receivers:
            time.sleep(0.001)
        go(lambda: (ch._state._acquire(), held.set(), block()))
        held.wait()
        if os.fork() == 0:
            signal.alarm(30)
            say(type(catch(ch.send, 1, timeout=0)[1]).__name__)
            os._exit(0)
        os.wait()
        """)
    assert done.said == ["TimeoutError"], done.stderr


def test_importing_goerr_and_using_a_channel_between_threads_loads_no_asyncio(tmp_path):
    source = """
        import sys, threading
        from goerr import Chan
        ch = Chan()
        threading.Thread(target=ch.send, args=[1]).start()
        print(ch.recv(), "asyncio" in sys.modules)
        """
    assert run_program(tmp_path, source).stdout == "1 False\n"
