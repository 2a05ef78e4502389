"""Goroutines' stacks, in Go's layout."""

import gc
import sys
import threading
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

from goerr._core.frames import WRAPPER, is_internal, outward
from goerr._core.g import G, Origin, asyncio_task, current_g, g_of, running
from goerr._goroutines.tracebacks import Frames, with_panics

_KEPT_AT_EACH_END = 50
_ENTRY_POINTS = ("run", "run_job")


def stack(all: bool = False) -> str:
    """Return the current goroutine's stack; with `all`, the other goroutines' too.

    In a deferred call during a panic, it includes the frames down to the panic site.
    """
    g = current_g()
    frames = with_panics(_with_lines(own_frames(sys._getframe(1))))
    sections = [format_goroutine(g, "running", frames, internal=False)]
    if all:
        sections += other_goroutines(internal=False)
    return "\n".join(sections)


def own_frames(innermost: FrameType) -> list[FrameType]:
    """Return the current goroutine's frames, innermost first."""
    task = asyncio_task()
    return _down_to_root(innermost, task and getattr(task.get_coro(), "cr_frame", None))


def format_goroutine(g: G, state: str, frames: Frames, internal: bool) -> str:
    text = f"goroutine {g.id} [{state}]:\n{format_frames(frames, internal)}"
    return text if g.origin is None else text + format_origin(g.origin)


def format_origin(origin: Origin) -> str:
    return (
        f"created by {origin.module}.{origin.code.co_qualname} in goroutine "
        f"{origin.parent_id}\n\t{origin.code.co_filename}:{origin.line}\n"
    )


def format_frames(frames: Frames, internal: bool) -> str:
    lines = [
        f"{module}.{code.co_qualname}(...)\n\t{code.co_filename}:{line}\n"
        for module, code, line in _calls(frames, internal)
    ]
    if (elided := len(lines) - 2 * _KEPT_AT_EACH_END) > 0:
        lines[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END] = [f"...{elided} frames elided...\n"]
    return "".join(lines)


def _calls(frames: Frames, internal: bool) -> Iterator[tuple[object, CodeType, int]]:
    """Yield the module, code and line of each call to show, innermost first."""
    callee = None
    for frame, line in reversed(frames):
        module, code = frame.f_globals.get("__name__"), frame.f_code
        fn = frame.f_locals.get("fn") if code.co_name == WRAPPER else None
        if fn is not None and fn.__code__ is not callee:
            # A chained function has returned by the time that its deferred calls run.
            yield module, fn.__code__, fn.__code__.co_firstlineno
        if internal or not is_internal(frame):
            yield module, code, line
        if fn is not None or not is_internal(frame):
            callee = code


def other_goroutines(internal: bool) -> Iterator[str]:
    others: dict[int, tuple[G, str, Frames]] = {}
    innermost = sys._current_frames()
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and thread.ident in innermost:
            frames = _down_to_root(innermost[thread.ident], None)
            if not _is_helper(thread, frames):
                others[g_of(thread).id] = g_of(thread), "runnable", _with_lines(frames)
    # After the threads, since an async `main` has the id of the thread that runs its loop.
    for task in _tasks() - {asyncio_task()}:
        others[g_of(task).id] = g_of(task), *_task_stack(task, innermost.values())
    for number in sorted(others):
        yield format_goroutine(*others[number], internal)


def _is_helper(thread: threading.Thread, innermost_first: list[FrameType]) -> bool:
    """Report whether goerr runs this thread for itself, and not as a goroutine."""
    for frame in reversed(innermost_first):
        if frame.f_globals is not vars(threading):
            return is_internal(frame) and frame.f_code.co_name not in (*_ENTRY_POINTS, WRAPPER)
    # It is starting, ending, or was given a function that has no frame of its own here.
    target = vars(thread).get("_target", ...)  # A thread deletes it as it ends.
    return target is ... or str(getattr(target, "__module__", "")).startswith("goerr.")


def _tasks() -> set[Any]:
    """Return the unfinished tasks of every loop. asyncio lists only those of a given one."""
    kind = getattr(sys.modules.get("asyncio"), "Task", None)
    if kind is None:
        return set()
    items: list[Any] = [*running.copy(), *gc.get_objects()]
    tasks = (item for item in items if issubclass(type(item), kind))
    return {task for task in tasks if not task.done() and not task.get_loop().is_closed()}


def _task_stack(task: Any, threads: Iterable[FrameType]) -> tuple[str, Frames]:
    coroutine = task.get_coro()
    if getattr(coroutine, "cr_running", False):
        for innermost in threads:
            if (root := coroutine.cr_frame) in outward(innermost):
                return "runnable", _with_lines(_down_to_root(innermost, root))
    return "waiting", _awaited_frames(coroutine)


def _down_to_root(innermost: FrameType, root: FrameType | None) -> list[FrameType]:
    frames = []
    for frame in outward(innermost):
        frames.append(frame)
        if frame is root or (frame.f_code.co_name in _ENTRY_POINTS and is_internal(frame)):
            break
    return frames


def _with_lines(innermost_first: list[FrameType]) -> Frames:
    return [(frame, frame.f_lineno) for frame in reversed(innermost_first)]


def _awaited_frames(awaited: Any) -> Frames:
    frames = []
    while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None):
        frames.append((frame, frame.f_lineno))
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)
    return frames
