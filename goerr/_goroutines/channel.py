"""`Chan`: Go's channel, between any threads and asyncio tasks."""

from __future__ import annotations

from types import TracebackType
from typing import Generic, NoReturn, Self, TypeVar

from goerr._core.cancellation import is_asyncio_cancellation
from goerr._core.cpython import guarded_in_loops
from goerr._core.exceptions import Panic, UsageError, is_goexit, safe_text
from goerr._core.frames import caller_name
from goerr._core.g import current_g
from goerr._goroutines.channel_errors import ChanBroken, ChanClosed
from goerr._goroutines.channel_state import END, NOTHING, ChannelState
from goerr._goroutines.waiters import ChannelThreadWaiter, TaskWaiter

T = TypeVar("T")


class Chan(Generic[T]):
    """Passes items between goroutines, first in, first out, and holds up to `size` of them.

    At size 0 a send waits for its receiver. A call that waits for longer than its `timeout`
    raises `TimeoutError`, and one in a cancelled `Group` raises `asyncio.CancelledError`. A
    send that raises has sent nothing, and a receive that raises has taken nothing.
    """

    __module__ = "goerr"
    __slots__ = ("__weakref__", "_state")

    def __init__(self, size: int = 0) -> None:
        if not isinstance(size, int) or size < 0:
            raise UsageError(
                f"Chan() in {caller_name()} got size={size!r}. Pass how many items it may hold, "
                "as in `Chan(100)`, or nothing to make each send wait for its receiver."
            )
        self._state: ChannelState[T] = ChannelState(size)

    @guarded_in_loops
    def send(self, item: T, /, timeout: float | None = None) -> None:
        """Wait for room or for a receiver, and send `item`. Panics if the channel is closed."""
        state = self._state
        if state.put(item):
            return
        waiter = ChannelThreadWaiter("chan send", timeout)
        try:
            while not waiter.sent and state.offer(item, waiter):
                waiter.wait()
        except BaseException:
            state.withdraw(waiter)
            raise
        finally:
            waiter.close()
        if not waiter.sent:
            self._panic("send on closed channel")

    async def send_async(self, item: T, /, timeout: float | None = None) -> None:
        """As `send`, for a task."""
        state = self._state
        if state.put(item):
            return
        waiter = TaskWaiter("chan send", timeout)
        try:
            while not waiter.sent and state.offer(item, waiter):
                await waiter.wait()
        except BaseException as interrupt:
            state.withdraw(waiter)
            if waiter.sent and is_asyncio_cancellation(interrupt):
                return waiter.postpone(interrupt)  # A receiver has the item, so this succeeded.
            raise
        finally:
            waiter.close()
        if not waiter.sent:
            self._panic("send on closed channel")

    def recv(self, timeout: float | None = None) -> T:
        """Wait for an item and return it. After the last, raise `ChanClosed` or `ChanBroken`."""
        item = self._state.take()
        return self._wait_for_item(timeout, ChanClosed) if item is NOTHING else item

    async def recv_async(self, timeout: float | None = None) -> T:
        """As `recv`, for a task."""
        item = self._state.take()
        return await self._await_item(timeout, ChanClosed) if item is NOTHING else item

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        item = self._state.take()
        return self._wait_for_item(None, StopIteration) if item is NOTHING else item

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        item = self._state.take()
        return await self._await_item(None, StopAsyncIteration) if item is NOTHING else item

    def close(self) -> None:
        """Tell the receivers that no more items will come. Panics if it is closed already.

        As `defer(ch.close)` in a scope that has failed, it breaks the channel instead.
        """
        self._close_once(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """Close the channel, or break it if the block has failed. A closed one is left alone."""
        self._close(exc)

    def __len__(self) -> int:
        """Return how many items wait in the channel."""
        return len(self._state)

    def __bool__(self) -> bool:
        """Always true, so that `if ch:` does not ask whether it is empty."""
        return True

    def __repr__(self) -> str:
        state = self._state
        status = "open" if not state.closed else "closed" if state.broken_by is None else "broken"
        return f"<Chan {status}, {len(state)} of {state.size} items>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A Chan works inside one process, and cannot be pickled or copied. Between "
            "processes, use `multiprocessing.Queue`."
        )

    @guarded_in_loops
    def _wait_for_item(self, timeout: float | None, end: type[Exception]) -> T:
        state, waiter = self._state, ChannelThreadWaiter("chan receive", timeout)
        try:
            while (item := state.take_or_queue(waiter)) is NOTHING:
                waiter.wait()
        except BaseException:
            state.withdraw(waiter)
            raise
        finally:
            waiter.close()
        return self._raise_end(end) if item is END else item

    async def _await_item(self, timeout: float | None, end: type[Exception]) -> T:
        state, waiter = self._state, TaskWaiter("chan receive", timeout)
        try:
            while (item := state.take_or_queue(waiter)) is NOTHING:
                await waiter.wait()
        except BaseException:
            state.withdraw(waiter)
            raise
        finally:
            waiter.close()
        return self._raise_end(end) if item is END else item

    def _close(self, failure: BaseException | None) -> bool:
        if failure is None or is_goexit(failure):
            return self._state.close(None)
        current_g().met_broken_channel = True
        return self._state.close(failure)

    def _close_once(self, failure: BaseException | None) -> None:
        if not self._close(failure):
            self._panic("close of closed channel")

    def _raise_end(self, end: type[Exception]) -> NoReturn:
        raise self._broken() or end("receive from closed channel")

    def _panic(self, message: str) -> NoReturn:
        """On a broken channel it wraps a `ChanBroken`, so a group raises the cause instead."""
        if (broken := self._broken()) is not None:
            raise Panic(message) from broken
        raise Panic(message)

    def _broken(self) -> ChanBroken | None:
        """Return the error to raise now, if the channel is broken."""
        if (cause := self._state.broken_by) is None:
            return None
        current_g().met_broken_channel = True
        if type(cause) is ChanBroken:  # Each stage of a pipeline names the first failure.
            broken = ChanBroken(*cause.args)
        else:
            description = f"{type(cause).__qualname__}: {safe_text(cause)}".removesuffix(": ")
            broken = ChanBroken(f"channel broken by {description}")
        broken.__cause__ = cause
        return broken


# The unwinder calls this in place of a deferred `ch.close` when the scope has failed.
vars(Chan.close)["__goerr_after_failure__"] = Chan._close_once
