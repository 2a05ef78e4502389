"""The threads of a `Group`.

`ThreadPoolExecutor` cannot serve: the interpreter waits for its threads at exit, so a
second Ctrl-C would not stop the wait. Any step here may be cut short by Ctrl-C on the
calling thread, so no count is kept that it could leave wrong.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from queue import SimpleQueue

from goerr._goroutines.ending import guard_exit
from goerr._goroutines.goroutine import Job


class Workers:
    """Runs jobs on at most `limit` daemon threads, which it starts as they are needed."""

    def __init__(self, limit: int | None, run: Callable[[Job], None]) -> None:
        self._limit = limit
        self._run = run
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._unfinished: dict[int, Job] = {}
        self._idle: SimpleQueue[None] = SimpleQueue()
        self._closed = False

    def submit(self, job: Job) -> bool:
        """Queue `job`. Report whether that was still possible."""
        with self._lock:
            if self._closed:
                return False
            if len(self._unfinished) >= len(self._threads) != self._limit:
                guard_exit()
                thread = threading.Thread(target=self._work, name="goerr group", daemon=True)
                thread.start()
                self._threads.append(thread)
            self._unfinished[job.origin.id] = job; self._queue.put(job)  # fmt: skip
        return True

    def join(self) -> None:
        """Wait for every job, those that jobs submit included, and end the threads."""
        while not self._close_if_idle():
            self._idle.get()
        self.dismiss()
        for thread in self._threads:
            thread.join()

    def dismiss(self) -> None:
        """Let each thread end once the queue is empty."""
        self._closed = True
        self._queue.put(None)

    def _close_if_idle(self) -> bool:
        with self._lock:
            self._closed = not self._unfinished
            return self._closed

    def _work(self) -> None:
        while (job := self._queue.get()) is not None:
            try:
                self._run(job)
            finally:
                del self._unfinished[job.origin.id], job
                if not self._unfinished:
                    self._idle.put(None)
        self._queue.put(None)  # For the next thread.
