"""Rebuild Go's stack from tracebacks. Python unwinds before deferred calls run; Go does not."""

from collections.abc import Iterable
from types import FrameType
from typing import TypeAlias

from goerr._core.cpython import is_raise_statement
from goerr._core.raising import traceback_entries
from goerr._core.records import PanicRecord
from goerr._core.unwinder import failed_scope_at

Frames: TypeAlias = list[tuple[FrameType, int]]  # With line numbers, outermost first.


def traceback_frames(exception: BaseException) -> Frames:
    return [(entry.tb_frame, entry.tb_lineno) for entry in traceback_entries(exception)]


def exceptions_of(newest: PanicRecord) -> Iterable[BaseException]:
    """Return the exceptions of a chain, newest first, each once."""
    return {id(record.exception): record.exception for record in newest}.values()


def panic_frames(newest: PanicRecord) -> Frames:
    """Return the stack that Go would have, where a deferred call runs on top of its panic."""
    raises = _raises(newest)
    # Leave out the oldest panics if none of their frames shows where they belong.
    first = len(raises) - 1
    known = dict(raises[first])
    for at in reversed(range(first)):
        if any(frame in known for frame, _ in raises[at]):
            first = at
            known.update(raises[at])
    return _merged(raises[first:])


def with_panics(live: Frames) -> Frames:
    """Put back the frames that the panics under way have left."""
    pieces: list[Frames] = []
    left: list[Frames] = []
    for frame, line in live:
        if (scope := failed_scope_at(frame)) is not None and (record := scope.chain()) is not None:
            raises = _raises(record)
            pieces += raises
            left += raises
        pieces.append([(frame, line)])
    # A function that is unwinding stands at the line where it failed.
    failed_at = dict(_merged(left))
    return [(frame, failed_at.get(frame, line)) for frame, line in _merged(pieces)]


def _raises(newest: PanicRecord) -> list[Frames]:
    """Return the frames that each raise in this chain has passed, oldest raise first."""
    raises: list[Frames] = []
    seen: set[FrameType] = set()
    for exception in exceptions_of(newest):
        raises.append([])
        caller_is_new = after_raise = False
        for entry in traceback_entries(exception):
            is_new = entry.tb_frame not in seen
            # An exception that is raised again keeps its old frames.
            if after_raise or (caller_is_new and not is_new):
                raises.append([])
            raises[-1].append((entry.tb_frame, entry.tb_lineno))
            seen.add(entry.tb_frame)
            caller_is_new, after_raise = is_new and not after_raise, is_raise_statement(entry)
    return raises[::-1]


def _merged(pieces: Iterable[Frames]) -> Frames:
    """Join pieces of one stack, oldest first.

    A new frame goes just below the one that it called, or else on top of all so far.
    """
    lines: dict[FrameType, int] = {}
    below: dict[FrameType | None, FrameType | None] = {None: None}  # `None` is both ends.
    for piece in pieces:
        callee = None
        for frame, line in reversed(piece):
            if frame not in lines:
                lines[frame], below[frame], below[callee] = line, below[callee], frame
            callee = frame
    frames: Frames = []
    at = None
    while (at := below[at]) is not None:
        frames.append((at, lines[at]))
    return frames[::-1]
