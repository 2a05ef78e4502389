"""`group.on_cancel`."""

import asyncio
import contextvars
import socket
import subprocess
import sys
import threading
import time
import weakref

import pytest

from goerr import Group, UsageError, boundary, go
from goerr._goroutines.callbacks import Callbacks
from tests.goroutines.helpers import PATIENCE, forever, posix_only, turns
from tests.support import fail
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


def test_it_unblocks_a_socket_and_stops_a_subprocess():
    ours, theirs = socket.socketpair()
    sleeper = subprocess.Popen([sys.executable, "-c", f"import time; time.sleep({PATIENCE})"])
    with ours, theirs, sleeper, pytest.raises(KeyError), Group() as group:
        group.on_cancel(ours.shutdown, socket.SHUT_RDWR)
        group.on_cancel(sleeper.kill)
        started = threading.Barrier(3)
        reader = group.go(lambda: (started.wait(PATIENCE), ours.recv(1))[1])
        waiter = group.go(lambda: (started.wait(PATIENCE), sleeper.wait())[1])
        started.wait(PATIENCE)
        group.go(fail, KeyError())
    assert reader.result() == b"" and waiter.result() != 0


async def test_each_is_called_once_in_order_and_at_once_if_the_group_is_cancelled():
    def use(group):
        log = []
        group.on_cancel(log.append, 1)
        group.on_cancel(lambda item, fn: log.append((item, fn)), 2, fn=3)
        assert log == []
        group.cancel()
        group.cancel()
        assert log == [1, (2, 3)]
        group.on_cancel(log.append, 4)
        assert log == [1, (2, 3), 4]

    with Group() as group:
        use(group)
    async with Group() as group:
        use(group)


async def test_none_is_called_by_a_normal_end_or_after_it():
    log = []
    with Group() as threads:
        threads.on_cancel(log.append, "threads")
    async with Group() as tasks:
        tasks.on_cancel(log.append, "tasks")
    threads.cancel()
    tasks.cancel()
    await turns()
    assert log == []
    with pytest.raises(UsageError, match="outside its block"):
        tasks.on_cancel(print)


async def test_the_end_of_the_block_lets_go_of_the_calls(no_gc):
    def use(group):
        group.on_cancel(print, argument := threading.Event())
        return weakref.ref(argument)

    with Group() as threads:
        argument = use(threads)
    assert argument() is None
    async with Group() as tasks:
        argument = use(tasks)
    assert argument() is None


@pytest.mark.parametrize("end", [Callbacks.wait, Callbacks.discard])
def test_one_that_an_outside_thread_adds_just_as_the_block_ends_is_never_called(end):
    callbacks = Callbacks()
    end(callbacks)
    callbacks.add(lambda: pytest.fail("called after the block"))
    callbacks.call_pending()


def test_a_failing_body_and_an_outer_group_both_call_it():
    log = []
    with pytest.raises(KeyError), Group() as group:
        group.on_cancel(log.append, "body")
        raise KeyError
    with Group() as outer, Group() as inner:
        inner.on_cancel(log.append, "outer")
        outer.cancel()
    assert log == ["body", "outer"]


def test_under_async_with_it_runs_on_the_loop_in_the_context_that_gave_it(on_loop):
    async def main():
        variable.set("parent")
        async with Group() as group:
            group.on_cancel(lambda: log.append((asyncio.get_running_loop(), variable.get())))
            variable.set("later")
            go(group.cancel).result(PATIENCE)
        return asyncio.get_running_loop()

    log, variable = [], contextvars.ContextVar("variable")
    assert [(on_loop(main), "parent")] == log


def test_the_block_waits_for_a_call_that_an_outside_thread_is_making():
    log, calling = [], threading.Event()
    with Group() as group:
        group.on_cancel(lambda: (calling.set(), time.sleep(0.02), log.append("finished")))
        go(group.cancel)
        calling.wait(PATIENCE)
    assert log == ["finished"]


@pytest.mark.parametrize("failing", [fail, boundary(fail)])
def test_an_error_in_one_fails_the_group_and_the_others_are_still_called(on_loop, failing):
    def use(group):
        for _ in range(sys.getrecursionlimit() // 4):
            group.on_cancel(failing, error)
        group.on_cancel(log.append, "called")
        group.cancel()

    async def main():
        async with Group(on_error=log.append) as group:
            use(group)
            await forever()

    log, error = [], KeyError()
    with pytest.raises(KeyError), Group(on_error=log.append) as group:
        use(group)
    with pytest.raises(KeyError):
        on_loop(main)
    assert log == ["called", "called"]


def test_ctrl_c_in_one_stops_the_code_that_cancelled():
    with pytest.raises(KeyboardInterrupt), Group() as group:
        group.on_cancel(fail, KeyboardInterrupt())
        group.cancel()
        pytest.fail("the body went on")


@posix_only
def test_a_forked_child_that_leaves_the_block_calls_none_of_its_parents(program):
    done = program("""
        with Group() as group:
            group.on_cancel(say, "called")
            if os.fork() == 0:
                sys.exit()
            os.wait()
            say("child ended")
            group.cancel()
        """)
    assert done.said == ["child ended", "called"], done.stderr


def test_what_would_never_be_awaited_is_refused():
    with Group() as group, pytest.raises(UsageError, match="needs a plain function for on_cancel"):
        group.on_cancel(forever)
    with pytest.raises(UsageError, match="returned a coroutine"), Group() as group:
        group.on_cancel(lambda: forever())
        group.cancel()
