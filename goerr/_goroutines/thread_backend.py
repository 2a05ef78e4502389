"""The back end of `with Group()`: every child is a thread."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import NoReturn

from goerr._core.g import Origin, thread_g
from goerr._goroutines.goroutine import Args, Function, Kwargs, refuse_task_from_thread
from goerr._goroutines.signals import is_second_signal, is_signal
from goerr._goroutines.supervisor import Supervisor
from goerr._goroutines.thread_pool import ThreadPool
from goerr._goroutines.threads import Job


class ThreadBackend:
    """The limit is the number of threads in its pool."""

    loop = None

    def __init__(self, limit: int | None, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._pool = ThreadPool(limit, supervisor, self)
        self.start_thread = self._pool.submit
        self.wait_for_result = self._pool.wait_for_result
        self._parent_panics = thread_g()._panic
        self._earlier_panics = set(self._parent_panics)

    def start_task(self, origin: Origin, fn: Function, args: Args, kwargs: Kwargs) -> NoReturn:
        refuse_task_from_thread(fn)

    def stop_children(self, in_handler: bool) -> None:
        """Nothing can stop a thread from outside, but for what the user's callbacks do."""
        self._supervisor.callbacks.call_pending()

    def join(self, body: BaseException | None) -> None:
        """Wait for every child, unless a second Ctrl-C has come or no thread can run any more."""
        supervisor = self._supervisor
        supervisor.body_ended(body)
        # Python stops the threads before it closes the generators that are left at exit.
        has_no_threads = self._pool.is_forked_copy() or sys.is_finalizing()
        if not (is_second_signal(supervisor.parent_failure) or has_no_threads):
            self._pool.join()
            # A thread outside the group may have set the flag and not yet reached the callbacks.
            if supervisor.scope.cancelled:
                supervisor.callbacks.call_pending()
            supervisor.callbacks.wait()
        self._pool.close()

    def job_starting(self) -> None:
        if self._parent_panics and self._parent_is_unwinding_a_signal():
            self._supervisor.scope.interrupt()  # After Ctrl-C, queued children do not start.

    def job_ended(self, job: Job) -> None:
        """The pool does all the counting."""

    def _parent_is_unwinding_a_signal(self) -> bool:
        """Report whether Ctrl-C is running deferred calls in the body, on its way to the block."""
        for frame, scope in self._parent_panics.copy().items():
            # The scope of an abandoned coroutine is held weakly, and may be freed as we look.
            with suppress(ReferenceError):
                is_new = frame not in self._earlier_panics
                if is_new and any(is_signal(record.exception) for record in scope.record or ()):
                    return True
        return False
