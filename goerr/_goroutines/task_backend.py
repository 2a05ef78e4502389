"""The back end of `async with Group()`: children are tasks, or threads that the loop counts.

`asyncio.TaskGroup` cannot serve: it has no limit, knows nothing of threads, and wraps
the first failure in an `ExceptionGroup`, where `recover()` would not find it.
"""

from __future__ import annotations

import asyncio
import sys
from contextlib import nullcontext
from threading import get_ident
from typing import cast

from goerr._core.cancellation import shield
from goerr._core.g import Origin, g_of, running
from goerr._core.raising import link_contexts
from goerr._goroutines.goroutine import Args, Function, Kwargs, refuse_task_from_thread
from goerr._goroutines.head_count import HeadCount
from goerr._goroutines.loop_threads import LoopThreads, call_soon
from goerr._goroutines.signals import follows_second_signal
from goerr._goroutines.supervisor import State, Supervisor
from goerr._goroutines.tasks import start_task
from goerr._goroutines.waiters import ThreadWaiter

_RETRY_SECONDS = 0.01

# From Python 3.14, these tell `asyncio pstree` which task waits for which.
_add_awaiter = getattr(asyncio, "future_add_to_awaited_by", None)
_discard_awaiter = getattr(asyncio, "future_discard_from_awaited_by", None)


