"""What becomes of an interrupt and a panic when one arrives during the other."""

import sys
from functools import partial
from types import FrameType
from typing import Any

from goerr._core.cancellation import (
    cancel_requests,
    is_asyncio_cancellation,
    is_trio_cancellation,
    shield,
)
from goerr._core.frames import outward
from goerr._core.g import G, asyncio_task, running
from goerr._core.records import PanicRecord, leave_on_traceback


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
        return shield() is not None
    if isinstance(exception, GeneratorExit):
        if exception.__traceback__ is None:  # It ended one deferred await, no more.
            return False
        generator = exception.__traceback__.tb_frame
        return generator is body or generator in outward(sys._getframe(1))
    return True


def attach_aborted(record: PanicRecord, g: G) -> None:
    """Prepare an exception that has aborted others to leave its scope."""
    panic = _hidden_panic(record)
    if panic is not None and is_asyncio_cancellation(record.exception):
        # A cancelled task ends in silence, and only those that goerr started are watched.
        task = asyncio_task()
        if task is not None and task not in running:
            report = partial(_report, panic, record.requests)
            task.add_done_callback(report)
            task.get_loop().call_soon(_forget_if_used_up, task, record.requests, report)
    leave_on_traceback(record, g)


def take_lost_panic(record: PanicRecord) -> PanicRecord | None:
    """Return the panic that the interrupt at `record` would hide, marked as dealt with."""
    panic = _hidden_panic(record)
    if panic is not None:
        panic.recovered = True
        panic = PanicRecord(panic.exception, panic.link)
    return panic


def _hidden_panic(record: PanicRecord) -> PanicRecord | None:
    converted = record.converted
    return record.pending_panic() or (
        None if converted is None or converted.recovered else converted
    )


def _forget_if_used_up(task: Any, requests: int, report: object) -> None:
    if task.cancelling() < requests:  # A timeout has ended the cancellation, and the panic.
        task.remove_done_callback(report)


def _report(panic: PanicRecord, requests: int, task: Any) -> None:
    if task.cancelled() and task.cancelling() >= requests and not panic.recovered:
        panic.recovered = True
        message = "The task was cancelled during a panic, which nothing recovered"
        context = {"message": message, "exception": panic.exception, "task": task}
        task.get_loop().call_exception_handler(context)
