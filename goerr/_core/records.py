"""Records of panics, Goexits and interrupts, and how a chain of them leaves a scope."""

from __future__ import annotations

from collections.abc import Iterator
from opcode import opmap
from types import TracebackType
from typing import Any
from weakref import WeakValueDictionary

from goerr._core.cancellation import cancel_requests
from goerr._core.exceptions import Goexit
from goerr._core.g import G
from goerr._core.raising import set_traceback

_RAISE = opmap["RAISE_VARARGS"]
_CARRIED: Any = None  # Stands for the exception on whose traceback a record rides.


class PanicRecord:
    """Go's `_panic`. `link` is the older record that this one aborted."""

    __slots__ = ("__weakref__", "exception", "link", "recovered", "requests")

    def __init__(self, exception: BaseException, link: PanicRecord | None) -> None:
        self.exception = exception
        self.link = link
        self.recovered = False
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
            if isinstance(record.exception, Goexit):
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
    if g.escaped is None:
        g.escaped = WeakValueDictionary()
    g.escaped[id(exception)] = record


def aborted_panics(record: PanicRecord) -> Iterator[None]:
    yield  # This exception replaced an earlier one while deferred calls ran.


def claim(exception: BaseException, g: G, aborted: PanicRecord | None = None) -> PanicRecord:
    """Return a record for `exception`, linked to those it brought along, then `aborted`."""
    record = None if g.escaped is None else g.escaped.pop(id(exception), None)
    if record is None or not _remove_carrier(exception):
        return PanicRecord(exception, aborted)
    for oldest in record:
        if oldest.exception is _CARRIED:
            oldest.exception = exception
    oldest.link = aborted
    return record


def _remove_carrier(exception: BaseException) -> bool:
    """Unlink the carrier. Report whether the exception is still on that same flight."""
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
    return False
