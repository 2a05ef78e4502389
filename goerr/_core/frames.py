"""Tell goerr's frames from the user's."""

import sys
from collections.abc import Iterator
from types import FrameType

CO_NESTED = 0x10
CO_GENERATOR = 0x20
CO_COROUTINE = 0x80
CO_ITERABLE_COROUTINE = 0x100
CO_ASYNC_GENERATOR = 0x200
CO_ASYNC = CO_COROUTINE | CO_ASYNC_GENERATOR
CO_SUSPENDABLE = CO_GENERATOR | CO_ASYNC

# Chained wrappers run in the user's globals, and cloudpickle copies their code under
# another file name, so only their name marks them.
WRAPPER = "gofunc_wrapper"
WRAPPED = "fn"  # The variable in which a wrapper has the user's function.


def is_internal(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.startswith("goerr.") or frame.f_code.co_name == WRAPPER


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    """Yield `frame` and its callers."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def owner_of(frame: FrameType) -> FrameType:
    """Return the nearest frame that stands for a function of the user's."""
    owners = (f for f in outward(frame) if f.f_code.co_name == WRAPPER or not is_internal(f))
    return next(owners, frame)


def caller_name() -> str:
    """Name the function that goerr is working for, for an error message."""
    frame = owner_of(sys._getframe(1))
    if frame.f_code.co_name == WRAPPER:
        return name_of(frame.f_locals[WRAPPED])
    return frame.f_code.co_qualname


def name_of(fn: object) -> str:
    return getattr(fn, "__qualname__", None) or repr(fn)
