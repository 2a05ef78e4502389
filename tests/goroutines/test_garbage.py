"""Failures leave no cycles, and their tracebacks few of goerr's frames."""

import asyncio
import gc
import threading
import traceback
import weakref

import pytest

from goerr import Group, go, run, set_crash_handler
from tests.goroutines.helpers import PATIENCE, forever, turns
from tests.support import path as path

alive = weakref.WeakSet()


class Failure(Exception):
    def __init__(self):
        alive.add(self)


def child():
    raise Failure


async def task():
    raise Failure


def thread_fails():
    with Group() as group:
        group.go(child)


def thread_and_parent_fail():
    started = threading.Event()
    with Group() as group:
        group.go(lambda: (started.set(), child()))
        started.wait(PATIENCE)
        raise Failure


def on_error_fails():
    with Group(on_error=lambda _: child()) as group:
        group.go(child)


async def task_fails():
    async with Group(limit=2) as group:
        group.go(task)
        group.go(forever)
        group.go(forever)
        await forever()


async def task_fails_in_the_wait():
    async with Group() as group:
        group.go(task)


async def thread_fails_among_tasks():
    async with Group(limit=1) as group:
        group.go(turns)
        group.go(child)


def join_threads():
    for thread in threading.enumerate():
        if thread.name.startswith(("goerr", "goroutine")):
            thread.join(PATIENCE)


@pytest.mark.parametrize("parent", [thread_fails, thread_and_parent_fail, on_error_fails])
def test_a_thread_groups_failure_dies_at_once(parent, no_gc):
    try:
        parent()
    except Failure:
        assert alive
    assert not alive


@pytest.mark.parametrize("parent", [task_fails, task_fails_in_the_wait, thread_fails_among_tasks])
async def test_a_task_groups_failure_dies_at_once(parent, no_gc):
    try:
        await parent()
    except Failure:
        assert alive
    join_threads()
    await turns()
    assert not alive


async def test_a_threads_failure_that_ends_the_parent_task_dies_with_it(no_gc):
    parent = asyncio.create_task(thread_fails_among_tasks())
    await asyncio.wait([parent])
    assert type(parent.exception()) is Failure
    del parent
    join_threads()
    await turns()
    assert not alive


def test_a_handled_crash_dies_at_once(no_gc):
    async def main():
        go(task)
        await turns()

    seen = []
    set_crash_handler(lambda exception, report: seen.append(type(exception)))
    try:
        go(child)
        join_threads()
        run(main)
    finally:
        set_crash_handler(None)
    assert seen == [Failure, Failure] and not alive


async def test_a_group_is_freed_without_the_collector(no_gc):
    async with Group(limit=1) as tasks:
        tasks.go(turns)
        tasks.go(turns)
    with Group() as threads:
        threads.go(int)
    await turns()
    del tasks, threads
    gc.set_debug(gc.DEBUG_SAVEALL)
    gc.collect()
    gc.set_debug(0)
    kinds, gc.garbage[:] = {type(item) for item in gc.garbage}, []
    assert not [kind for kind in kinds if kind.__module__.startswith("goerr")]


async def test_a_traceback_goes_from_the_block_straight_to_the_child():
    def names(raised):
        return [frame.name for frame in traceback.extract_tb(raised.tb)][1:]

    with pytest.raises(Failure) as raised:
        thread_fails()
    assert names(raised) == ["thread_fails", "__exit__", "child"]
    with pytest.raises(Failure) as raised:
        await task_fails()
    assert names(raised) == ["task_fails", "__aexit__", "task"]
