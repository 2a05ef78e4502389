"""Bring a channel to an exact moment, whichever kind of goroutine is on its other side."""

import asyncio
import time
from contextlib import contextmanager

from tests.goroutines.helpers import PATIENCE


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.0005)


async def until_async(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.0005)


def waiting(ch, count=1):
    """Return a condition: that `count` calls are waiting on `ch`."""
    return lambda: len(ch._state._receivers) + len(ch._state._senders) == count


@contextmanager
def locked(ch):
    """Keep every other thread from acting on `ch`, even one that has been woken."""
    ch._state._acquire()
    try:
        yield
    finally:
        ch._state._release()


async def started(coroutine):
    """Return a task that has run up to its first wait."""
    task = asyncio.create_task(coroutine)
    await asyncio.sleep(0)
    return task
