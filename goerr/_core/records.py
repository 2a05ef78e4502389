"""Records of panics, Goexits and interrupts, and how a chain of them leaves a scope."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from opcode import opmap
from types import TracebackType
from typing import Any
from weakref import ref

from goerr._core.cancellation import cancel_requests
from goerr._core.exceptions import Error, is_goexit
from goerr._core.g import G, current_g
from goerr._core.raising import refresh, set_traceback

_RAISE = opmap["RAISE_VARARGS"]
_CARRIED: Any = None  # Stands for the exception on whose traceback a record rides.
_ALONE = None, None

# The chains that are between two scopes, each with its goroutine, by id of the exception.
# It spares every other exception a search of its traceback.
in_flight: dict[int, tuple[ref[PanicRecord] | None, G | None]] = {}


class PanicRecord:
    """Go's `_panic`. `link` is the older record that this one aborted."""

    __slots__ = ("__weakref__", "converted", "exception", "link", "recovered", "requests")

    def __init__(self, exception: BaseException, link: PanicRecord | None) -> None:
        self.exception = exception
        self.link = link
        self.recovered = False
        self.converted: PanicRecord | None = None  # What a boundary stopped to let this resume.
        # To tell later whether a timeout has used up this cancellation.
        self.requests = 0 if isinstance(exception, Exception) else cancel_requests()

    def __iter__(self) -> Iterator[PanicRecord]:
        """Yield this record and those it aborted, newest first."""
        record: PanicRecord | None = self
        while record is not None:
            yield record
            record = record.link

    @property
    def is_panic(self) -> bool:
        return isinstance(self.exception, Exception)

    def pending_panic(self) -> PanicRecord | None:
        """Return the newest panic that nothing has ended. Interrupts do not end one."""
        ended = False  # Recovering a panic also ends the run of panics that it aborted.
        for record in self:
            if is_goexit(record.exception):
                break
            ended = record.is_panic and (ended or record.recovered)
            if record.is_panic and not ended:
                return record
        return None


def leave_on_traceback(record: PanicRecord, g: G) -> None:
    """Let the chain at `record` travel with its exception to the next scope.

    The traceback is the one place that lasts exactly as long as this raise: a plain
    `except` drops the chain with it, and nothing is stored on the user's exception.
    """
    exception = record.exception
    for link in record:
        if link.exception is exception:
            link.exception = _CARRIED  # Or the exception would hold itself alive.
    carrier: Any = aborted_panics(record)
    frame = carrier.gi_frame
    line = frame.f_code.co_firstlineno + 1
    set_traceback(exception, TracebackType(exception.__traceback__, frame, -1, line))
    if type(exception) is Error:
        # Another goroutine may clear a sentinel's traceback at any moment.
        g.held = {**(g.held or {}), id(exception): record}
        in_flight[id(exception)] = _ALONE
    else:
        in_flight[id(exception)] = ref(record, partial(in_flight.pop, id(exception))), g


def start_afresh(sentinel: BaseException) -> None:
    """Make a sentinel forget its earlier uses, or it would grow with each."""
    refresh(sentinel)
    if id(sentinel) in in_flight and (held := current_g().held):
        held.pop(id(sentinel), None)


def aborted_panics(record: PanicRecord) -> Iterator[None]:
    yield  # This exception replaced an earlier one while deferred calls ran.


def record_for(exception: BaseException, g: G, aborted: PanicRecord | None = None) -> PanicRecord:
    """Return a record for `exception`, linked to those it brought along, then `aborted`."""
    record = _carried_by(exception, g) if id(exception) in in_flight else None
    if record is None:
        return PanicRecord(exception, aborted)
    for oldest in record:
        if oldest.exception is _CARRIED:
            oldest.exception = exception
    oldest.link = aborted
    return record


def _carried_by(exception: BaseException, g: G) -> PanicRecord | None:
    if type(exception) is Error:
        record = g.held.pop(id(exception), None) if g.held else None
        return None if record is None or _remove_carrier(exception) is False else record
    carried, owner = in_flight.pop(id(exception), _ALONE)
    record = None if carried is None else carried()
    return record if record is not None and _remove_carrier(exception) and owner is g else None


def _remove_carrier(exception: BaseException) -> bool | None:
    """Unlink the carrier, if there is one. Report whether this is still the same flight."""
    same_flight = True
    outer, entry = None, exception.__traceback__
    while entry is not None:
        code = entry.tb_frame.f_code
        if code is aborted_panics.__code__:
            if outer is None:
                set_traceback(exception, entry.tb_next)
            else:
                outer.tb_next = entry.tb_next
            return same_flight
        # `raise error` adds an entry and starts afresh. A bare `raise` adds none.
        caught_here = outer is not None and outer.tb_frame is entry.tb_frame
        if caught_here or code.co_code[entry.tb_lasti] == _RAISE:
            same_flight = False
        outer, entry = entry, entry.tb_next
    return None
