"""`panic` and `goexit`, which only raise. What happens next is in `unwinder`."""

import os
from typing import NoReturn

from goerr._core.carrying import start_afresh
from goerr._core.exceptions import Error, Goexit, Panic, PanicNilError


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


def goexit() -> NoReturn:
    """End the current goroutine, running all its deferred calls."""
    __tracebackhide__ = True
    raise Goexit
