"""`panic`, `recover` and `goexit`."""

import os
from sys import _getframe, exception
from types import FrameType
from typing import Any, NoReturn

from goerr._core.calls import run_inline
from goerr._core.exceptions import Error, Goexit, Panic, PanicNilError, panic_value
from goerr._core.frames import WRAPPER, owner_of
from goerr._core.g import current_g
from goerr._core.raising import set_cause, set_context, set_traceback
from goerr._core.unwinder import Unwinder, unwinding

# The local in which open-coded code keeps the exception if it cannot reach the unwinder.
LAST_RESORT = "_goerr_failure"


def panic(value: object) -> NoReturn:
    """Start a panic: deferred calls run, and one of them may `recover()` the value.

    An exception, or its class, is raised as `raise` would. Any other value is raised as
    `Panic(value)`.
    """
    __tracebackhide__ = True
    try:
        raise _to_raise(value)
    finally:
        del value  # The traceback holds this frame.


def _to_raise(value: object) -> BaseException | type[BaseException]:
    if isinstance(value, BaseException):
        if type(value) is Error:  # A sentinel would gather the history of every use.
            set_traceback(value, None)
            set_context(value, None)
            set_cause(value, None)
            value.__suppress_context__ = False
            vars(value).pop("__notes__", None)
        return value
    if isinstance(value, type) and issubclass(value, BaseException):
        return value
    if value is None and _godebug().get("panicnil") != "1":
        return PanicNilError
    return Panic(value)


def _godebug() -> dict[str, str]:
    settings = os.environ.get("GODEBUG", "").split(",")
    return dict(setting.partition("=")[::2] for setting in settings)


def recover() -> object:
    """Stop the panic and return its value, if called directly by a deferred function.

    Anywhere else, with no panic, or during `goexit()`, return `None`. An interrupt, such
    as Ctrl-C or a cancellation, is returned but not stopped.
    """
    if not unwinding and exception() is None:
        return None
    caller = _getframe(1)
    chain = current_g()._panic
    argp: Any = caller.f_back
    record = chain.get(argp)
    if record is None:
        if chain.get(caller) is not None:  # `defer(recover)`: no function is in between.
            return None
        argp = _argp(caller)
        record = chain.get(argp)
        if record is None:
            return _shown_as_last_resort(argp)
    if not isinstance(record.exception, Exception):
        pending = record.pending_panic()
        if pending is None:
            return None if isinstance(record.exception, Goexit) else record.exception
        record = pending
    if record.recovered:
        return None
    record.recovered = True
    return panic_value(record.exception)


def _argp(caller: FrameType) -> FrameType | None:
    """Return the frame that called the deferred function, past goerr's own wrappers."""
    if caller.f_code in (run_inline.__code__, Unwinder._run_calls.__code__):
        # `defer(recover)` on a normal return is a call by the function that deferred it.
        caller = owner_of(caller)
    argp = caller.f_back
    while argp is not None and argp.f_code.co_name == WRAPPER:
        argp = argp.f_back
    return argp


def _shown_as_last_resort(argp: FrameType | None) -> object:
    """With no unwinder nothing can be stopped, but a handler must still not commit."""
    if argp is None or LAST_RESORT not in argp.f_code.co_varnames:
        return None
    return argp.f_locals.get(LAST_RESORT)


def goexit() -> NoReturn:
    """End the current goroutine, running all its deferred calls."""
    __tracebackhide__ = True
    raise Goexit
