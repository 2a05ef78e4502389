"""What happens to an exception that nothing in a goroutine has stopped."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from types import FrameType, TracebackType
from typing import NoReturn, Protocol, TypeAlias

from goerr._core.callables import is_async
from goerr._core.carrying import record_for
from goerr._core.exceptions import UsageError, safe_text
from goerr._core.frames import caller_name, is_internal
from goerr._core.interrupts import take_lost_panic
from goerr._core.raising import link_contexts
from goerr._core.records import PanicRecord
from goerr._crash.exit import end_process
from goerr._crash.report import fatal_report, lazy_panic_report, other_panics, panic_report
from goerr._crash.stacks import own_frames, with_lines
from goerr._crash.stderr import Report, write_stderr

CrashHandler: TypeAlias = Callable[[BaseException, str], object]
ExceptHook: TypeAlias = Callable[[type[BaseException], BaseException, TracebackType | None], object]


class TestRun(Protocol):
    """What the pytest plugin offers, so that a crash fails a test and the run goes on."""

    def add_crash(self, report: str) -> None: ...

    def is_failure(self, exception: BaseException) -> bool:
        """Report whether `exception`, although it is no panic, means that a test has failed."""


_handler: CrashHandler | None = None
_delayed_panics: list[PanicRecord] = []


def set_crash_handler(handler: CrashHandler | None, /) -> CrashHandler | None:
    """Call `handler(exception, report)` instead of crashing. Return the previous one.

    The goroutine's handle then holds the exception, and `run` raises it. `None` restores
    the crash.
    """
    global _handler
    if handler is not None and not callable(handler):
        raise UsageError(
            f"set_crash_handler() in {caller_name()} needs a function or None, but got "
            f"{type(handler).__qualname__}. Write `set_crash_handler(handler)`."
        )
    if handler is not None and is_async(handler):
        raise UsageError(
            f"set_crash_handler() in {caller_name()} got an async function, which nothing would "
            "await. Pass a plain one; it may hand the report to a task."
        )
    previous, _handler = _handler, handler
    return previous


def fatal(message: str, /) -> NoReturn:
    """Print `fatal error: message` and exit with status 2. No deferred call runs."""
    end_process(2, fatal_report(message, with_lines(own_frames())), run_atexit=False)


def goroutine_failed(exception: BaseException) -> None:
    """Crash for a panic. For an interrupt, print any panic that it would hide."""
    record = record_for(exception)
    if record.is_panic:
        goroutine_panicked(record)
    elif (lost := take_lost_panic(record)) is not None:
        write_stderr(panic_report(lost))


def goroutine_panicked(record: PanicRecord) -> None:
    """Crash, unless the program's handler or a test run takes the panic."""
    if (unhandled := call_crash_handler(record)) is None:
        return
    if tests := _test_run():
        tests.add_crash(panic_report(unhandled))
    else:
        crash(unhandled, sys.excepthook)


def goroutine_exited(request: SystemExit) -> None:
    """End the process as `sys.exit` does on the main thread, but never hide a panic of `main`."""
    if tests := _test_run():
        return tests.add_crash(panic_report(PanicRecord(request, None)))
    if request.code is None or isinstance(request.code, int):
        status, report = _as_c_int(request.code or 0), Report(str, "")
    else:
        status, report = 1, Report(lambda: f"{safe_text(request.code)}\n", "")
    if delayed := _delayed_panics.copy():
        status, report = status or 2, report._replace(sections=other_panics(delayed))
    end_process(status, report, run_atexit=True)


def fails_running_test(exception: BaseException) -> bool:
    """If `exception` is what `pytest.fail` raises, fail the running test and return True."""
    tests = _test_run()
    if tests is None or not tests.is_failure(exception):
        return False
    tests.add_crash(panic_report(PanicRecord(exception, None)))
    return True


def has_crash_handler() -> bool:
    return _handler is not None


def call_crash_handler(record: PanicRecord) -> PanicRecord | None:
    """Offer a panic to the program's handler. Return what is left to crash with, if anything."""
    handler = _handler
    if handler is None:
        return record
    try:
        handler(record.exception, panic_report(record))
    except Exception as failure:  # Neither error may pass in silence.
        link_contexts([failure, record.exception])
        return record_for(failure, record)
    return None


def crash(record: PanicRecord, hook: ExceptHook, root: FrameType | None = None) -> NoReturn:
    """Report a panic, with its stack down to `root`, tell the program's `hook`, and exit."""
    exception = record.exception
    report = lazy_panic_report(record, root)
    report = report._replace(sections=chain(report.sections, other_panics(_delayed_panics.copy())))
    traceback = exception.__traceback__
    while traceback and traceback.tb_next and is_internal(traceback.tb_frame):
        traceback = traceback.tb_next  # It holds the arguments of `go`, which may be secret.
    notify = partial(hook, type(exception), exception, traceback)
    end_process(2, report, run_atexit=True, notify=None if hook is sys.__excepthook__ else notify)


@contextmanager
def delaying(panic: PanicRecord) -> Iterator[None]:
    """Keep a panic that is raised after this block from being lost to a signal or a crash."""
    _delayed_panics.append(panic)
    try:
        yield
    except BaseException:
        write_stderr(panic_report(panic))
        raise
    finally:
        _delayed_panics.remove(panic)


def _test_run() -> TestRun | None:
    # The plugin cannot register itself: it must not import goerr into other projects' runs.
    runs: dict[int, TestRun] = getattr(sys.modules.get("pytest_goerr"), "runs", {})
    return runs.get(os.getpid())


def _as_c_int(status: int) -> int:
    """Cut `status` down as `sys.exit` does. `os._exit` would refuse a large one."""
    return (status + 2**31) % 2**32 - 2**31 if -(2**63) <= status < 2**63 else -1
