"""How a thread or a task waits for a channel or a map, and why it gives up.

A waiter serves one call, in this loop:

    try:
        while the call cannot go ahead:
            if waiter.prepare():
                put the waiter where the other side will wake it
            waiter.wait()  # If `prepare` said no, this raises the reason.
    finally:
        waiter.close()

A wake-up only tells the waiter to look again, so one too many does no harm. It takes no lock,
so a signal handler can make it.
"""

from __future__ import annotations

import queue  # Looked up on use, as gevent may patch it later.
import threading
from collections.abc import Awaitable
from sys import modules
from time import monotonic
from typing import TYPE_CHECKING, NoReturn

from goerr._core.cpython import resume_at_once, running_loop
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name
from goerr._core.g import G, current_g, g_of
from goerr._core.libraries import trio_task
from goerr._goroutines.cancel_scope import Scopes, finish_cancelling, scopes_around
from goerr._goroutines.goroutine import SIGNAL_CHECK_SECONDS, cancellation

if TYPE_CHECKING:
    from asyncio import Future, Task


class Waiter:
    """What threads and tasks have in common."""

    __slots__ = ("_deadline", "_prepared", "_reason", "_scopes", "g", "sent")

    def __init__(
        self, g: G, reason: str | None, timeout: float | None, scopes: Scopes | None
    ) -> None:
        """`reason` is what a stack dump shows for `g` while it waits.

        The wait ends when one of `scopes` is cancelled, which by default are those around `g`.
        """
        self.sent = False  # For a sender: its item has gone into the channel.
        self.g = g
        self._reason = reason
        self._deadline = None if timeout is None else monotonic() + timeout
        self._scopes = scopes_around(g) if scopes is None else scopes
        self._prepared = False

    def wake(self, _: object = None) -> bool:
        """End the wait. Return False if the waiter will never come back for an item."""
        raise NotImplementedError

    def is_abandoned(self) -> bool:
        """Report whether the waiter's event loop has closed under it."""
        return False

    def is_cancelled(self) -> bool:
        for scope in self._scopes:  # noqa: SIM110 (`any` takes several times as long.)
            if scope.cancelled:
                return True
        return False

    def prepare(self) -> bool:
        """Let the groups wake this waiter. Return False if one is cancelled, or time is up."""
        self._prepared = False
        if self._deadline is None or monotonic() < self._deadline:
            for scope in self._scopes:
                scope.waiters.add(self)  # First, so that a `cancel` cannot slip in between.
                if scope.cancelled:
                    return False
            self.g.waiting = self._reason
            self._prepared = True
        return self._prepared

    def close(self) -> None:
        self.g.waiting = None
        for scope in self._scopes:
            scope.waiters.discard(self)

    def _time_out_unless_cancelled(self) -> None:
        """Begin to give up. If this returns, the caller must raise `CancelledError`."""
        if not self.is_cancelled():
            raise TimeoutError(f"{self._reason} timed out")
        finish_cancelling(self._scopes)


class ThreadWaiter(Waiter):
    __slots__ = ("_wakeups",)

    def __init__(
        self, reason: str | None, timeout: float | None, scopes: Scopes | None = None
    ) -> None:
        Waiter.__init__(self, current_g(), reason, timeout, scopes)
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()

    def wake(self, _: object = None) -> bool:
        self._wakeups.put(None)
        return True

    def would_stall_loop(self) -> bool:
        """Report whether waiting would stop an event loop that nothing else is stopping."""
        if running_loop() is None and not ("trio" in modules and trio_task()):
            return False
        return not any(scope.blocks_thread for scope in self.g.open_groups)

    def wait(self) -> None:
        if not self._prepared:
            self._time_out_unless_cancelled()
            raise cancellation()
        self._prepared = False
        on_main_thread = threading.get_ident() == threading.main_thread().ident
        seconds = SIGNAL_CHECK_SECONDS if on_main_thread else None
        if self._deadline is not None:
            seconds = min(max(self._deadline - monotonic(), 0), seconds or threading.TIMEOUT_MAX)
        try:  # noqa: SIM105 (`suppress` takes as long as all the rest.)
            self._wakeups.get(True, seconds)
        except queue.Empty:
            pass


class ChannelThreadWaiter(ThreadWaiter):
    """A blocking channel call, which must not wait on an event loop's own thread."""

    __slots__ = ()

    def prepare(self) -> bool:
        may_wait = Waiter.prepare(self)
        if may_wait and self.would_stall_loop():
            raise UsageError(
                f"A blocking {self._reason} in {caller_name()} would stop the event loop. Write "
                "`await ch.send_async(x)`, `await ch.recv_async()` or `async for x in ch`, or "
                "make the call from a thread."
            )
        return may_wait


class TaskWaiter(Waiter):
    __slots__ = ("_future", "_loop", "_task", "_thread")

    def __init__(
        self, reason: str | None, timeout: float | None, scopes: Scopes | None = None
    ) -> None:
        loop = running_loop()
        if loop is None or (task := modules["asyncio.tasks"].current_task(loop)) is None:
            raise UsageError(
                f"{caller_name()} can await a channel or a map only in an asyncio task. Elsewhere, "
                "call `ch.send(x)`, `ch.recv()` or `group.map(fn, items)` from a thread."
            )
        Waiter.__init__(self, g_of(task), reason, timeout, scopes)
        self._loop = loop
        self._task: Task[object] = task
        self._thread = threading.get_ident()

    def prepare(self) -> bool:
        self._future: Future[None] = self._loop.create_future()
        return Waiter.prepare(self)

    def wake(self, _: object = None) -> bool:
        future, loop = self._future, self._loop
        if future.done():  # It has been woken already, or cancelled.
            return not future.cancelled()
        # On the loop's thread but outside any task, we may be a signal handler that has
        # interrupted the loop's sleep. That must wake the loop too, as another thread does.
        if threading.get_ident() == self._thread and modules["asyncio.tasks"].current_task(loop):
            try:
                future.set_result(None)
            except modules["asyncio"].InvalidStateError:  # A signal handler has just ended it.
                return not future.cancelled()
            return True
        try:
            loop.call_soon_threadsafe(self._resume)
        except RuntimeError:  # The loop is closed.
            return False
        return True

    def _resume(self) -> None:
        if not self._future.done():
            resume_at_once(self._future)

    def is_abandoned(self) -> bool:
        return self._loop.is_closed()

    def wait(self) -> Awaitable[None]:
        if not self._prepared:
            return self._give_up()
        self._prepared = False
        return self._future if self._deadline is None else self._wait_until(self._deadline)

    async def _wait_until(self, deadline: float) -> None:
        timer = self._loop.call_later(deadline - monotonic(), self._resume)
        try:
            await self._future
        finally:
            timer.cancel()

    async def _give_up(self) -> NoReturn:
        self._time_out_unless_cancelled()
        # If that cancelled this task, let it land here, and not in a deferred await.
        await modules["asyncio"].sleep(0)
        raise cancellation()

    def postpone(self, cancelled: BaseException) -> None:
        """Have the task cancelled at its next await instead, unless a timeout ends first."""
        task, requests, message = self._task, self._task.cancelling(), cancelled.args[:1]
        self.g.postponed_request = requests

        def cancel_again() -> None:
            self.g.postponed_request = 0
            if task.cancelling() >= requests and task.cancel(*message):
                task.uncancel()  # It is the same request, and must be counted once.

        self._loop.call_soon(cancel_again)
