"""Calls to interrupt. Each registers three cleanups, and logs what it registered and ran.

The logging uses no call, so that a signal cannot land between a step and its record.
"""

from contextlib import ExitStack, nullcontext, suppress

from goerr import boundary, defer, enter, enter_async, gofunc, named_result, recover, scope
from tests.support import finish


class Log:
    def __init__(self):
        self.registered, self.ran = [], []

    def verdict(self):
        """Return how many cleanups were missed, and how many ran twice."""
        return len(set(self.registered) - set(self.ran)), len(self.ran) - len(set(self.ran))


def scenarios():
    """Return the calls by name, decorated for the current path."""

    def body(log, ending):
        defer(log.ran.append, 1)
        log.registered += [1]
        for number in (2, 3):
            defer(log.ran.append, number)
            log.registered += [number]
        return ending()

    def recovers(log, ending):
        named_result(0)
        defer(log.ran.append, 1)
        log.registered += [1]
        defer(lambda: recover())
        enter(suppress(OSError))
        defer(log.ran.append, 2)
        log.registered += [2]
        defer(ending)
        defer(log.ran.append, 3)
        log.registered += [3]
        return ending()

    def generator(log, ending):
        for number in (1, 2, 3):
            defer(log.ran.append, number)
            log.registered += [number]
            yield
        ending()

    async def coroutine(log, ending):
        await enter_async(nullcontext())
        for number in (1, 2, 3):
            defer(log.ran.append, number)
            log.registered += [number]
            defer(nothing)
        return ending()

    def block(log, ending):
        with scope():
            for number in (1, 2, 3):
                defer(log.ran.append, number)
                log.registered += [number]
            return ending()

    async def async_block(log, ending):
        async with scope():
            for number in (1, 2, 3):
                defer(log.ran.append, number)
                log.registered += [number]
            return ending()

    def blocks(log, ending):
        defer(log.ran.append, 1)
        log.registered += [1]
        with scope():
            defer(log.ran.append, 2)
            log.registered += [2]
            while True:
                with scope():
                    defer(log.ran.append, 3)
                    log.registered += [3]
                    return ending()

    generator, coroutine = gofunc(generator), gofunc(coroutine)
    return {
        "function": gofunc(body),
        "boundary": boundary(body),
        "recovers": gofunc(recovers),
        "generator": lambda *args: list(generator(*args)),
        "coroutine": lambda *args: finish(coroutine(*args)),
        "block": block,
        "blocks in a function": gofunc(blocks),
        "async block": lambda *args: finish(async_block(*args)),
    }


def exit_stack(log, ending):
    with ExitStack() as stack:
        for number in (1, 2, 3):
            stack.callback(log.ran.append, number)
            log.registered += [number]
        return ending()


async def nothing():
    pass


def returns():
    return 1


def panics():
    raise KeyError
