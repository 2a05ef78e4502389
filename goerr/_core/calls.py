"""How a deferred call is stored, and how a traceback shows the `defer` that stored it."""

from collections.abc import Callable, Iterator
from types import FrameType, TracebackType
from typing import Any, TypeAlias

from goerr._core.raising import entry_at_line, is_carrier, set_traceback

# The kinds of call, by verb: `defer`, `defer_on_raise`, `enter`, `enter_async`.
ALWAYS, ON_RAISE, EXIT, ASYNC_EXIT = range(1, 5)
# `defer(fn, x)` in open-coded code. Its `args` is `x` itself, which is quicker than a tuple.
WITH_ONE_ARGUMENT = 0
NO_EXCEPTION = (None, None, None)

# Where the verb stands. A verb that runs knows the offset of its caller's instruction, and
# finding the line from that is slow. Open-coded code knows only the line, and gives minus it.
Site: TypeAlias = int

# Go's `_defer`: function, arguments, keywords, kind, site, and the call that was deferred before
# it. A tuple is much quicker to make than an object.
Call: TypeAlias = tuple[
    Callable[..., object], Any, dict[str, object] | None, int, Site, "Call | None"
]


class CallStack:
    """Pending calls. Pushing and popping are assignments, in which Ctrl-C cannot land."""

    __slots__ = ("calls",)

    calls: Call | None  # The newest.

    def pending(self) -> Iterator[Call]:
        """Yield the calls in the order that they will run."""
        call = self.calls
        while call is not None:
            yield call
            call = call[-1]


def show_site(exception: BaseException, frame: FrameType, site: Site) -> None:
    """Start the traceback of a failed call at its `defer`, in place of goerr's own frames."""
    entry = exception.__traceback__
    while entry is not None and _is_unwinders(entry):
        entry = entry.tb_next
    if site < 0:
        set_traceback(exception, entry_at_line(entry, frame, -site))
    else:
        (line,) = [line for start, end, line in frame.f_code.co_lines() if start <= site < end]
        set_traceback(exception, TracebackType(entry, frame, site, line or 0))


def _is_unwinders(entry: TracebackType) -> bool:
    return entry.tb_frame.f_globals.get("__package__") == __package__ and not is_carrier(entry)
