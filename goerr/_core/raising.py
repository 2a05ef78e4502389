"""Raise and link users' exceptions without disturbing what they already record.

Everything goes through `BaseException`'s own descriptors, which work on frozen
dataclasses too.
"""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import pairwise
from types import FrameType, TracebackType
from typing import NoReturn

from goerr._core.frames import outward, owner_of

_slots = vars(BaseException)
set_cause: Callable[[BaseException, BaseException | None], None] = _slots["__cause__"].__set__
set_context: Callable[[BaseException, BaseException | None], None] = _slots["__context__"].__set__
set_traceback: Callable[[BaseException, TracebackType | None], object]
set_traceback = BaseException.with_traceback


def throw(exception: BaseException) -> NoReturn:
    """Raise `exception`, keeping its context and leaving this frame off its traceback."""
    context, traceback = exception.__context__, exception.__traceback__
    try:
        raise exception
    except BaseException:
        set_context(exception, context)
        set_traceback(exception, traceback)
        raise


def refresh(sentinel: BaseException) -> None:
    """Clear the history of an exception that is raised again and again."""
    set_traceback(sentinel, None)
    set_context(sentinel, None)
    set_cause(sentinel, None)
    sentinel.__suppress_context__ = False
    vars(sentinel).pop("__notes__", None)


def hide_frame(exception: BaseException) -> None:
    """Take the frame that has just caught `exception` off its traceback."""
    traceback = exception.__traceback__
    set_traceback(exception, traceback and traceback.tb_next)


def traceback_entries(exception: BaseException) -> Iterator[TracebackType]:
    """Yield the entries of its traceback, outermost first."""
    entry = exception.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def entry_at_line(inner: TracebackType | None, frame: FrameType, line: int) -> TracebackType:
    """Make a traceback entry for a line of `frame`.

    It names an instruction of that line too, as Django's error page fails on one that does not.
    """
    # Not `next` of a generator. Dropping that raises, which takes long in a long chain.
    for offset, _, number in frame.f_code.co_lines():
        if number == line:
            return TracebackType(inner, frame, offset, line)
    return TracebackType(inner, frame, 0, line)


def aborted_panics(record: object, g: object) -> Generator[None, None, None]:
    yield  # This exception replaced an earlier one while deferred calls ran.


def is_carrier(entry: TracebackType) -> bool:
    """Report whether `entry` stands for no call, but holds aborted panics. See `carrying`."""
    return entry.tb_frame.f_code is aborted_panics.__code__


def keep_handling(exception: BaseException) -> None:
    """Begin an `except` block that `throw(exception)` has led to."""
    if sys.exception() is not exception:  # An interrupt came instead.
        raise
    hide_frame(exception)


def keep_in_context(exception: BaseException, older: BaseException) -> None:
    """Make sure that `older` is on the `__context__` chain of `exception`."""
    if not has_in_context(exception, older):
        link_contexts([exception, older])


def has_in_context(exception: BaseException, older: BaseException) -> bool:
    seen: set[int] = set()
    link: BaseException | None = exception
    while link is not None and link is not older and id(link) not in seen:
        seen.add(id(link))
        link = link.__context__
    return link is older


def link_contexts(exceptions: Iterable[BaseException]) -> None:
    """Make the `__context__` chain of the first exception hold all the others.

    Python has usually done so already. It drops links when an exception that is on the
    chain is raised again, and makes none in a coroutine that was resumed by `throw`.
    """
    chain: list[BaseException] = []
    seen: set[int] = set()
    for start in exceptions:
        missing = []
        link: BaseException | None = start
        while link is not None and id(link) not in seen:
            seen.add(id(link))
            missing.append(link)
            link = link.__context__
        if missing:
            at = _place_for_older(chain, link) if len(chain) > 1 else len(chain)
            chain[at:at] = missing
    for newer, older in pairwise([*chain, None]):
        assert newer is not None
        set_context(newer, older)


def _place_for_older(chain: list[BaseException], ancestor: BaseException | None) -> int:
    """Return where older exceptions join `chain`: above an `ancestor` that they share with it.

    Failing that, they go above the errors that a caller is handling, which must stay as they are.
    An interrupt does not count there, as its place tells a group which Ctrl-C came first.
    """
    for at, link in enumerate(chain):
        if at and link is ancestor:
            return at
    callers = set(outward(owner_of(sys._getframe()).f_back))
    for at, link in enumerate(chain):
        caught_in = link.__traceback__ and link.__traceback__.tb_frame
        if at and isinstance(link, Exception) and caught_in in callers:
            return at
    return len(chain)
