"""What the process does about an exception that ends a goroutine which `go` started."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from goerr._core.carrying import record_for
from goerr._core.g import running
from goerr._crash.handler import (
    fails_running_test,
    goroutine_exited,
    goroutine_failed,
    goroutine_panicked,
)
from goerr._goroutines.channel_errors import wraps_chan_broken
from goerr._goroutines.goroutine import cancellation, is_orderly_end
from goerr._goroutines.signals import is_signal

if TYPE_CHECKING:
    from asyncio import Task


class Process:
    """The `Owner` and `TaskOwner` of the goroutines that `go` starts."""

    ended = running.pop

    def count_in(self, task: Task[object]) -> None:
        """Nothing waits for it."""

    def admit(self, task: Task[object]) -> None:
        """There is no limit to wait for."""

    def returned(self, fn: object, result: object) -> None:
        """A failed `@boundary` has made its error a value, and the handle holds that."""

    def failed(self, exception: BaseException) -> None:
        try:
            if isinstance(exception, Exception):
                _panicked(exception)
            else:
                goroutine_failed(exception)
        except SystemExit as request:  # From a crash handler.
            goroutine_exited(request)
        if isinstance(exception, SystemExit):
            goroutine_exited(exception)
        elif not (isinstance(exception, Exception) or is_orderly_end(exception)):
            _show(exception)

    def task_failed(self, task: Task[object], exception: BaseException) -> None:
        on_main_thread = threading.current_thread() is threading.main_thread()
        if isinstance(exception, KeyboardInterrupt) or (is_signal(exception) and on_main_thread):
            return goroutine_failed(exception)  # It stops the loop, and so reaches main.
        self.failed(exception)
        if isinstance(exception, SystemExit):
            # pytest has recorded the exit, so cancel this task instead of stopping its event loop.
            raise cancellation() from exception


PROCESS = Process()


def _panicked(panic: Exception) -> None:
    """A broken channel is no crash, as its producer's own failure is the one to report.

    But if a deferred call met it during another panic, that panic is still a crash.
    """
    newest = record_for(panic)
    unrecovered = (record for record in newest if record.is_panic and not record.recovered)
    if not wraps_chan_broken(panic) or not all(wraps_chan_broken(r.exception) for r in unrecovered):
        goroutine_panicked(newest)


def _show(exception: BaseException) -> None:
    """Print `exception` as `threading` would, since nobody may ever read the handle."""
    if fails_running_test(exception):
        return
    details = type(exception), exception, exception.__traceback__, threading.current_thread()
    threading.excepthook(threading.ExceptHookArgs(details))
