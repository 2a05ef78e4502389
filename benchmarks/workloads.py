"""The same work, written for goerr, by hand, and for each peer that can do it.

Each class is a workload and each of its functions a contender. `goerr` is left
undecorated, so that the runner can put it on either path. Cleanups do nothing.
"""

import threading
from contextlib import AsyncExitStack, ExitStack

import deferral
import deferrer
import quattro
from returns.result import safe

from goerr import boundary, defer, enter, named_result, recover, scope

LOCK = threading.Lock()
CONDITION = True


def noop():
    pass


def takes(value, key=None):
    pass


async def async_noop():
    pass


class OneDefer:
    title, target = "one defer", 6

    def by_hand():
        try:
            return 1
        finally:
            noop()

    def goerr():
        defer(noop)
        return 1

    def ExitStack():
        with ExitStack() as stack:
            stack.callback(noop)
            return 1

    @deferral.defer_scope
    def deferral():
        deferral.defer(noop)
        return 1

    @deferrer.defer_scope
    def deferrer():
        deferrer.defer(noop)()
        return 1


class ThreeDefers:
    title, target = "three defers", 5

    def by_hand():
        try:
            try:
                try:
                    return 1
                finally:
                    takes(2, key=3)
            finally:
                if CONDITION:
                    takes(1)
        finally:
            noop()

    def goerr():
        defer(noop)
        if CONDITION:
            defer(takes, 1)
        defer(takes, 2, key=3)
        return 1

    def ExitStack():
        with ExitStack() as stack:
            stack.callback(noop)
            if CONDITION:
                stack.callback(takes, 1)
            stack.callback(takes, 2, key=3)
            return 1

    @deferral.defer_scope
    def deferral():
        deferral.defer(noop)
        if CONDITION:
            deferral.defer(takes, 1)
        deferral.defer(takes, 2, key=3)
        return 1

    @deferrer.defer_scope
    def deferrer():
        deferrer.defer(noop)()
        if CONDITION:
            deferrer.defer(takes)(1)
        deferrer.defer(takes)(2, key=3)
        return 1


class Coroutine:
    title, target = "a coroutine with an awaited defer", 4

    async def by_hand():
        try:
            return 1
        finally:
            await async_noop()

    async def goerr():
        defer(async_noop)
        return 1

    async def AsyncExitStack():
        async with AsyncExitStack() as stack:
            stack.push_async_callback(async_noop)
            return 1

    @staticmethod
    @quattro.Deferrer.enable
    async def quattro(stack):
        stack.push_async_callback(async_noop)
        return 1


class AwaitingCoroutine:
    title, target = "the same, with an await in its body", None

    async def by_hand():
        try:
            return await async_noop()
        finally:
            await async_noop()

    async def goerr():
        defer(async_noop)
        return await async_noop()

    async def AsyncExitStack():
        async with AsyncExitStack() as stack:
            stack.push_async_callback(async_noop)
            return await async_noop()


class Loop:
    title, target = "100 defers in a loop", 2.5

    def by_hand():
        pending = []
        try:
            for _ in range(100):
                pending.append(noop)
        finally:
            while pending:
                pending.pop()()

    def goerr():
        for _ in range(100):
            defer(noop)

    def ExitStack():
        with ExitStack() as stack:
            for _ in range(100):
                stack.callback(noop)

    @deferral.defer_scope
    def deferral():
        for _ in range(100):
            deferral.defer(noop)

    @deferrer.defer_scope
    def deferrer():
        for _ in range(100):
            deferrer.defer(noop)()


class LongLoop:
    title, target = "10,000 defers with an argument", None

    def by_hand():
        pending = []
        try:
            for number in range(10_000):
                pending.append((takes, number))
        finally:
            while pending:
                fn, number = pending.pop()
                fn(number)

    def goerr():
        for number in range(10_000):
            defer(takes, number)

    def ExitStack():
        with ExitStack() as stack:
            for number in range(10_000):
                stack.callback(takes, number)

    @deferral.defer_scope
    def deferral():
        for number in range(10_000):
            deferral.defer(takes, number)


class Generator:
    title, target = "a short generator", 2

    def by_hand():
        try:
            yield 1
            yield 2
            yield 3
        finally:
            noop()

    def goerr():
        defer(noop)
        yield 1
        yield 2
        yield 3

    def ExitStack():
        with ExitStack() as stack:
            stack.callback(noop)
            yield 1
            yield 2
            yield 3


class Lock:
    title, target = "`enter(lock)`", 2

    def by_hand():
        with LOCK:
            return 1

    def goerr():
        enter(LOCK)
        return 1

    def ExitStack():
        with ExitStack() as stack:
            stack.enter_context(LOCK)
            return 1


class Boundary:
    title, target = "`@boundary`, no panic", 2
    decorator = boundary

    def by_hand():
        try:
            return 1, None
        except Exception as error:
            return None, error

    def goerr():
        return 1

    @safe
    def returns():
        return 1


class FailingBoundary:
    title, target = "`@boundary` with a panic", None
    decorator = boundary

    def by_hand():
        try:
            raise ValueError("boom")
        except Exception as error:
            return None, error

    def goerr():
        raise ValueError("boom")

    @safe
    def returns():
        raise ValueError("boom")


class Handler:
    title, target = "`named_result` and a handler, no panic", 2

    def by_hand():
        try:
            return 1
        except Exception:
            return -1

    def goerr():
        result = named_result(0)

        @defer
        def handler():
            if recover() is not None:
                result.value = -1

        return 1

    def ExitStack():
        result = 0
        with ExitStack() as stack:

            @stack.push
            def handler(kind, error, traceback):
                nonlocal result
                if error is not None:
                    result = -1
                    return True

            result = 1
        return result


class Recover:
    title, target = "raise and recover", 1

    def by_hand():
        try:
            raise ValueError("boom")
        except ValueError:
            pass

    def goerr():
        @defer
        def handler():
            recover()

        raise ValueError("boom")

    def ExitStack():
        with ExitStack() as stack:

            @stack.push
            def handler(kind, error, traceback):
                return True

            raise ValueError("boom")


class Block:
    title, target = "a `scope()` block", 1
    decorator = None

    by_hand = OneDefer.by_hand
    ExitStack = OneDefer.ExitStack

    def goerr():
        with scope():
            defer(noop)
            return 1


class AsyncBlock:
    title, target = "an `async with scope()` block", None
    decorator = None

    by_hand = Coroutine.by_hand
    AsyncExitStack = Coroutine.AsyncExitStack

    async def goerr():
        async with scope():
            defer(async_noop)
            return 1


WORKLOADS = (
    *(OneDefer, ThreeDefers, Coroutine, AwaitingCoroutine, Loop, LongLoop, Generator),
    *(Lock, Boundary, FailingBoundary, Handler, Recover, Block, AsyncBlock),
)
