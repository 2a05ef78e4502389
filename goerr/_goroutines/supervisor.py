"""What a `Group` knows: whether it is cancelled, and all that has gone wrong in it."""

from __future__ import annotations

import queue
from collections.abc import Callable
from contextlib import suppress
from threading import TIMEOUT_MAX
from types import FrameType
from typing import TYPE_CHECKING, Any

from goerr._core.callables import returned_error
from goerr._core.cancellation import cancel_requests, is_asyncio_cancellation
from goerr._core.exceptions import Goexit
from goerr._core.g import current_g, thread_g
from goerr._core.interrupts import take_lost_panic
from goerr._core.raising import hide_frame, throw
from goerr._core.records import PanicRecord, record_for
from goerr._crash.report import panic_report
from goerr._crash.stderr import write_stderr
from goerr._goroutines.failures import combine
from goerr._goroutines.goroutine import cancellation, is_orderly_end
from goerr._goroutines.signals import is_signal

if TYPE_CHECKING:
    from goerr._goroutines.taskset import TaskSet


class Supervisor:
    """The `Owner` of a group's children.

    Any thread or signal handler may call it, so it takes no lock.
    """

    def __init__(self, on_error: Callable[[Exception], object] | None) -> None:
        self.open: bool | None = None  # `None` until the block is entered.
        self.cancelled = False
        self.interrupted = False  # An outer group or a signal cancelled it, not its owner.
        self.tasks: TaskSet | None = None
        self.inner_groups: set[Supervisor] = set()  # Those that the children have open.
        self.parent_failure: BaseException | None = None  # The latest.
        self.verdict: BaseException | None = None  # What the block ends with.
        self._on_error = on_error
        self._failures: list[BaseException] = []  # The parent's too, in order of time.
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._siblings: set[Supervisor] | None = None
        self._told_inner_groups = False
        self._baseline = 0
        self._parent_panics: dict[FrameType, PanicRecord | None] = {}
        self._earlier_panics: set[FrameType] = set()

    def begin(self) -> None:
        self.open = True
        self._baseline = cancel_requests()
        self._parent_panics = thread_g()._panic
        self._earlier_panics = set(self._parent_panics)
        g = current_g()
        self._open_groups = g.open_groups
        self._open_groups.append(self)
        owner = g.origin and g.origin.group
        self._siblings = owner.inner_groups if owner else None
        if self._siblings is not None:
            self._siblings.add(self)

    def cancel(self, *, body: bool = False, in_handler: bool = False) -> None:
        self.cancelled = True
        self._wake.put(None)
        if (tasks := self.tasks) is not None:
            tasks.cancel(body=body, in_handler=in_handler)
        if not self._told_inner_groups:  # Once: a group that opens later is for cleanup.
            for group in self.inner_groups.copy():
                group.interrupt(in_handler=in_handler)
            self._told_inner_groups = True

    def interrupt(self, *, in_handler: bool) -> None:
        self.interrupted = True
        self.cancel(in_handler=in_handler)

    def heed_signals(self) -> None:
        """Stop if Ctrl-C is running deferred calls in the body, on its way to the block."""
        for argp, panic in self._parent_panics.copy().items():
            with suppress(ReferenceError):  # An abandoned coroutine's, as it is collected.
                is_new = argp not in self._earlier_panics
                if is_new and any(is_signal(record.exception) for record in panic or ()):
                    self.interrupt(in_handler=False)

    def wait_for_cancel(self, seconds: float) -> None:
        if not self.cancelled:
            with suppress(queue.Empty):
                self._wake.get(timeout=min(max(seconds, 0), TIMEOUT_MAX))
                self._wake.put(None)  # For the next sleeper.

    # What the children report.

    def returned(self, fn: object, result: object) -> None:
        if (error := returned_error(fn, result)) is not None:
            try:
                throw(error)
            finally:
                hide_frame(error)

    def failed(self, exception: BaseException) -> None:
        record = record_for(exception, current_g())
        if (panic := record if record.is_panic else take_lost_panic(record)) is not None:
            self._panicked(panic.exception)
        if not record.is_panic and not is_orderly_end(exception):
            self.fail(exception)

    def fail(self, failure: BaseException) -> None:
        if self.open:
            self._failures.append(failure)
            self.cancel(body=True)
        else:  # A second Ctrl-C has ended the wait, so nobody is left to raise it.
            write_stderr(panic_report(PanicRecord(failure, None)))

    def _panicked(self, exception: Any) -> None:
        if self._on_error is None:
            return self.fail(exception)
        try:
            self._on_error(exception)
        except BaseException as failure:
            self.fail(failure)
        finally:
            del exception  # The traceback of a failure holds this frame.

    # What the parent reports, and gets.

    def body_ended(self, body: BaseException | None) -> None:
        if body is None or isinstance(body, Goexit) or self.parent_failure is not None:
            return  # Nothing to note, or noted already.
        if not self._caused(body):
            self.parent_failed(body)
        elif (lost := take_lost_panic(record_for(body, current_g()))) is not None:
            self.parent_failed(lost.exception)

    def parent_failed(self, failure: BaseException) -> None:
        self._failures.append(failure)
        self.parent_failure = failure
        self.cancel()

    def conclude(self, body: BaseException | None) -> bool:
        """Raise what the block ends with, or report whether to swallow `body`."""
        self.open = False
        if self in self._open_groups:
            self._open_groups.remove(self)
        if self._siblings is not None:
            self._siblings.discard(self)
        self.verdict = combine(self._failures, body)
        if self.verdict is None and self.interrupted:
            self.verdict = cancellation()  # The work is not all done, and the parent must know.
        if self.verdict is None or self.verdict is body:
            return self.verdict is not body
        try:
            throw(self.verdict)
        except BaseException as verdict:
            hide_frame(verdict)
            raise

    def forget(self) -> None:
        """Drop every exception, as its traceback leads back here."""
        self._failures, self.parent_failure, self.verdict, self.tasks = [], None, None, None
        self._earlier_panics = set()

    def _caused(self, exception: BaseException) -> bool:
        """Report whether `exception` is this group's own cancellation, and no other."""
        ours = self.cancelled and is_asyncio_cancellation(exception)
        return ours and cancel_requests() <= self._baseline
