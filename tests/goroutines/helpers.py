"""Event loops to run under, and programs that end their process."""

import asyncio
import sys
import textwrap
from dataclasses import dataclass

import pytest

from tests.support import run_program

PATIENCE = 30  # Seconds that only a failing test waits.

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or fork")


@dataclass(frozen=True)
class Frozen(Exception):
    code: int


def eager_loop():
    if sys.version_info < (3, 12):
        pytest.skip("eager tasks came with Python 3.12")
    loop = asyncio.new_event_loop()
    loop.set_task_factory(asyncio.eager_task_factory)
    return loop


def uvloop_loop():
    return pytest.importorskip("uvloop").new_event_loop()


def traced_loop():
    """Wrap each task's coroutine in another, as tracing libraries do."""

    def factory(loop, coroutine, **options):
        async def traced():
            return await coroutine

        task = asyncio.Task(traced(), loop=loop, **options)
        task.add_done_callback(lambda _: coroutine.close())
        return task

    loop = asyncio.new_event_loop()
    loop.set_task_factory(factory)
    return loop


@pytest.fixture(params=[asyncio.new_event_loop, eager_loop, uvloop_loop, traced_loop])
def on_loop(request):
    """Run an async function on each kind of loop. Nothing may be logged, and nothing hang."""
    logged = []

    async def watched(main):
        asyncio.get_running_loop().set_exception_handler(lambda _, event: logged.append(event))
        async with asyncio.timeout(PATIENCE):
            return await main()

    def run(main):
        loop = request.param()
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(watched(main))

    yield run
    assert logged == []


async def forever():
    await asyncio.Event().wait()


async def turns(count=5):
    for _ in range(count):
        await asyncio.sleep(0)


async def fail_async(exception):
    raise exception


PRELUDE = """\
import asyncio, atexit, os, signal, sys, threading, time
from goerr import *

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may have ignored it.

def say(*words):
    os.write(1, " ".join(map(str, words)).encode() + b"\\n")

def block():
    while True:
        time.sleep(0.01)

async def forever():
    await asyncio.Event().wait()

"""


@pytest.fixture
def program(tmp_path):
    """Run source in a real process. The result's `.said` is its lines of output."""

    def run(source, **env):
        env["PYTHONUNBUFFERED"] = ""  # Or there would be nothing to flush.
        done = run_program(tmp_path, PRELUDE + textwrap.dedent(source), **env)
        done.said = done.stdout.splitlines()
        return done

    return run
