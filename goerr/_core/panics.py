"""`panic`, `recover` and `goexit`."""

import os
from sys import _getframe, exception
from types import FrameType
from typing import Any, NoReturn

from goerr._core.calls import run_inline, run_inline_async
from goerr._core.exceptions import Error, Goexit, Panic, PanicNilError, is_goexit
from goerr._core.frames import CO_COROUTINE, WRAPPER, owner_of
from goerr._core.g import current_g
from goerr._core.records import start_afresh
from goerr._core.unwinder import panic_at, unwinding

# The local in which open-coded code keeps the exception if it cannot reach the unwinder.
LAST_RESORT = "_goerr_failure"

_INLINE = run_inline.__code__, run_inline_async.__code__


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
        if type(value) is Error:
            start_afresh(value)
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
    try:
        argp: Any = _getframe(2)
    except ValueError:  # Nothing called our caller.
        return None
    g = unwinding.get(argp)
    if g is None:
        argp = _argp(_getframe(1))
        g = unwinding.get(argp)
        if g is None:
            return _shown_as_last_resort(argp)
    record = g._panic[argp]
    # An eager task starts inside the frames of its creator, but is another goroutine.
    if record is None or (
        g.is_task and _getframe(1).f_code.co_flags & CO_COROUTINE and g is not current_g()
    ):
        return None
    error: Any = record.exception
    if not isinstance(error, Exception):
        record = record.pending_panic()
        if record is None:
            return None if is_goexit(error) else error
        error = record.exception
    if record.recovered:
        return None
    record.recovered = True
    return error.value if issubclass(type(error), Panic) else error


def _argp(caller: FrameType) -> FrameType | None:
    """Return the frame that called the deferred function, past goerr's own wrappers."""
    if panic_at(caller) is not None:
        return None  # `defer(recover)`: no function stands between it and the panic.
    if caller in unwinding or caller.f_code in _INLINE:
        caller = owner_of(caller)  # With no panic, it is a call by the one who deferred it.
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
