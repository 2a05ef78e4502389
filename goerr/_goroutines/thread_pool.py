"""The threads of a `Group`.

`ThreadPoolExecutor` cannot serve: the interpreter waits for its threads at exit, so a
second Ctrl-C would not stop the wait. A signal may cut the parent short at any step, so
the parent takes no lock here, and keeps no count that it could leave wrong.
"""

from __future__ import annotations

import os
import queue  # Looked up on use, as gevent may patch it later.
import threading
from contextlib import suppress
from typing import Protocol

from goerr._core.g import Origin
from goerr._crash.exit import guard_exit
from goerr._goroutines.goroutine import SIGNAL_CHECK_SECONDS
from goerr._goroutines.signals import call_sheltered
from goerr._goroutines.supervisor import Supervisor
from goerr._goroutines.threads import Job, run_job


class PoolListener(Protocol):
    """Hears, on the pool's threads, how its jobs get on."""

    def job_starting(self) -> None: ...

    def job_ended(self, origin: Origin) -> None:
        """Called once the thread counts as free for another job."""


class ThreadPool:
    """Runs jobs on at most `limit` daemon threads, which it starts as they are needed.

    The threads that have nothing to do watch for a failure that has waited too long.
    """

    def __init__(self, limit: int | None, supervisor: Supervisor, listener: PoolListener) -> None:
        self._limit = limit
        self._supervisor = supervisor
        self._listener: PoolListener | None = listener  # `None` once the pool is closed.
        self._process = os.getpid()
        self._threads: list[threading.Thread] = []  # From just before each starts.
        self._queue: queue.SimpleQueue[tuple[Job, PoolListener] | None] = queue.SimpleQueue()
        self._all_done: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._unfinished: set[int] = set()

    def submit(self, job: Job) -> bool:
        """Queue `job`, or else cancel it. Report whether the pool was still open."""
        try:
            self._unfinished.add(job.origin.id)  # First: `join` closes, then looks again.
            if (listener := self._listener) is None:
                self._withdraw(job)
                return False
            if self._needs_thread():
                call_sheltered(self._start_thread)
            self._queue.put((job, listener))
            return True
        except BaseException:
            self._withdraw(job)
            raise

    def join(self) -> None:
        """Wait for every job, those that jobs submit included, and end the threads."""
        self._wait()
        self._listener = None
        self._wait()  # For a job that an outside thread slipped in.
        self.close()
        for thread in self._threads.copy():
            if thread.is_alive():  # Ctrl-C may have left one that is only about to start.
                thread.join()

    def close(self) -> None:
        """Take no more jobs, and let each thread end once the queue is empty."""
        self._listener = None
        self._queue.put(None)

    def is_forked_copy(self) -> bool:
        """Report whether we are in a forked child, which has none of the threads."""
        return self._process != os.getpid()

    def _wait(self) -> None:
        while self._unfinished and not self.is_forked_copy():
            with suppress(queue.Empty):
                self._all_done.get(timeout=SIGNAL_CHECK_SECONDS)
            self._supervisor.report_if_overdue()

    def _needs_thread(self) -> bool:
        count = len(self._threads)
        return len(self._unfinished) > count and (self._limit is None or count < self._limit)

    def _start_thread(self) -> None:
        guard_exit()
        thread = threading.Thread(target=self._work, name="goerr group", daemon=True)
        # Two submitters may both have seen room for one more. The list decides between them.
        self._threads.append(thread)
        try:
            if self._limit is None or self._threads.index(thread) < self._limit:
                return thread.start()
        except BaseException:
            self._threads.remove(thread)
            raise
        self._threads.remove(thread)

    def _withdraw(self, job: Job) -> None:
        if job.future.cancel():  # Otherwise a thread has it, and will count it out.
            self._unfinished.discard(job.origin.id)

    def _work(self) -> None:
        while True:
            try:
                work = self._queue.get(timeout=self._supervisor.report_if_overdue())
            except queue.Empty:
                continue
            if work is None:
                return self._queue.put(None)  # For the next thread.
            job, listener = work
            try:
                listener.job_starting()
                run_job(job, self._supervisor)
            finally:
                self._unfinished.discard(job.origin.id)
                listener.job_ended(job.origin)
                del work, job, listener
                if not self._unfinished and self._all_done.empty():
                    self._all_done.put(None)
