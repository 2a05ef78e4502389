"""What the generated Python programs import."""

import inspect
import os
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial as partial
from types import coroutine

from goerr import go, run
from goerr.runtime import ErrorKind, defer_mode, error_kind

# Where the running program's events go. `go` hands it on to the goroutine.
output = ContextVar("output", default=print)


@dataclass
class Box:
    value: object


def emit(number, value):
    output.get()(f"{number}={value}")


def returned(number, result):
    """Where Go returns the zero value after a recovered panic, Python returns `None`."""
    emit(number, 0 if result is None else result)


def recovered(number, value):
    """Trace a value from `recover()` as Go prints it, and report whether there was one."""
    kind = error_kind(value)
    if kind in (None, ErrorKind.PANIC_NIL) or str(value).startswith("runtime error"):
        emit(number, "<nil>" if value is None else value)
    else:
        emit(number, f"runtime error: {kind.value}")
    return value is not None


def checked(fn):
    """Spoil the trace unless `fn` is on the path that was asked for."""
    mode = defer_mode(fn)
    if mode.open_coded != (os.environ["GOERR_OPEN_CODE"] == "1"):
        emit(fn.__qualname__, mode)
    return fn


@coroutine
def pause():
    yield


def drain(generator):
    while True:
        try:
            next(generator)
        except StopIteration as finished:
            return finished.value


def run_alone(main):
    """Be the whole process: start `main` as a goroutine, and wait for it."""

    async def wait():
        await go(main)

    run(wait if inspect.iscoroutinefunction(main) else lambda: go(main).result())
