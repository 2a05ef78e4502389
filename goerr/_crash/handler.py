"""What happens to an exception that nothing in a goroutine has stopped."""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import NoReturn, TypeAlias

from goerr._core.exceptions import UsageError, safe_text
from goerr._core.frames import caller_name
from goerr._core.g import current_g
from goerr._core.interrupts import take_lost_panic
from goerr._core.raising import link_contexts
from goerr._core.records import PanicRecord, record_for
from goerr._crash.exit import end_process
from goerr._crash.report import fatal_report, panic_report
from goerr._crash.stacks import own_frames, with_lines
from goerr._crash.stderr import write_stderr

CrashHandler: TypeAlias = Callable[[BaseException, str], object]

_handler: CrashHandler | None = None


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
    previous, _handler = _handler, handler
    return previous


def fatal(message: str, /) -> NoReturn:
    """Print `fatal error: message` and exit with status 2. No deferred call runs."""
    frames = with_lines(own_frames())
    end_process(2, partial(fatal_report, message, frames), run_atexit=False)


def goroutine_failed(exception: BaseException) -> None:
    """Crash for a panic. For an interrupt, print any panic that it would hide."""
    record = record_for(exception, current_g())
    if record.is_panic:
        _crash(record)
    elif (lost := take_lost_panic(record)) is not None:
        write_stderr(panic_report(lost))


def goroutine_exited(request: SystemExit) -> None:
    """End the process as `sys.exit` does on the main thread."""
    if runner := _test_runner():
        runner(panic_report(PanicRecord(request, None)))
    elif request.code is None or isinstance(request.code, int):
        end_process(request.code or 0, str, run_atexit=True)
    else:
        end_process(1, lambda: f"{safe_text(request.code)}\n", run_atexit=True)


def _test_runner() -> Callable[[str], object] | None:
    """Return where the pytest plugin takes the reports that would end its process."""
    runners: dict[int, Callable[[str], object]]
    runners = getattr(sys.modules.get("pytest_goerr"), "runners", {})
    return runners.get(os.getpid())


def _crash(record: PanicRecord) -> None:
    handler = _handler
    if handler is not None:
        try:
            handler(record.exception, panic_report(record))
            return
        except Exception as failure:  # Neither error may pass in silence.
            link_contexts([failure, record.exception])
            record = record_for(failure, current_g(), record)
    if runner := _test_runner():
        runner(panic_report(record))
    else:
        end_process(2, partial(panic_report, record), run_atexit=True)
