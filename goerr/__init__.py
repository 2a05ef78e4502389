"""Go's `defer`, `panic`, `recover` and `Goexit` for Python."""

from goerr import errors, runtime
from goerr._core.exceptions import Goexit, Panic, PanicNilError, UsageError
from goerr._core.panics import goexit, panic
from goerr._core.results import NamedResult
from goerr._core.unwinder import recover
from goerr._crash.handler import set_crash_handler
from goerr._functions.annotations import Result
from goerr._functions.blocks import scope
from goerr._functions.boundaries import boundary, catch, catch_async, must, raise_as
from goerr._functions.gofunc import gofunc
from goerr._functions.verbs import defer, defer_on_raise, enter, enter_async, named_result
from goerr._goroutines.channel import Chan
from goerr._goroutines.channel_errors import ChanBroken, ChanClosed
from goerr._goroutines.group import Group
from goerr._goroutines.main import run
from goerr._goroutines.spawn import go

__all__ = [
    "Chan",
    "ChanBroken",
    "ChanClosed",
    "Goexit",
    "Group",
    "NamedResult",
    "Panic",
    "PanicNilError",
    "Result",
    "UsageError",
    "boundary",
    "catch",
    "catch_async",
    "defer",
    "defer_on_raise",
    "enter",
    "enter_async",
    "errors",
    "go",
    "goexit",
    "gofunc",
    "must",
    "named_result",
    "panic",
    "raise_as",
    "recover",
    "run",
    "runtime",
    "scope",
    "set_crash_handler",
]
