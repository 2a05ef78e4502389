"""One goroutine's stack, in Go's layout."""

from collections.abc import Iterator
from sys import _getframe
from types import CodeType, FrameType

from goerr._core.frames import WRAPPED, WRAPPER, is_internal, outward
from goerr._core.g import G, Origin
from goerr._core.libraries import asyncio_task
from goerr._crash.tracebacks import Frames

_KEPT_AT_EACH_END = 50
_UNAVAILABLE = "\tbusy on another thread; stack unavailable\n"
ENTRY_POINTS = ("run", "run_job")  # The functions of goerr at which a goroutine's stack ends.


def own_frames() -> list[FrameType]:
    """Return the current goroutine's frames, innermost first, from our caller's caller on."""
    innermost, task = _getframe(1).f_back, asyncio_task()
    return down_to_root(innermost, getattr(task and task.get_coro(), "cr_frame", None))


def format_goroutine(g: G, state: str, frames: Frames | None, internal: bool) -> str:
    calls = _UNAVAILABLE if frames is None else format_frames(frames, internal)
    text = f"goroutine {g.id} [{state}]:\n{calls}"
    return text if g.origin is None else text + format_origin(g.origin)


def format_origin(origin: Origin) -> str:
    line = next(line for _, end, line in origin.code.co_lines() if origin.offset < end)
    return (
        f"created by {origin.module}.{origin.code.co_qualname} in goroutine "
        f"{origin.parent_id}\n\t{origin.code.co_filename}:{line}\n"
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
        fn = frame.f_locals.get(WRAPPED) if code.co_name == WRAPPER else None
        if fn is not None and fn.__code__ is not callee:
            # A chained function has returned by the time that its deferred calls run, so it
            # has no frame. Go would still show it, so its wrapper's frame stands in.
            yield module, fn.__code__, fn.__code__.co_firstlineno
        if internal or not is_internal(frame):
            yield module, code, line
        if fn is not None or not is_internal(frame):
            callee = code


def down_to_root(innermost: FrameType | None, root: FrameType | None) -> list[FrameType]:
    """Return `innermost` and its callers, as far as `root` or the start of the goroutine."""
    frames = []
    for frame in outward(innermost):
        frames.append(frame)
        if frame is root or (frame.f_code.co_name in ENTRY_POINTS and is_internal(frame)):
            break
    return frames


def with_lines(innermost_first: list[FrameType]) -> Frames:
    return [(frame, frame.f_lineno) for frame in reversed(innermost_first)]