class TaskBackend:
    """Its state belongs to the event loop. Other threads reach it through callbacks."""

    def __init__(self, limit: int | None, supervisor: Supervisor) -> None:
        self.returned = supervisor.returned
        self.ended = self._task_ended  # Bound once, or each new task would hold its own copy.
        self._supervisor = supervisor
        self.loop = asyncio.get_running_loop()
        self._thread = get_ident()
        self._parent = cast("asyncio.Task[object]", asyncio.current_task())
        self._handling = sys.exception()  # What the parent was handling before the block.
        # The parent may open this block while it cleans up after a broken channel. That spares
        # it from cancellation, but a child's failure must still stop this body.
        g = g_of(self._parent)
        self._met_broken_channel_before, g.met_broken_channel = g.met_broken_channel, False
        self._count = HeadCount(self.loop, limit)
        self.count_in = self._count.count_in
        self._threads = LoopThreads(self.loop, self._count, supervisor)
        self.start_thread = self._threads.start
        # The tasks that have begun and that we have yet to cancel, as an ordered set.
        self._uncancelled: dict[asyncio.Task[object], None] = {}
        self._cancelled_body = False
        self._timer: asyncio.TimerHandle | None = None

    # Children that are tasks. `TaskOwner` describes the calls that come back.

    def start_task(
        self, origin: Origin, fn: Function, args: Args, kwargs: Kwargs
    ) -> asyncio.Task[object]:
        if get_ident() != self._thread:
            refuse_task_from_thread(fn)
        return start_task(self.loop, self, origin, fn, args, kwargs)

    def admit(self, task: asyncio.Task[object]) -> asyncio.Future[None] | None:
        self._uncancelled[task] = None
        if _add_awaiter is not None:
            _add_awaiter(task, self._parent)
        if self._count.limit is None or self._supervisor.scope.cancelled:
            return None
        return self._count.limit.slot_awaited_by(task)

    def task_failed(self, task: asyncio.Task[object], exception: BaseException) -> None:
        self._uncancelled.pop(task, None)
        self._supervisor.failed(exception)
        if isinstance(exception, KeyboardInterrupt | SystemExit):
            # Leaving a task, it would stop the loop. The group raises it in the parent instead.
            raise asyncio.CancelledError from exception

    def _task_ended(self, task: asyncio.Task[object], /) -> None:
        self._uncancelled.pop(task, None)
        if _discard_awaiter is not None:
            _discard_awaiter(task, self._parent)
        running.pop(task, None)
        self._count.count_out(task)

    # Cancelling.

    def stop_children(self, in_handler: bool) -> None:
        # A signal handler may have stopped the loop in the middle of anything, or in its sleep.
        if not in_handler and get_ident() == self._thread and asyncio.current_task(self.loop):
            self._cancel_tasks()
        else:
            call_soon(self.loop, self._cancel_tasks)

    def _cancel_tasks(self) -> None:
        """Cancel each task once. A second time would cut its deferred awaits.

        Cancelling a body that awaits a child cancels that child too. Doing both in one turn
        of the loop lets the child see a single `CancelledError`.
        """
        supervisor = self._supervisor
        self._uncancelled = {t: None for t in [*self._uncancelled] if not self._try_cancel(t)}
        must_cancel_body = supervisor.state is State.BODY and bool(supervisor.failures)
        if must_cancel_body and not self._cancelled_body:
            self._cancelled_body = self._try_cancel(self._parent)
        supervisor.callbacks.call_pending()
        seconds_to_report = supervisor.report_if_overdue()
        must_retry = self._uncancelled or (must_cancel_body and not self._cancelled_body)
        self._look_again_in(_RETRY_SECONDS if must_retry else seconds_to_report)

    def _try_cancel(self, task: asyncio.Task[object]) -> bool:
        """Cancel `task`, or return False if that must wait."""
        g = g_of(task)
        is_running = getattr(task.get_coro(), "cr_running", False)
        if is_running and (task is self._parent or g.met_broken_channel):
            # Look again once it is suspended. If the body left the block without another await,
            # a cancellation made now would hit the code after the block.
            self.loop.call_soon(self._cancel_tasks)
            return False
        if g.met_broken_channel and _is_running_deferred_calls(task):
            # The producer and its consumers all fail at about the same time. Whichever the
            # group hears of first must not cut the cleanup of the others.
            return False
        task.cancel()
        return True

    def _look_again_in(self, seconds: float | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if seconds is None or self._supervisor.state is State.CLOSED:
            self._timer = None
        else:
            self._timer = self.loop.call_later(seconds, self._cancel_tasks)

    # Waiting.

    def wait_for_result(self, waiter: ThreadWaiter) -> None:
        waiter.wait()

    async def join(self, body: BaseException | None) -> None:
        """Wait for every child, however often the parent is cancelled meanwhile."""
        supervisor = self._supervisor
        if self._cancelled_body:
            self._parent.uncancel()
        g_of(self._parent).met_broken_channel |= self._met_broken_channel_before
        supervisor.body_ended(body)
        while not follows_second_signal(supervisor.parent_failure, since=self._handling):
            earlier = supervisor.parent_failure
            try:
                # A cancelled anyio scope would otherwise cancel this wait on every turn.
                anyio_shield = shield() if isinstance(earlier, asyncio.CancelledError) else None
                with anyio_shield or nullcontext():
                    await self._wait()
                break
            except BaseException as interrupt:
                if earlier is not None:
                    link_contexts([interrupt, earlier])
                supervisor.parent_failed(interrupt)
                if isinstance(interrupt, GeneratorExit):
                    break  # A coroutine that is closing cannot await.
        if supervisor.scope.cancelled:
            # If another thread did that, `_cancel_tasks` may not have run.
            supervisor.callbacks.call_pending()
        self._look_again_in(None)
        self._threads.close()
        if not self._count.unfinished:
            del self.ended  # It makes a reference cycle.

    async def _wait(self) -> None:
        await self._count.wait_for_all()
        while not self._threads.stop_taking_jobs():
            await self._count.wait_for_all()
        if self._supervisor.scope.interrupted:
            # The parent's own cancellation is on its way. Let it land here, and not in one
            # of the parent's deferred awaits.
            await asyncio.sleep(0)


def _is_running_deferred_calls(task: asyncio.Task[object]) -> bool:
    """Report whether `task`, which is suspended, is awaiting in the cleanup of a failed scope."""
    return bool(g_of(task)._panic)
