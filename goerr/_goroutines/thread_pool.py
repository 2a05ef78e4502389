"""The threads of a `Group`.

`ThreadPoolExecutor` cannot serve: the interpreter waits for its threads at exit, so a
second Ctrl-C would not stop the wait. A signal may cut the parent short at any step, so
the parent takes no lock here, and keeps no count that it could leave wrong.
"""

from __future__ import annotations

import os
import queue  # Looked up on use, as gevent may patch it later.
import sys
import threading
from collections import deque
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Protocol

from goerr._core.g import running
from goerr._core.raising import throw
from goerr._crash.exit import guard_exit
from goerr._goroutines.goroutine import SIGNAL_CHECK_SECONDS
from goerr._goroutines.signals import call_sheltered
from goerr._goroutines.supervisor import Supervisor
from goerr._goroutines.threads import Job, run_job
from goerr._goroutines.waiters import ThreadWaiter

_WAKEUP_SECONDS = 20e-6  # Roughly what it takes to wake a thread.


class PoolListener(Protocol):
    """Hears, on the pool's threads, how its jobs get on."""

    def job_starting(self) -> None: ...

    def job_ended(self, job: Job) -> None:
        """Called once the thread counts as free for another job."""


class ThreadPool:
    """Runs jobs on at most `limit` daemon threads, which it starts as they are needed.

    The threads that have nothing to do watch for a failure that has waited too long.
    """

    def __init__(self, limit: int | None, supervisor: Supervisor, listener: PoolListener) -> None:
        self._limit = limit or sys.maxsize
        self._supervisor = supervisor
        self._listener: PoolListener | None = listener  # `None` once the pool is closed.
        self._process = os.getpid()
        self._threads: list[threading.Thread] = []  # From just before each starts.
        self._jobs: deque[Job] = deque()
        self._wakeups: queue.SimpleQueue[bool] = queue.SimpleQueue()  # False means "end".
        self._is_waking = False  # A wake-up is on its way, and that thread will look for jobs.
        self._lookout: ThreadWaiter | None = None  # See `wait_for_result`.
        self._last_job_seconds = 0.0
        self._all_done: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._unfinished: set[Job] = set()

    def submit(self, job: Job) -> bool:
        """Queue `job`, or else cancel it. Report whether the pool was still open."""
        try:
            self._unfinished.add(job)  # First, so that `join` cannot miss it.
            running[job.future] = job.origin
            if (listener := self._listener) is None:
                self._withdraw(job)
                return False
            threads = len(self._threads)
            if len(self._unfinished) > threads and threads < self._limit:
                call_sheltered(partial(self._start_thread, listener))
            self._jobs.append(job)
            if not self._is_waking:
                self._wake_one()
            return True
        except BaseException:
            self._withdraw(job)
            self._wake_one()  # A signal may have come in the middle of a wake-up.
            raise

    def wait_for_result(self, waiter: ThreadWaiter) -> None:
        """Wait on `waiter`, and stand in meanwhile for the next thread that would be woken.

        A thread that takes a job wakes another for the jobs behind it, in case its own blocks.
        If it does not block, that wake-up is wasted. The caller must be woken for its result
        anyway, so it gets that wake-up, and passes it on if jobs are still queued. That
        detour leaves a core idle if jobs do block, so it is taken only while they are quick.
        """
        try:
            if self._last_job_seconds < _WAKEUP_SECONDS:
                self._lookout = waiter
            waiter.wait()
        finally:
            self._lookout = None
            if self._jobs:
                self._wakeups.put(True)  # In one step, which Ctrl-C cannot leave half done.

    def join(self) -> None:
        """Wait for every job, those that jobs submit included, and end the threads."""
        self._wait()
        self._listener = None
        self._wait()  # For a job that an outside thread slipped in.
        self.close()
        for thread in self._threads.copy():
            try:
                if thread.is_alive():  # Ctrl-C may have left one that is only about to start.
                    thread.join()
            except RuntimeError as error:
                # Before Python 3.13, Ctrl-C in those calls can come out as an error about a lock.
                throw(error.__context__ or error)

    def close(self) -> None:
        """Take no more jobs, and let each thread end once the queue is empty."""
        self._listener = None
        self._wakeups.put(False)

    def is_forked_copy(self) -> bool:
        """Report whether we are in a forked child, which has none of the threads."""
        return self._process != os.getpid()

    def _wait(self) -> None:
        while self._unfinished and not self.is_forked_copy():
            with suppress(queue.Empty):
                self._all_done.get(timeout=SIGNAL_CHECK_SECONDS)
            self._supervisor.report_if_overdue()

    def _start_thread(self, listener: PoolListener) -> None:
        guard_exit()
        thread = threading.Thread(None, self._work, "goerr group", (listener,), daemon=True)
        # Two submitters may both have seen room for one more thread. Only the one whose thread
        # is within the first `limit` places of the list starts it.
        self._threads.append(thread)
        try:
            if len(self._threads) <= self._limit or self._threads.index(thread) < self._limit:
                return thread.start()
        except BaseException:
            self._threads.remove(thread)
            raise
        self._threads.remove(thread)

    def _withdraw(self, job: Job) -> None:
        if job.future.cancel():  # Otherwise a thread has it, and will count it out.
            running.pop(job.future, None)
            self._unfinished.discard(job)

    def _wake_one(self) -> None:
        """Wake one thread, which wakes the next if it leaves jobs in the queue.

        So a run of quick jobs costs a wake-up or two, and not one for each job.
        """
        self._is_waking = True
        self._wakeups.put(True)

    def _work(self, listener: PoolListener) -> None:
        is_open = True
        while is_open:
            try:
                is_open = self._wakeups.get(timeout=self._supervisor.report_if_overdue())
            except queue.Empty:
                continue
            self._is_waking = False
            self._run_jobs(listener)
        self._wakeups.put(False)  # For the next thread.
        del listener  # The traceback of a failure leads back to this frame.

    def _run_jobs(self, listener: PoolListener) -> None:
        jobs, unfinished, thread = self._jobs, self._unfinished, threading.current_thread()
        while jobs:
            try:
                job = jobs.popleft()
            except IndexError:  # Another thread was quicker.
                break
            if jobs and not self._is_waking:  # This job may block, so others need a thread.
                if (lookout := self._lookout) is not None:
                    lookout.wake()
                else:
                    self._wake_one()
            try:
                listener.job_starting()
                start = perf_counter()
                run_job(job, self._supervisor, thread)
                self._last_job_seconds = perf_counter() - start
            finally:
                unfinished.discard(job)
                listener.job_ended(job)
                del job  # The traceback of a failure leads back to this frame.
                if not unfinished and self._all_done.empty():
                    self._all_done.put(None)
        del listener
