"""The children of an `async with Group()` that are threads, which its event loop counts."""

from __future__ import annotations

from asyncio import AbstractEventLoop
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import get_ident

from goerr._goroutines.head_count import HeadCount
from goerr._goroutines.supervisor import State, Supervisor
from goerr._goroutines.thread_pool import ThreadPool
from goerr._goroutines.threads import Job


def call_soon(loop: AbstractEventLoop, callback: Callable[..., object], *args: object) -> None:
    with suppress(RuntimeError):  # A second Ctrl-C has closed the loop.
        loop.call_soon_threadsafe(callback, *args)


class LoopThreads:
    """Takes jobs from any thread, and gives each to a pool once the limit allows."""

    def __init__(self, loop: AbstractEventLoop, count: HeadCount, supervisor: Supervisor) -> None:
        self._loop = loop
        self._thread = get_ident()
        self._count = count
        self._supervisor = supervisor
        self._pool: ThreadPool | None = None
        self._arriving: deque[Job] = deque()  # From other threads, and not yet counted in.
        self._counted: set[Job] = set()
        self._takes_jobs = True

    def start(self, job: Job) -> bool:
        """Start or queue `job`. Return False if the block has just ended."""
        if get_ident() == self._thread:
            self._queue(job)
            return True
        self._arriving.append(job)  # First, so that `stop_taking_jobs` cannot miss it.
        if not self._takes_jobs:
            with suppress(ValueError):  # The loop has queued it after all.
                self._arriving.remove(job)
                return False
        call_soon(self._loop, self._queue_arrivals)
        return True

    def stop_taking_jobs(self) -> bool:
        """Call this once no child is left. Return False if another has arrived meanwhile."""
        # Refuse first and look afterwards. A job that another thread is starting just now is then
        # either seen here or refused by `start`.
        self._takes_jobs = False
        if not self._arriving:
            return True
        self._takes_jobs = True
        self._queue_arrivals()
        return False

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()

    # The pool's threads call these two. See `PoolListener`.

    def job_starting(self) -> None:
        """There is nothing to check, since a job reaches the pool only once it may start."""

    def job_ended(self, job: Job) -> None:
        call_soon(self._loop, self._count_out, job)

    def _queue_arrivals(self) -> None:
        with suppress(IndexError):  # `start` has taken the last one back.
            while self._arriving:
                self._queue(self._arriving.popleft())

    def _queue(self, job: Job) -> None:
        self._counted.add(job)
        self._count.count_in(job)
        if self._count.limit is not None and (slot := self._count.limit.slot_awaited_by(job)):
            slot.add_done_callback(lambda _: self._submit(job))
        else:
            self._submit(job)

    def _submit(self, job: Job) -> None:
        supervisor = self._supervisor
        if supervisor.state is not State.CLOSED and not supervisor.scope.cancelled:
            try:
                # The pool needs no limit of its own, since only a job with a slot gets here.
                self._pool = self._pool or ThreadPool(None, supervisor, self)
                self._pool.submit(job)
                return
            except RuntimeError as no_thread:
                supervisor.fail(no_thread)
            except BaseException:  # A signal. The pool has withdrawn the job unless it has begun.
                if job.future.cancel():
                    self._count_out(job)
                raise
        job.future.cancel()
        job.future.set_running_or_notify_cancel()  # Wakes `concurrent.futures.wait`.
        self._count_out(job)

    def _count_out(self, job: Job) -> None:
        if job in self._counted:  # A thread may also report a job that a signal has withdrawn.
            self._counted.remove(job)
            self._count.count_out(job)
