"""What a `Group` does about failures, and what its block ends with."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from threading import current_thread, main_thread
from typing import cast

from goerr._core.callables import COROUTINE_TYPES, returned_error
from goerr._core.cancellation import is_asyncio_cancellation
from goerr._core.carrying import record_for
from goerr._core.cpython import cancel_requests
from goerr._core.exceptions import is_goexit
from goerr._core.interrupts import take_lost_panic
from goerr._core.raising import hide_frame, throw
from goerr._core.records import PanicRecord
from goerr._crash.report import panic_report
from goerr._crash.stderr import write_stderr
from goerr._goroutines.callbacks import Callbacks
from goerr._goroutines.cancel_scope import CancelScope
from goerr._goroutines.failures import asks_to_stop, cause_cut_short, combine, panics_among
from goerr._goroutines.goroutine import (
    Args,
    Function,
    Kwargs,
    cancellation,
    cancellation_is_due,
    is_orderly_end,
    reject_coroutine,
)
from goerr._goroutines.overdue import OverdueReport
from goerr._goroutines.signals import is_signal


class State(Enum):
    """How far a group's block has got. A group can be cancelled in any state."""

    NEW = "not entered"
    BODY = "running its body"
    WAITING = "waiting for its children"
    CLOSED = "closed"


class Supervisor:
    """The `Owner` of a group's children.

    Any thread or signal handler may call it, so it takes no lock.
    """

    def __init__(self, on_error: Callable[[Exception], object] | None) -> None:
        self.state = State.NEW
        self.scope = CancelScope()
        self.callbacks = Callbacks()
        self.on_error = on_error
        self.failures = self.scope.failures
        self.parent_failure: BaseException | None = None  # The latest.
        self.outcome: BaseException | None = None  # What the block raises.
        self._report: OverdueReport | None = None
        self._earlier_cancels = 0  # Those that had reached the parent task when the block began.

    def begin(self, stop_children: Callable[[bool], None], *, blocks_thread: bool) -> None:
        self.state = State.BODY
        self._earlier_cancels = cancel_requests() - cancellation_is_due()
        self.scope.open(stop_children, blocks_thread=blocks_thread)

    # What the children report.

    def returned(self, fn: object, result: object) -> None:
        if (error := returned_error(fn, result)) is not None:
            try:
                throw(error)
            finally:
                hide_frame(error)

    def failed(self, exception: BaseException) -> None:
        record = record_for(exception)
        if (panic := exception if record.is_panic else self._hidden_by(record)) is not None:
            self._panicked(panic)
        if not record.is_panic and not is_orderly_end(exception):
            self.fail(exception)

    def fail(self, failure: BaseException) -> None:
        if self.state is State.CLOSED:  # A second Ctrl-C has ended the wait. Nobody will raise it.
            write_stderr(panic_report(PanicRecord(failure, None)))
            return
        self.failures.append(failure)
        self._report = self._report or OverdueReport()
        self.scope.cancel()

    def call_back(self, fn: Function, args: Args, kwargs: Kwargs) -> None:
        """Make a call that `on_cancel` was given."""
        try:
            result = fn(*args, **kwargs)
            if type(result) in COROUTINE_TYPES:
                reject_coroutine(fn, result)
            self.returned(fn, result)
        except BaseException as failure:
            if not is_orderly_end(failure):
                self.fail(failure)
            if is_signal(failure) and current_thread() is main_thread():
                raise  # It is meant for the code that cancelled the group.

    def report_if_overdue(self) -> float | None:
        """Print a failure that has waited too long. Return when to call again, if ever."""
        if (report := self._report) is None or not (failures := self.failures.copy()):
            return None
        if (seconds := report.seconds_left()) > 0:
            return seconds
        failure = (panics_among(failures) or failures)[0]
        report.print_once(failure, self.scope, in_body=self.state is State.BODY)
        return None

    def _panicked(self, exception: BaseException) -> None:
        if self.on_error is None:
            return self.fail(exception)
        try:
            self.on_error(cast(Exception, exception))  # No panic is an interrupt.
        except BaseException as failure:
            # If a cancellation has cut the handler short, nothing has dealt with the panic.
            self.fail(exception if is_asyncio_cancellation(failure) else failure)
        finally:
            del exception  # The traceback of a failure holds this frame.

    def _hidden_by(self, interrupt: PanicRecord) -> BaseException | None:
        """Return the panic that `interrupt` has cut short, if there is one."""
        if (lost := take_lost_panic(interrupt)) is not None:
            return lost.exception
        return cause_cut_short(interrupt.exception, [s.failures for s in self.scope.lineage])

    # What the parent reports, and gets.

    def body_ended(self, body: BaseException | None) -> None:
        if self.state is State.BODY:
            self.state = State.WAITING
        if body is None or is_goexit(body) or self.parent_failure is not None:
            return  # Nothing to note, or noted already.
        if not self._caused(body):
            self.parent_failed(body)
        elif (lost := self._hidden_by(record_for(body))) is not None:
            self.parent_failed(lost)

    def parent_failed(self, failure: BaseException) -> None:
        self.failures.append(failure)
        self.parent_failure = failure
        if isinstance(failure, Exception):
            self._report = self._report or OverdueReport()
        self.scope.cancel()

    def conclude(self, body: BaseException | None) -> bool:
        """Raise what the block ends with, or report whether to swallow `body`."""
        self.state = State.CLOSED
        self.scope.close()
        self.callbacks.discard()
        if self.scope.interrupted and self._would_hide_interruption(body):
            self.failures.append(cancellation())
        self.outcome = combine(self.failures, body)
        if self.outcome is None or self.outcome is body:
            return self.outcome is not body
        try:
            throw(self.outcome)
        except BaseException as outcome:
            hide_frame(outcome)
            raise

    def forget(self) -> None:
        """Drop every exception, as its traceback leads back here."""
        self.failures = self.scope.failures = []
        self.parent_failure = self.outcome = None

    def _would_hide_interruption(self, body: BaseException | None) -> bool:
        """Report whether the parent could carry on as if nothing had asked it to stop."""
        if any(map(asks_to_stop, self.failures)):
            return False
        is_leaving = isinstance(body, GeneratorExit) or is_goexit(body)
        return bool(panics_among(self.failures)) or not is_leaving

    def _caused(self, exception: BaseException) -> bool:
        """Report whether `exception` is this group's own cancellation, and no other."""
        ours = self.scope.cancelled and is_asyncio_cancellation(exception)
        return ours and cancel_requests() <= self._earlier_cancels
