"""The same work, written for goerr, by hand, and for each peer that can do it.

Each class is a workload and each of its functions a contender, which is called with one
`Item`. `goerr` is left undecorated, so that the runner can put it on either path. Cleanups
take an argument and do nothing. These are the workloads in which nothing fails.
"""

import threading
from contextlib import AsyncExitStack, ExitStack

import deferral
import deferrer
import quattro
from returns.future import future_safe
from returns.result import safe

from goerr import (
    boundary,
    catch,
    catch_async,
    defer,
    defer_on_raise,
    enter,
    enter_async,
    gofunc,
    must,
    named_result,
    recover,
    scope,
)

LOCK = threading.Lock()


class Item:
    def __init__(self):
        self.wanted = True

    def release(self, reason):
        pass

    def close(self):
        pass

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        pass

    async def __aenter__(self):
        return self

    async def __aexit__(self, kind, error, traceback):
        pass


def takes(value, key=None):
    pass


async def awaits(value):
    pass


class OneDefer:
    title = "one defer"
    aim = 8.5

    def by_hand(item):
        try:
            return item
        finally:
            takes(item)

    def goerr(item):
        defer(takes, item)
        return item

    def ExitStack(item):
        with ExitStack() as stack:
            stack.callback(takes, item)
            return item

    @deferral.defer_scope
    def deferral(item):
        deferral.defer(takes, item)
        return item

    @deferrer.defer_scope
    def deferrer(item):
        deferrer.defer(takes)(item)
        return item


class Close:
    title = "`defer(item.close)`"

    def by_hand(item):
        try:
            return item
        finally:
            item.close()

    def goerr(item):
        defer(item.close)
        return item

    def ExitStack(item):
        with ExitStack() as stack:
            stack.callback(item.close)
            return item

    @deferral.defer_scope
    def deferral(item):
        deferral.defer(item.close)
        return item


class ThreeDefers:
    title = "three defers"
    aim = 5.5

    def by_hand(item):
        try:
            try:
                try:
                    return item
                finally:
                    takes(2, key=item)
            finally:
                if item.wanted:
                    takes(item)
        finally:
            item.release("done")

    def goerr(item):
        defer(item.release, "done")
        if item.wanted:
            defer(takes, item)
        defer(takes, 2, key=item)
        return item

    def ExitStack(item):
        with ExitStack() as stack:
            stack.callback(item.release, "done")
            if item.wanted:
                stack.callback(takes, item)
            stack.callback(takes, 2, key=item)
            return item

    @deferral.defer_scope
    def deferral(item):
        deferral.defer(item.release, "done")
        if item.wanted:
            deferral.defer(takes, item)
        deferral.defer(takes, 2, key=item)
        return item

    @deferrer.defer_scope
    def deferrer(item):
        deferrer.defer(item.release)("done")
        if item.wanted:
            deferrer.defer(takes)(item)
        deferrer.defer(takes)(2, key=item)
        return item


class Rollback:
    title = "an unused `defer_on_raise`"

    def by_hand(item):
        try:
            return item
        except BaseException:
            takes(item)
            raise

    def goerr(item):
        defer_on_raise(takes, item)
        return item

    def ExitStack(item):
        with ExitStack() as stack:
            stack.callback(takes, item)
            stack.pop_all()
            return item

    @deferral.defer_scope
    def deferral(item):
        deferral.defer_on_error(takes, item)
        return item


class Coroutine:
    title = "a coroutine with an awaited defer"
    aim = 4

    async def by_hand(item):
        try:
            return item
        finally:
            await awaits(item)

    async def goerr(item):
        defer(awaits, item)
        return item

    async def AsyncExitStack(item):
        async with AsyncExitStack() as stack:
            stack.push_async_callback(awaits, item)
            return item

    @staticmethod
    @quattro.Deferrer.enable
    async def quattro(stack, item):
        stack.push_async_callback(awaits, item)
        return item


class AwaitingCoroutine:
    title = "the same, with an await in its body"

    async def by_hand(item):
        try:
            return await awaits(item)
        finally:
            await awaits(item)

    async def goerr(item):
        defer(awaits, item)
        return await awaits(item)

    async def AsyncExitStack(item):
        async with AsyncExitStack() as stack:
            stack.push_async_callback(awaits, item)
            return await awaits(item)


class Generator:
    title = "a short generator"
    aim = 4

    def by_hand(item):
        try:
            yield 1
            yield 2
            yield 3
        finally:
            takes(item)

    def goerr(item):
        defer(takes, item)
        yield 1
        yield 2
        yield 3

    def ExitStack(item):
        with ExitStack() as stack:
            stack.callback(takes, item)
            yield 1
            yield 2
            yield 3


