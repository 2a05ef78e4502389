"""What a random function can call. All that it does goes into `log`."""

import sys

from goerr import boundary, defer, errors, panic, recover, scope
from goerr.runtime import getg
from tests.support import contexts

log = []
SENTINEL = errors.new("sentinel")


def describe(value):
    """Show an exception with its `__context__` chain, and a pair with its truth."""
    if isinstance(value, BaseException):
        return [repr(link) for link in contexts(value)]
    if isinstance(value, tuple):
        return bool(value), [describe(item) for item in value]
    return repr(value)


def note(*args, **kwargs):
    log.append(([describe(arg) for arg in args], kwargs, repr(sys.exception())))


def fail(kind, number):
    raise kind(number)


def tired():
    """End a loop that an inner one keeps restarting."""
    return len(log) > 300 or log.append("turn")


def handler():
    note("recovered", recover())


def typed_handler(kind):
    note("recovered a kind", recover(kind))


def again():
    if (value := recover()) is not None:
        panic(value)


def wrap_and_panic():
    if (value := recover()) is not None:
        panic(errors.wrap(errors.from_panic(value), "wrapped"))


def look():
    """In a panic, both paths show the same chains."""
    g = getg()
    if g.panics:
        log.append([(describe(each.arg), *each[1:]) for each in g.panics])
        log.append([len(call.args) for call in g.defers])


def panics_twice(number):
    with scope():
        defer(fail, KeyError, number)
        raise SystemExit(number) if number % 2 else OSError(number)


@boundary
def failing_boundary(number):
    raise OSError(number)


@boundary
def returns_error(number):
    return number, OSError(number)


class Pause:
    def __await__(self):
        yield self


async def slow_note(number):
    await Pause()
    note(number)


async def slow_handler():
    await Pause()
    note("recovered", recover())


async def slow_fail(number):
    await Pause()
    raise KeyError(number)


class two_items:
    def __init__(self):
        self.left = 2

    def __aiter__(self):
        return self

    async def __anext__(self):
        self.left -= 1
        if self.left < 0:
            raise StopAsyncIteration


class Closable:
    """Learns of a failure in the way that a channel does."""

    def __init__(self, number):
        self.number = number

    def close(self):
        note("closed", self.number)

    close.__goerr_after_failure__ = lambda self, failure: note("broken", self.number, failure)


class Manager:
    def __init__(self, number, action=None):
        self.number, self.action = number, action

    def __enter__(self):
        return self.number

    def __exit__(self, kind, error, traceback):
        note("exit", self.number, error)
        if self.action == "raise":
            raise OSError(self.number)
        return self.action == "suppress" and kind is not GeneratorExit

    async def __aenter__(self):
        return self.number

    async def __aexit__(self, *details):
        await Pause()
        return self.__exit__(*details)
