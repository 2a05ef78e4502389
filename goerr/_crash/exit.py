"""End the process at once, as Go does, without losing text that was already written."""

import atexit
import os
import signal
import threading
import time
from contextlib import suppress
from functools import cache
from typing import NoReturn

from goerr._core.cpython import (
    call_as_a_worker_ends,
    close_process_pools,
    handled_exceptions,
    leave_event_loop,
    run_atexit_handlers,
)
from goerr._core.g import g_of_thread, running
from goerr._crash.flushing import flush_everything, flush_stdout
from goerr._crash.forks import in_forked_child
from goerr._crash.stderr import Report, ReportWriter
from goerr._crash.watchdog import TIME_LIMIT, Step, Watchdog
from goerr._crash.workers import kill_workers, let_workers_start, stop_workers_at_exit

_SECONDS_FOR_PANICS = 1.0
_POLL_SECONDS = 0.01

# Who is ending the process: a crash, or `None` for a normal exit. The first to `setdefault`
# wins. It is keyed by process id, so a child that is forked meanwhile starts with no entry.
_exits: dict[int, Watchdog | None] = {}
_main_ran_handlers: set[int] = set()  # Process ids, likewise.


def end_process(
    status: int, report: Report, *, run_atexit: bool, notify: Step | None = None
) -> NoReturn:
    """Write `report`, call `notify`, clean up and exit. Only the first caller gets to."""
    _ignore_signals()
    watchdog = Watchdog(status)
    first = _exits.setdefault(os.getpid(), watchdog)
    if first is None and _on_main_thread():
        _exits[os.getpid()] = watchdog  # A finalizer has crashed, late in a normal exit.
    elif first is not watchdog:
        if first is not None and is_ending_here():
            first.flush_and_exit()  # A hook or an `atexit` handler has crashed in turn.
        _wait_for_the_end()
    try:
        writer = ReportWriter(report)
        steps: list[Step] = [flush_stdout, writer.write_heading, writer.write_rest]
        steps += [leave_event_loop, notify] if notify else [leave_event_loop]
        steps += [let_workers_start, *_cleanup_steps(run_atexit)]
        if hasattr(os, "register_at_fork"):  # A worker that started now would be left behind.
            os.register_at_fork(before=_hold_other_threads)
        watchdog.run(steps, last_words=writer.rescue_heading)
    finally:
        watchdog.exit()


def is_ending_here() -> bool:
    """Report whether `end_process` is what has called us, through a hook or a handler."""
    watchdog = _exits.get(os.getpid())
    return watchdog is not None and threading.get_ident() in watchdog.threads


def _cleanup_steps(run_atexit: bool) -> list[Step]:
    if in_forked_child():
        return [close_process_pools]
    if _main_is_exiting():
        # Main runs the handlers. No flush may come before it has finished: the search for
        # files holds every object, and would keep `_LastHandler` from being freed.
        seconds = TIME_LIMIT if run_atexit and not _on_main_thread() else 10 * _POLL_SECONDS
        return [stop_workers_at_exit, lambda: _wait_for_main(seconds)]
    atexit.register(_hold_other_threads)  # In case main gets there before the watchdog starts.
    if not run_atexit:
        return [close_process_pools]
    # Flush before the handlers too, as one may hang or end the process. If they are late,
    # a worker may be ignoring SIGTERM, and killing it lets the remaining handlers run.
    return [flush_everything, stop_workers_at_exit, run_atexit_handlers, kill_workers]


def _ignore_signals() -> None:
    """Keep Ctrl-C and SIGTERM from cutting the report short. The time limit still holds."""
    with suppress(ValueError):  # Only the main thread gets signals, and may set handlers.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *details: None)  # Subprocesses would inherit SIG_IGN.


def _on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def _main_is_exiting() -> bool:
    return all(thread.daemon or not thread.is_alive() for thread in threading.enumerate())


def _wait_for_main(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while os.getpid() not in _main_ran_handlers and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _hold_other_threads() -> None:
    if os.getpid() in _exits and not is_ending_here():
        _wait_for_the_end()


def _wait_for_the_end() -> NoReturn:
    while True:
        with suppress(BaseException):
            time.sleep(TIME_LIMIT)
        if (watchdog := _exits[os.getpid()]) is not None:
            watchdog.exit()  # It could start no thread to keep the time.


@cache
def guard_exit() -> None:
    """Make a normal exit mind the goroutines. The first `go` calls this."""
    atexit.register(_LastHandler().arm)
    call_as_a_worker_ends(_let_a_forked_child_crash)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=running.clear)


class _LastHandler:
    """Runs after every `atexit` handler, whenever those were registered.

    `atexit` drops its handlers once all have run, which calls `__del__`. It also drops
    them, without running them, in a child of `multiprocessing`; then nothing is armed.
    """

    def __init__(self) -> None:
        self._armed = False

    def arm(self) -> None:
        self._armed = True

    def __del__(self) -> None:
        if not self._armed or is_ending_here():
            return
        _main_ran_handlers.add(os.getpid())
        if running:
            _let_panics_finish()
            flush_everything()
        if _exits.setdefault(os.getpid(), None) is not None:
            _wait_for_the_end()


def _let_a_forked_child_crash() -> None:
    if in_forked_child():
        if running:
            _let_panics_finish()
        _hold_other_threads()


def _let_panics_finish() -> None:
    """As in Go, a goroutine that is running its defers gets a moment to crash."""
    deadline = time.monotonic() + _SECONDS_FOR_PANICS
    time.sleep(_POLL_SECONDS)
    while time.monotonic() < deadline and _any_is_unwinding():
        time.sleep(_POLL_SECONDS)


def _any_is_unwinding() -> bool:
    handled = handled_exceptions()
    goroutines = [thread for thread in threading.enumerate() if g_of_thread(thread).origin]
    return any(isinstance(handled.get(thread.ident or 0), Exception) for thread in goroutines)
