"""The workloads in which something fails, written as those of `workloads` are.

Where the panic passes, the runner catches it, for every contender alike.
"""

from contextlib import AsyncExitStack, ExitStack

from returns.result import safe

from benchmarks.workloads import LOCK, awaits, takes
from goerr import boundary, catch, defer, defer_on_raise, enter, gofunc, raise_as, recover, scope


class Refused(ValueError):
    pass


def refuse(kind, error, traceback):
    raise Refused(str(error)) from error


class Recover:
    title = "raise and recover"
    aim = 1.2

    def by_hand(item):
        try:
            raise ValueError("boom")
        except ValueError:
            pass

    def goerr(item):
        @defer
        def handler():
            recover()

        raise ValueError("boom")

    def ExitStack(item):
        with ExitStack() as stack:

            @stack.push
            def handler(kind, error, traceback):
                return True

            raise ValueError("boom")


class PassesDefer:
    title = "a panic passes `defer`"
    aim = 1.2

    def by_hand(item):
        try:
            raise ValueError("boom")
        finally:
            takes(item)

    def goerr(item):
        defer(takes, item)
        raise ValueError("boom")

    def ExitStack(item):
        with ExitStack() as stack:
            stack.callback(takes, item)
            raise ValueError("boom")


class PassesRollback:
    title = "a panic passes `defer_on_raise`"
    aim = 1.2

    by_hand = PassesDefer.by_hand
    ExitStack = PassesDefer.ExitStack

    def goerr(item):
        defer_on_raise(takes, item)
        raise ValueError("boom")


class PassesEnter:
    title = "a panic passes `enter(lock)`"
    aim = 1.2

    def by_hand(item):
        with LOCK:
            raise ValueError("boom")

    def goerr(item):
        enter(LOCK)
        raise ValueError("boom")

    def ExitStack(item):
        with ExitStack() as stack:
            stack.enter_context(LOCK)
            raise ValueError("boom")


class AsyncRecover:
    title = "raise and recover, in a coroutine"
    aim = 1.2

    async def by_hand(item):
        try:
            raise ValueError("boom")
        except ValueError:
            pass

    async def goerr(item):
        @defer
        def handler():
            recover()

        raise ValueError("boom")

    async def AsyncExitStack(item):
        async with AsyncExitStack() as stack:

            @stack.push
            def handler(kind, error, traceback):
                return True

            raise ValueError("boom")


class AsyncPassesDefer:
    title = "a panic passes `defer`, in a coroutine"
    aim = 1.2

    async def by_hand(item):
        try:
            raise ValueError("boom")
        finally:
            takes(item)

    async def goerr(item):
        defer(takes, item)
        raise ValueError("boom")

    async def AsyncExitStack(item):
        async with AsyncExitStack() as stack:
            stack.callback(takes, item)
            raise ValueError("boom")


class AsyncPassesRollback(AsyncPassesDefer):
    title = "a panic passes `defer_on_raise`, in a coroutine"
    aim = 1.2

    async def goerr(item):
        defer_on_raise(takes, item)
        raise ValueError("boom")


class AsyncPassesEnter:
    title = "a panic passes `enter(lock)`, in a coroutine"
    aim = 1.2

    async def by_hand(item):
        with LOCK:
            raise ValueError("boom")

    async def goerr(item):
        enter(LOCK)
        raise ValueError("boom")

    async def AsyncExitStack(item):
        async with AsyncExitStack() as stack:
            stack.enter_context(LOCK)
            raise ValueError("boom")


class PassesAwait:
    title = "a panic passes an awaited defer"
    aim = 1.2

    async def by_hand(item):
        try:
            raise ValueError("boom")
        finally:
            await awaits(item)

    async def goerr(item):
        defer(awaits, item)
        raise ValueError("boom")

    async def AsyncExitStack(item):
        async with AsyncExitStack() as stack:
            stack.push_async_callback(awaits, item)
            raise ValueError("boom")


class PassesBlock:
    title, decorator = "a panic passes a block", None
    aim = 0.8

    by_hand = PassesDefer.by_hand
    ExitStack = PassesDefer.ExitStack

    def goerr(item):
        with scope():
            defer(takes, item)
            raise ValueError("boom")


class PassesBlockInFunction(PassesBlock):
    title, decorator = "a panic passes a block in a `@gofunc`", gofunc
    aim = 0.8


class FailingBoundary:
    title, decorator = "`@boundary` converts a panic", boundary

    def by_hand(item):
        try:
            raise ValueError("boom")
        except Exception as error:
            return None, error

    def goerr(item):
        raise ValueError("boom")

    @safe
    def returns(item):
        raise ValueError("boom")


class FailingCatch:
    title, decorator = "`catch` converts a panic", None

    by_hand = FailingBoundary.by_hand
    returns = FailingBoundary.returns

    def goerr(item):
        return catch(FailingBoundary.goerr, item)


class RaiseAs:
    title, decorator = "`@raise_as` converts a panic", raise_as(Refused)

    def by_hand(item):
        try:
            raise KeyError("boom")
        except Exception as error:
            raise Refused(str(error)) from error

    def goerr(item):
        raise KeyError("boom")

    def ExitStack(item):
        with ExitStack() as stack:
            stack.push(refuse)
            raise KeyError("boom")


PANICS = (
    *(Recover, PassesDefer, PassesRollback, PassesEnter),
    *(AsyncRecover, AsyncPassesDefer, AsyncPassesRollback, AsyncPassesEnter, PassesAwait),
    *(PassesBlock, PassesBlockInFunction, FailingBoundary, FailingCatch, RaiseAs),
)
