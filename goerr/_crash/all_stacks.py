"""`stack`, and the stacks of other goroutines, whose frames may change as we read them."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Container, Iterable, Iterator
from types import FrameType
from typing import Any

from goerr._core.cpython import (
    frames_held_still,
    gil_is_off,
    innermost_frames,
    loop_run_by,
    target_of_thread,
)
from goerr._core.frames import WRAPPER, is_internal, outward
from goerr._core.g import G, current_g, g_of, g_of_thread, running, running_gs
from goerr._core.libraries import asyncio_task
from goerr._crash.stacks import (
    ENTRY_POINTS,
    down_to_root,
    format_goroutine,
    own_frames,
    with_lines,
)
from goerr._crash.tracebacks import Frames, with_panics

_STEADY_SECONDS = 0.02
_CHANCES_TO_SETTLE = 10

# One reader at a time. By process id, as a fork would copy a single lock while it is held.
_reading: dict[int, threading.RLock] = {}


def stack(all: bool = False) -> str:
    """Return the current goroutine's stack; with `all`, the other goroutines' too.

    In a deferred call during a panic, it includes the frames down to the panic site.
    """
    g = current_g()
    frames = with_panics(with_lines(own_frames()))
    sections = [format_goroutine(g, "running", frames, internal=False)]
    if all:
        sections += other_goroutines(internal=False)
    return "\n".join(sections)


def format_goroutines(ids: Container[int]) -> str:
    """Say where the goroutines with these ids are now, except the caller and any that ended."""
    return "\n".join(other_goroutines(internal=False, only=ids))


def other_goroutines(internal: bool, only: Container[int] | None = None) -> list[str]:
    with _reading.setdefault(os.getpid(), threading.RLock()), frames_held_still():
        others = {
            g.id: format_goroutine(g, g.waiting or state, frames, internal)
            for g, state, frames in _read_stacks()
            if only is None or g.id in only
        }
    return [others[number] for number in sorted(others)]


def _read_stacks() -> Iterator[tuple[G, str, Frames | None]]:
    running_gs()  # Those that have no id yet get theirs in the order in which they were started.
    innermost = _readable_threads()
    for thread in threading.enumerate():
        if thread is threading.current_thread():
            continue
        if thread.ident in innermost:
            frames = down_to_root(innermost[thread.ident], None)
            if thread is threading.main_thread() or not _is_helper(thread, frames):
                yield g_of_thread(thread), "runnable", with_lines(frames)
        elif gil_is_off() and thread.is_alive():
            yield g_of_thread(thread), "running", None
    stacks = [*innermost.values(), sys._getframe(1)]
    # Tasks come last. An async `main` shares its id with the thread that runs its loop, and
    # the caller keeps the last stack for each id.
    for loop, is_readable in _loops(stacks).items():
        for task in sys.modules["asyncio"].all_tasks(loop) - {asyncio_task()}:
            if is_readable:
                yield g_of(task), *_task_stack(task, stacks)
            else:
                yield g_of(task), "running", None


def _readable_threads() -> dict[int, FrameType]:
    """Return each thread's innermost frame, where that can be read.

    With no GIL, reading a frame as it ends can crash the interpreter. So there we read
    only the threads whose innermost frame has stayed the same for a moment.
    """
    now = steady = _other_threads()
    for _ in range(_CHANCES_TO_SETTLE if gil_is_off() else 0):
        time.sleep(_STEADY_SECONDS)
        earlier, now = now, _other_threads()
        steady = {ident: frame for ident, frame in now.items() if earlier.get(ident) is frame}
        if len(steady) == len(now):
            break
    return steady


def _other_threads() -> dict[int, FrameType]:
    frames = innermost_frames()
    frames.pop(threading.get_ident(), None)
    return frames


def _is_helper(thread: threading.Thread, innermost_first: list[FrameType]) -> bool:
    """Report whether goerr runs this thread for itself, and not as a goroutine."""
    for frame in reversed(innermost_first):
        if frame.f_globals is not vars(threading):
            return is_internal(frame) and frame.f_code.co_name not in (*ENTRY_POINTS, WRAPPER)
    # Every frame is `threading`'s own: the thread is starting, is ending, or runs a function
    # such as `Event.wait`. So go by the function that it was given.
    target = target_of_thread(thread)
    return target is ... or str(getattr(target, "__module__", "")).startswith("goerr.")


def _loops(threads: Iterable[FrameType]) -> dict[Any, bool]:
    """Return each loop that is running or has goroutines, and whether its tasks can be read.

    Searching `gc.get_objects()` for tasks would also find half-built ones, which are unsafe.
    """
    found = {handle.get_loop() for handle in running.copy() if hasattr(handle, "get_loop")}
    loops = {loop: not (gil_is_off() and loop.is_running()) for loop in found}
    for frame in (frame for innermost in threads for frame in outward(innermost)):
        loops[loop_run_by(frame)] = True
    if (current := asyncio_task()) is not None:
        loops[current.get_loop()] = True
    return {loop: readable for loop, readable in loops.items() if loop and not loop.is_closed()}


def _task_stack(task: Any, threads: Iterable[FrameType]) -> tuple[str, Frames]:
    coroutine = task.get_coro()
    if getattr(coroutine, "cr_running", False):
        for innermost in threads:
            if (root := coroutine.cr_frame) in outward(innermost):
                return "runnable", with_lines(down_to_root(innermost, root))
    return "waiting", _awaited_frames(coroutine)


def _awaited_frames(awaited: Any) -> Frames:
    frames = []
    while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None):
        frames.append((frame, frame.f_lineno))
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)
    return frames
