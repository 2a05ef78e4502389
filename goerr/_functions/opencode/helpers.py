"""The few functions that only generated code calls."""

import sys
from contextlib import nullcontext

from goerr._core.callables import reject_uncallable
from goerr._core.calls import CallStack, Site, show_site
from goerr._core.raising import hide_frame, is_carrier, set_traceback
from goerr._core.results import NamedResult, bare_return_drops_value, reject_bare_return
from goerr._functions.blocks import scope

NO_BLOCK = nullcontext()  # What an open-coded block enters in place of a `scope()`.

# With fewer frames than this left at a `RecursionError`, a function makes its calls itself.
# They then have all the room that a `finally` block would, of which the unwinder takes some.
_ROOM = 50


def has_room(frames: int = _ROOM) -> bool:
    try:
        return frames == 0 or has_room(frames - 1)
    except RecursionError:
        return False


def require_room() -> None:
    """Raise `RecursionError` if the caller is too deep for the unwinder to call a function.

    A recursive function does this after each `defer`. Otherwise its deepest frame could go
    on to take a resource, and then have no room to make the call that releases it.
    """
    _stand_in_for_a_call()


def _stand_in_for_a_call() -> None:
    """Take the frame that a deferred call would. `require_room` has taken the unwinder's."""
    callable(None)  # In 3.11 a built-in call takes a level too.


def blame(site: Site) -> None:
    """Show the `defer` of the inline call that has just failed, in place of the `def` line."""
    if (exception := sys.exception()) is not None:
        hide_frame(exception)
        show_site(exception, sys._getframe(1), site)


def hide_def_line() -> None:
    """Drop the caller's newest traceback entry, if the next one shows it at a better line."""
    exception = sys.exception()
    if exception is None or (head := exception.__traceback__) is None:
        return
    entry = head.tb_next
    if entry is not None and is_carrier(entry):
        entry = entry.tb_next
    if entry is not None and entry.tb_frame is head.tb_frame:
        set_traceback(exception, head.tb_next)


def reject_newest(stack: CallStack, verb: str) -> None:
    """Take back a call whose function turns out not to be one."""
    assert stack.calls is not None
    fn, stack.calls = stack.calls[0], stack.calls[-1]
    reject_uncallable(verb, fn)


def bare_return(named: NamedResult[object] | None) -> None:
    if named is not None and bare_return_drops_value(named):
        reject_bare_return()


def returning(block: scope | None, result: object) -> object:
    """Tell a block that the `return` inside it returns `result`, which may be an error."""
    if block is not None and block._open is not None:
        block._open.result = result
    return result
