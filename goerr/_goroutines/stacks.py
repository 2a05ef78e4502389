"""Goroutines' stacks, in Go's layout."""

import sys
import threading
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any, TypeAlias

from goerr._core.frames import is_internal, outward
from goerr._core.g import G, Origin, asyncio_task, current_g, g_of, running
from goerr._core.records import PanicRecord

Frames: TypeAlias = list[tuple[FrameType, int]]  # With line numbers, outermost first.

_KEPT_AT_EACH_END = 50
_ENTRY_POINTS = ("run", "run_job")


def stack(all: bool = False) -> str:
    """Return the current goroutine's stack; with `all`, the other goroutines' too.

    In a deferred call during a panic, it includes the frames down to the panic site.
    """
    g = current_g()
    own = own_frames(sys._getframe(1))
    frames = _with_lines(own)
    for frame in own:
        splice(frames, g._panic.get(frame) or ())
    sections = [format_goroutine(g, "running", frames, internal=False)]
    if all:
        sections += other_goroutines(internal=False)
    return "\n".join(sections)


def own_frames(innermost: FrameType) -> list[FrameType]:
    """Return the current goroutine's frames, innermost first."""
    task = asyncio_task()
    return _down_to_root(innermost, task and getattr(task.get_coro(), "cr_frame", None))


def traceback_frames(exception: BaseException) -> Frames:
    frames, entry = [], exception.__traceback__
    while entry is not None:
        frames.append((entry.tb_frame, entry.tb_lineno))
        entry = entry.tb_next
    return frames


def splice(frames: Frames, records: Iterable[PanicRecord]) -> list[BaseException]:
    """Put back the frames that these panics left. In Go they are still on the stack.

    Return the exceptions for which there was a place.
    """
    placed: list[BaseException] = []
    for record in records:
        left = traceback_frames(record.exception)
        if left and not any(record.exception is exception for exception in placed):
            for at, (frame, _) in enumerate(frames):
                if frame is left[0][0]:
                    frames[at : at + 1] = left
                    placed.append(record.exception)
                    break
    return placed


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
        f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}(...)\n"
        f"\t{frame.f_code.co_filename}:{line}\n"
        for frame, line in reversed(frames)
        if internal or not is_internal(frame)
    ]
    if (elided := len(lines) - 2 * _KEPT_AT_EACH_END) > 0:
        lines[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END] = [f"...{elided} frames elided...\n"]
    return "".join(lines)


def other_goroutines(internal: bool) -> Iterator[str]:
    current = asyncio_task()
    tasks = {handle for handle in running.copy() if hasattr(handle, "get_coro")}
    if current is not None:
        tasks |= sys.modules["asyncio"].all_tasks()
    others = [(g_of(task), "waiting", _awaited_frames(task)) for task in tasks - {current}]
    innermost = sys._current_frames()
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and thread.ident in innermost:
            frames = _with_lines(_down_to_root(innermost[thread.ident], None))
            others.append((g_of(thread), "runnable", frames))
    for g, state, frames in sorted(others, key=lambda other: other[0].id):
        yield format_goroutine(g, state, frames, internal)


def _down_to_root(innermost: FrameType, root: FrameType | None) -> list[FrameType]:
    frames = []
    for frame in outward(innermost):
        frames.append(frame)
        if frame is root or (frame.f_code.co_name in _ENTRY_POINTS and is_internal(frame)):
            break
    return frames


def _with_lines(innermost_first: list[FrameType]) -> Frames:
    return [(frame, frame.f_lineno) for frame in reversed(innermost_first)]


def _awaited_frames(task: Any) -> Frames:
    frames, awaited = [], task.get_coro()
    while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None):
        frames.append((frame, frame.f_lineno))
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)
    return frames
