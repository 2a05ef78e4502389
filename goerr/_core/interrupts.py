"""What becomes of an interrupt and a panic when one arrives during the other."""

from __future__ import annotations

import sys
from types import FrameType
from typing import TYPE_CHECKING
from weakref import ref

from goerr._core.cancellation import (
    in_cancelled_scope,
    is_asyncio_cancellation,
    is_trio_cancellation,
)
from goerr._core.carrying import leave_on_traceback
from goerr._core.cpython import cancel_requests
from goerr._core.exceptions import Panic, PanicNilError, error_tree, safe_text
from goerr._core.frames import outward
from goerr._core.g import G, running
from goerr._core.libraries import asyncio_task
from goerr._core.notes import show_with
from goerr._core.records import PanicRecord

if TYPE_CHECKING:
    from asyncio import Task


def still_applies(record: PanicRecord, baseline: int | None, body: FrameType | None) -> bool:
    """Report whether `record` resumes, now that the panic that aborted it has ended.

    `baseline` is the task's count of cancellations when the recovering scope began, and
    `body` the frame of its function if that has finished.
    """
    return _applies(record.exception, record.requests, baseline, body)


def _applies(
    exception: BaseException, requests: int, baseline: int | None, body: FrameType | None
) -> bool:
    if isinstance(exception, Exception):
        return False
    if isinstance(exception, BaseExceptionGroup):
        return any(_applies(member, requests, baseline, body) for member in exception.exceptions)
    if is_asyncio_cancellation(exception):
        now = cancel_requests()
        return now >= requests or (baseline is not None and now > baseline)
    if is_trio_cancellation(exception):
        return in_cancelled_scope()
    if isinstance(exception, GeneratorExit):
        if exception.__traceback__ is None:  # Something has cleared it.
            return False
        generator = exception.__traceback__.tb_frame
        return generator is body or generator in outward(sys._getframe(1))
    return True


def carries_on(interrupt: BaseException, error: BaseException) -> bool:
    """Report whether `error` is only `interrupt`, which `recover()` gave, passed on as a panic.

    Go code recovers, wraps and panics again, and must not turn Ctrl-C into an error that way.
    What `error` has to say beyond that is shown with the interrupt.
    """
    if not isinstance(error, Exception):
        return False
    tree = list(error_tree(error))
    is_value = isinstance(error, Panic | PanicNilError)
    if not is_value and not any(node is interrupt for node in tree):
        return False
    if is_value or any(isinstance(node, ExceptionGroup) for node in tree):
        show_with(interrupt, "A deferred call panicked meanwhile:", error)
        if isinstance(interrupt, SystemExit) and sys.stderr is not None:
            sys.stderr.write(f"panic: {safe_text(error)}\n")  # Python prints no note for that.
    return True


def attach_aborted(record: PanicRecord, g: G) -> None:
    """Prepare an exception that has aborted others to leave its scope."""
    if is_asyncio_cancellation(record.exception) and (panic := hidden_panic(record)):
        # A cancelled task ends in silence, and only those that goerr started are watched.
        task = asyncio_task()
        if task is not None and task not in running:
            _HiddenPanicReport(task, record, panic).arm()
    leave_on_traceback(record, g)


def take_lost_panic(record: PanicRecord) -> PanicRecord | None:
    """Return the panic that the interrupt at `record` would hide, marked as dealt with."""
    panic = hidden_panic(record)
    if panic is not None:
        panic.recovered = True
        panic = PanicRecord(panic.exception, panic.link)
    return panic


def hidden_panic(record: PanicRecord) -> PanicRecord | None:
    hidden = (link.hidden for link in record if link.hidden and not link.hidden.recovered)
    return record.pending_panic() or next(hidden, None)


class _HiddenPanicReport:
    """Logs a panic if the cancellation that has cut its cleanup short goes on to end the task."""

    def __init__(self, task: Task[object], cancellation: PanicRecord, panic: PanicRecord) -> None:
        self._task = task
        self._panic = panic
        self._requests = cancellation.requests
        # The record rides on the `CancelledError`, so it dies when an `except` has ended that.
        self._cancellation: ref[PanicRecord] | None = ref(cancellation, self._withdraw)

    def arm(self) -> None:
        self._task.add_done_callback(self._report)
        self._task.get_loop().call_soon(self._withdraw_if_used_up)

    def _withdraw_if_used_up(self) -> None:
        if self._task.cancelling() < self._requests:  # A timeout has ended the cancellation.
            self._withdraw()

    def _withdraw(self, _: object = None) -> None:
        """Forget the panic. Once the task is done, the report is on its way all the same."""
        self._task.remove_done_callback(self._report)
        self._cancellation = None  # It makes a reference cycle.

    def _report(self, task: Task[object]) -> None:
        self._cancellation, panic = None, self._panic
        if task.cancelled() and task.cancelling() >= self._requests and not panic.recovered:
            panic.recovered = True
            message = "The task was cancelled during a panic, which nothing recovered"
            context = {"message": message, "exception": panic.exception, "task": task}
            task.get_loop().call_exception_handler(context)
