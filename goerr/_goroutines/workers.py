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

from goerr._crash.exit import guard_exit
from goerr._goroutines.signals import call_sheltered
from goerr._goroutines.supervisor import Supervisor
from goerr._goroutines.threads import Job, run_job

# A signal that comes just before a wait, or to another thread, does not wake the wait.
_SIGNAL_CHECK_SECONDS = 0.05


class Workers:
    """Runs jobs on at most `limit` daemon threads, which it starts as they are needed."""

    def __init__(self, limit: int | None, owner: Supervisor) -> None:
        self._limit = limit
        self._owner = owner
        self._process = os.getpid()
        self._hiring = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._queue: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._idle: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._unfinished: set[int] = set()
        self._closed = False

    def submit(self, job: Job) -> bool:
        """Queue `job`, or else cancel it. Report whether it was still in time."""
        try:
            self._unfinished.add(job.origin.id)  # First: `join` closes, then looks again.
            if self._closed:
                self._withdraw(job)
                return False
            if self._short_handed():
                call_sheltered(self._hire)
            self._queue.put(job)
            return True
        except BaseException:
            self._withdraw(job)
            raise

    def join(self) -> None:
        """Wait for every job, those that jobs submit included, and end the threads."""
        self._wait()
        self._closed = True
        self._wait()  # For a job that an outside thread slipped in.
        self.dismiss()
        for thread in self._threads:
            thread.join()

    def dismiss(self) -> None:
        """Let each thread end once the queue is empty."""
        self._closed = True
        self._queue.put(None)

    def _wait(self) -> None:
        while self._unfinished and self._process == os.getpid():  # A fork copies no threads.
            with suppress(queue.Empty):
                self._idle.get(timeout=_SIGNAL_CHECK_SECONDS)

    def _short_handed(self) -> bool:
        return len(self._unfinished) > len(self._threads) != self._limit

    def _hire(self) -> None:
        with self._hiring:
            if self._short_handed():
                guard_exit()
                thread = threading.Thread(target=self._work, name="goerr group", daemon=True)
                thread.start()
                self._threads.append(thread)

    def _withdraw(self, job: Job) -> None:
        if job.future.cancel():  # Otherwise a thread has it, and will count it out.
            self._unfinished.discard(job.origin.id)

    def _work(self) -> None:
        while (job := self._queue.get()) is not None:
            try:
                self._owner.heed_signals()
                run_job(job, self._owner)
            finally:
                self._unfinished.discard(job.origin.id)
                del job
                if not self._unfinished and self._idle.empty():
                    self._idle.put(None)
        self._queue.put(None)  # For the next thread.
