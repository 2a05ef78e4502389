"""The event loop's side of an `async with Group()`.

`asyncio.TaskGroup` cannot serve: it has no limit, knows nothing of threads, and wraps
the first failure in an `ExceptionGroup`, where `recover()` would not find it.
"""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from threading import get_ident
from typing import Any

from goerr._core.cancellation import shield
from goerr._core.g import Origin, running
from goerr._core.raising import link_contexts
from goerr._goroutines.signals import follows_second_signal
from goerr._goroutines.supervisor import Supervisor
from goerr._goroutines.tasks import start_task
from goerr._goroutines.threads import Job
from goerr._goroutines.turns import Turns
from goerr._goroutines.workers import Workers


class TaskSet:
    """Starts, cancels and waits for the children of one block, its threads included."""

    def __init__(self, limit: int | None, supervisor: Supervisor, workers: Workers) -> None:
        self.cancelled = supervisor.cancelled
        self.returned = supervisor.returned
        self._supervisor = supervisor
        self._workers = workers
        self._loop = asyncio.get_running_loop()
        self._thread = get_ident()
        self._turns = None if limit is None else Turns(self._loop, limit)
        self._uncancelled: dict[asyncio.Task[Any], None] = {}
        self._unfinished = 0
        self._all_done: asyncio.Future[None] | None = None
        self._body: Any = asyncio.current_task()  # Until the body has ended.
        self._cancelled_body = False
        self._handling = sys.exception()

    # These may be called from any thread.

    def on_loop(self) -> bool:
        return get_ident() == self._thread

    def submit(self, job: Job) -> None:
        self._call(self._queue_job, job)

    def cancel(self, *, body: bool, in_handler: bool) -> None:
        self.cancelled = True
        # A signal handler may have stopped the loop in the middle of anything.
        (self._call_soon if in_handler else self._call)(self._cancel_now, body)

    def _call(self, callback: Callable[..., object], *args: object) -> None:
        if self.on_loop():
            callback(*args)
        else:
            self._call_soon(callback, *args)

    def _call_soon(self, callback: Callable[..., object], *args: object) -> None:
        with suppress(RuntimeError):  # A second Ctrl-C has closed the loop.
            self._loop.call_soon_threadsafe(callback, *args)

    # Children that are tasks. `TaskOwner` describes the calls that come back.

    def start(self, origin: Origin, fn: Any, args: Any, kwargs: Any) -> asyncio.Task[Any]:
        self._count_in(origin)
        return start_task(self._loop, self, origin, fn, args, kwargs)

    def admit(self, task: asyncio.Task[Any], origin: Origin) -> asyncio.Future[None] | None:
        self._uncancelled[task] = None
        return None if self._turns is None or self.cancelled else self._turns.awaited_by(origin.id)

    def task_failed(self, task: asyncio.Task[Any], exception: BaseException) -> None:
        self._uncancelled.pop(task, None)
        self._supervisor.failed(exception)
        if isinstance(exception, KeyboardInterrupt | SystemExit):
            # The parent will raise it. From here it would stop the loop.
            raise asyncio.CancelledError from exception

    def ended(self, task: asyncio.Task[Any], /) -> None:
        self._uncancelled.pop(task, None)
        self._count_out(running.pop(task))

    # Children that are threads.

    def _queue_job(self, job: Job) -> None:
        origin = job.origin
        self._count_in(origin)
        job.future.add_done_callback(lambda _: self._call(self._count_out, origin))
        if self._turns is not None and (turn := self._turns.awaited_by(origin.id)):
            turn.add_done_callback(lambda _: self._start_job(job))
        else:
            self._start_job(job)

    def _start_job(self, job: Job) -> None:
        try:
            if self._workers.submit(job):
                return
        except RuntimeError as no_thread:
            self._supervisor.fail(no_thread)
        job.future.set_running_or_notify_cancel()  # Wakes `concurrent.futures.wait`.

    def _count_in(self, origin: Origin) -> None:
        self._unfinished += 1
        if self._turns is not None:
            self._turns.request(origin.id)

    def _count_out(self, origin: Origin) -> None:
        self._unfinished -= 1
        if self._turns is not None:
            self._turns.release(origin.id)
        if not self._unfinished and self._all_done is not None and not self._all_done.done():
            self._all_done.set_result(None)

    # Cancelling and waiting.

    def _cancel_now(self, body: bool) -> None:
        # Each task once, as a second time would cut its deferred awaits. A body that is
        # awaiting a child passes its cancellation on, so both come in the same turn.
        tasks, self._uncancelled = self._uncancelled, {}
        for task in tasks:
            task.cancel()
        if body and self._body is not None and not self._cancelled_body:
            if getattr(self._body.get_coro(), "cr_running", False):
                # An eager child has failed inside the body, which may never await again.
                self._call_soon(self._cancel_now, body)
            else:
                self._cancelled_body = self._body.cancel()

    def leave_body(self) -> None:
        if self._cancelled_body:
            self._body.uncancel()
        self._body = None

    async def join(self) -> None:
        """Wait for every child, however often the parent is cancelled meanwhile."""
        supervisor = self._supervisor
        while not follows_second_signal(supervisor.parent_failure, since=self._handling):
            earlier = supervisor.parent_failure
            try:
                # A cancelled anyio scope would otherwise cancel this wait on every turn.
                with (isinstance(earlier, asyncio.CancelledError) and shield()) or nullcontext():
                    return await self._wait()
            except BaseException as interrupt:
                if earlier is not None:
                    link_contexts([interrupt, earlier])
                supervisor.parent_failed(interrupt)
                if isinstance(interrupt, GeneratorExit):  # There is no way to await.
                    return

    async def _wait(self) -> None:
        while self._unfinished:
            self._all_done = self._loop.create_future()
            await self._all_done
        if self._supervisor.interrupted:
            # The parent's own cancellation is on its way. Let it land here, and not in one
            # of the parent's deferred awaits.
            await asyncio.sleep(0)