class Loop:
    title = "100 defers in a loop"
    aim = 2

    def by_hand(item, count=100):
        pending = []
        try:
            for number in range(count):
                pending.append((takes, number))
        finally:
            while pending:
                fn, number = pending.pop()
                fn(number)

    def goerr(item, count=100):
        for number in range(count):
            defer(takes, number)

    def ExitStack(item, count=100):
        with ExitStack() as stack:
            for number in range(count):
                stack.callback(takes, number)

    @deferral.defer_scope
    def deferral(item, count=100):
        for number in range(count):
            deferral.defer(takes, number)


class LongLoop(Loop):
    title, arguments = "10,000 defers in a loop", (10_000,)


class ShortLoop(Loop):
    title, arguments = "3 defers in a loop", (3,)


class Lock:
    title = "`enter(lock)`"
    aim = 3

    def by_hand(item):
        with LOCK:
            return item

    def goerr(item):
        enter(LOCK)
        return item

    def ExitStack(item):
        with ExitStack() as stack:
            stack.enter_context(LOCK)
            return item


class Manager:
    title = "`enter` of a Python class"

    def by_hand(item):
        with item:
            return item

    def goerr(item):
        enter(item)
        return item

    def ExitStack(item):
        with ExitStack() as stack:
            stack.enter_context(item)
            return item


class AsyncManager:
    title = "`enter_async`"

    async def by_hand(item):
        async with item:
            return item

    async def goerr(item):
        await enter_async(item)
        return item

    async def AsyncExitStack(item):
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(item)
            return item


class Handler:
    title = "`named_result` and an unused handler"
    aim = 4

    def by_hand(item):
        try:
            return item
        except Exception:
            return -1

    def goerr(item):
        result = named_result(0)

        @defer
        def handler():
            if recover() is not None:
                result.value = -1

        return item

    def ExitStack(item):
        result = 0
        with ExitStack() as stack:

            @stack.push
            def handler(kind, error, traceback):
                nonlocal result
                if error is not None:
                    result = -1
                    return True

            result = item
        return result


class Boundary:
    title, decorator = "`@boundary`", boundary
    aim = 4

    def by_hand(item):
        try:
            return item, None
        except Exception as error:
            return None, error

    def goerr(item):
        return item

    @safe
    def returns(item):
        return item


class Catch:
    title, decorator = "`catch`", None

    def by_hand(item):
        try:
            return takes(item), None
        except Exception as error:
            return None, error

    def goerr(item):
        return catch(takes, item)

    def returns(item):
        return _safely_takes(item)


_safely_takes = safe(takes)


class CatchAsync:
    title, decorator = "`catch_async`", None

    async def by_hand(item):
        try:
            return await awaits(item), None
        except Exception as error:
            return None, error

    async def goerr(item):
        return await catch_async(awaits, item)

    async def returns(item):
        return await _safely_awaits(item)


_safely_awaits = future_safe(awaits)


class Must:
    title, decorator = "`must` of a boundary's result", None

    def by_hand(item):
        value, err = Boundary.by_hand(item)
        if err is not None:
            raise err
        return value

    def goerr(item):
        return must(_boundary(item))

    def returns(item):
        return Boundary.returns(item).unwrap()


_boundary = boundary(Boundary.goerr)


class Block:
    title, decorator = "a `scope()` block", None
    aim = 1

    by_hand = OneDefer.by_hand
    ExitStack = OneDefer.ExitStack

    def goerr(item):
        with scope():
            defer(takes, item)
            return item


class AsyncBlock:
    title, decorator = "an `async with scope()` block", None
    aim = 1

    by_hand = Coroutine.by_hand
    AsyncExitStack = Coroutine.AsyncExitStack

    async def goerr(item):
        async with scope():
            defer(awaits, item)
            return item


class BlockInFunction(Block):
    title, decorator = "a block in a `@gofunc`", gofunc
    aim = 4


class AsyncBlockInFunction(AsyncBlock):
    title, decorator = "an async block in a `@gofunc`", gofunc
    aim = 1


class BlockInLoop:
    title = "a block in each of 100 turns"
    aim = 4

    def by_hand(item):
        for number in range(100):
            try:
                pass
            finally:
                takes(number)

    def goerr(item):
        for number in range(100):
            with scope():
                defer(takes, number)

    def ExitStack(item):
        for number in range(100):
            with ExitStack() as stack:
                stack.callback(takes, number)


WORKLOADS = (
    *(OneDefer, Close, ThreeDefers, Rollback, Coroutine, AwaitingCoroutine, Generator),
    *(ShortLoop, Loop, LongLoop, Lock, Manager, AsyncManager, Handler, Boundary),
    *(Catch, CatchAsync, Must),
    *(Block, BlockInFunction, BlockInLoop, AsyncBlock, AsyncBlockInFunction),
)
