"""How the records that an exception has aborted travel with it from one scope to the next.

They ride on its traceback, in the frame of an extra entry. The traceback lasts as long as
this one raise, so a plain `except` drops them, and nothing is stored on users' exceptions.
"""

from sys import _getframe
from types import GeneratorType, TracebackType
from typing import cast
from weakref import WeakKeyDictionary, ref

from goerr._core.cpython import is_raise_statement
from goerr._core.exceptions import Error
from goerr._core.frames import outward
from goerr._core.g import G, current_g
from goerr._core.raising import (
    aborted_panics,
    entry_at_line,
    is_carrier,
    refresh,
    set_traceback,
    traceback_entries,
)
from goerr._core.records import PanicRecord, abort

# The chains that are between two scopes. While there is none, no traceback is searched.
in_transit: set[ref[PanicRecord]] = set()


def leave_on_traceback(record: PanicRecord, g: G) -> None:
    """Let the chain at `record` travel with its exception."""
    exception = record.exception
    record.release_exception()
    frame = cast("GeneratorType[None, None, None]", aborted_panics(record, ref(g))).gi_frame
    assert frame is not None
    line = frame.f_code.co_firstlineno + 1
    set_traceback(exception, entry_at_line(exception.__traceback__, frame, line))
    in_transit.add(ref(record, in_transit.discard))
    if type(exception) is Error:
        # Goroutines share a sentinel, and another may clear its traceback at any moment. It
        # is goerr's own exception, so it can hold each goroutine's chain itself.
        if exception._carried is None:
            exception._carried = WeakKeyDictionary()
        exception._carried[g] = record


def start_afresh(sentinel: Error) -> None:
    """Make a sentinel forget its earlier uses, or it would grow with each."""
    refresh(sentinel)
    if sentinel._carried:
        sentinel._carried.pop(current_g(), None)


def record_for(exception: BaseException, aborted: PanicRecord | None = None) -> PanicRecord:
    """Return a record for `exception`, linked to those it brought along, then to `aborted`."""
    record = _take_chain(exception) if in_transit else None
    if record is None:
        record = PanicRecord(exception, None)
    else:
        record.exception = exception
        in_transit.discard(ref(record))
    if aborted is not None:
        abort(record, aborted)
    return record


def _take_chain(exception: BaseException) -> PanicRecord | None:
    """Return the chain that `exception` carries, unless it has been caught since."""
    above: list[TracebackType] = []
    entry = exception.__traceback__
    while entry is not None and not is_carrier(entry):
        if is_raise_statement(entry) or (above and above[-1].tb_frame is entry.tb_frame):
            break  # It was raised anew here, so whatever lies below is from an earlier raise.
        above.append(entry)
        entry = entry.tb_next

    record: PanicRecord | None = None
    if entry is not None and is_carrier(entry):
        rest = entry.tb_next
        for outer in reversed(above):  # Copies, since assigning `tb_next` walks all the rest.
            rest = TracebackType(rest, outer.tb_frame, outer.tb_lasti, outer.tb_lineno)
        set_traceback(exception, rest)
        cargo = entry.tb_frame.f_locals  # Empty after `traceback.clear_frames`.
        if cargo and cargo["g"]() is current_g():
            record = cargo["record"]
    if type(exception) is Error and exception._carried:
        record = exception._carried.pop(current_g(), record)
        if entry is not None and not is_carrier(entry) and _is_own_raise(exception, entry):
            return None
    return record


def _is_own_raise(sentinel: Error, raised: TracebackType) -> bool:
    """Report whether this goroutine made the entry `raised`, and not another that shares it.

    Another would have cleared the traceback, and its frames would not lead back to ours.
    """
    entries = list(traceback_entries(sentinel))
    if not entries or any(map(is_carrier, entries)):
        return bool(entries)  # If our carrier is still there, nobody has cleared anything.
    head = entries[0].tb_frame
    return head in outward(_getframe()) and head in outward(raised.tb_frame)
