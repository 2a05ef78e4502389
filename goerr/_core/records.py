"""Records of panics, Goexits and interrupts, and the chain that they form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from goerr._core.cpython import cancel_requests
from goerr._core.exceptions import is_goexit
from goerr._core.raising import has_in_context, keep_in_context, link_contexts

# Stands for "the same exception as in the next newer record". See `release_exception`.
_SAME = BaseException()


class PanicRecord:
    """Go's `_panic`. `link` is the older record that this one aborted."""

    __slots__ = (
        "__weakref__",
        "context",
        "exception",
        "hidden",
        "index",
        "link",
        "recovered",
        "requests",
    )

    def __init__(self, exception: BaseException, link: PanicRecord | None) -> None:
        self.exception = exception
        self.link = link
        # The exception's `__context__`, if that leads to an older error. Python overwrites it
        # when the same exception is raised again, and `abort` then puts it back.
        self.context: BaseException | None = None
        self.recovered = False
        # An error that this interrupt keeps from reaching anyone: one that a function was
        # returning, or that a boundary converted.
        self.hidden: PanicRecord | None = None
        self.index: _Index | None = None
        # To tell later whether a timeout has used up this cancellation.
        self.requests = 0 if isinstance(exception, Exception) else cancel_requests()

    def __iter__(self) -> Iterator[PanicRecord]:
        """Yield this record and those it aborted, newest first."""
        record = self
        yield record
        while (older := record.link) is not None:
            if older.exception is _SAME:
                older.exception = record.exception
            yield (record := older)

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

    def release_exception(self) -> None:
        """Let go of the exception that is to carry this chain, or it would hold itself alive.

        Older records of the same exception get it back only when the chain is iterated. So
        one that is recovered and raised again in every frame costs the same in each.
        """
        exception = self.exception
        record: PanicRecord | None = self
        while record is not None and record.exception is exception:
            record.exception, record = _SAME, record.link


class _Index(NamedTuple):
    """What `abort` needs to know of a chain, kept on its newest record to save walking it."""

    oldest: PanicRecord
    contexts: dict[int, BaseException | None]  # By the id of each exception in the chain.


def abort(newer: PanicRecord, older: PanicRecord) -> None:
    """Put the chain at `older` under that at `newer`, and on its exception's `__context__`.

    Python has usually done the second. But it links nothing in a coroutine that was resumed
    by `throw`, and when an exception is raised again, it forgets its earlier context.
    """
    top, bottom = _take_index(newer), _take_index(older)
    if top.oldest.exception is _SAME:
        list(newer)  # Iterating gives each record its exception back.
    top.oldest.link = older
    if not has_in_context(top.oldest.exception, older.exception):
        link_contexts([newer.exception, older.exception])
    # Merging the smaller into the larger keeps a long chain from taking quadratic time.
    smaller, larger = sorted((top.contexts, bottom.contexts), key=len)
    for repeated in filter(larger.__contains__, smaller):
        if (forgotten := bottom.contexts[repeated]) is not None:
            keep_in_context(newer.exception, forgotten)
    larger |= smaller
    newer.context = larger[id(newer.exception)] = newer.exception.__context__
    newer.index = _Index(bottom.oldest, larger)


def _take_index(newest: PanicRecord) -> _Index:
    index, newest.index = newest.index, None
    if index is not None:
        return index
    records = list(newest)
    return _Index(records[-1], {id(record.exception): record.context for record in records})
