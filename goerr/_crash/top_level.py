"""Let a panic leave `run`, and make it the crash only if it reaches the top of the program."""

import sys
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import NoReturn, TypeVar

from goerr._core.carrying import record_for
from goerr._core.cpython import last_uncaught
from goerr._core.g import current_g
from goerr._core.interrupts import attach_aborted
from goerr._core.raising import throw
from goerr._core.records import PanicRecord
from goerr._crash.exit import is_ending_here
from goerr._crash.handler import ExceptHook, call_crash_handler, crash, has_crash_handler
from goerr._crash.tracebacks import traceback_frames

T = TypeVar("T")


def call_main(main: Callable[[], T]) -> T:
    """Return `main()`. A panic goes to the crash handler, if there is one, and to our caller.

    Our caller may catch it, so goerr keeps no reference to it. The hook recognises it by
    this frame on its traceback, and reads `is_crash` there.
    """
    __tracebackhide__ = True
    try:
        return main()
    except Exception as panic:
        unhandled = None
        if has_crash_handler():
            unhandled = call_crash_handler(record_for(panic))
            if unhandled is None:
                raise
        is_crash = True  # noqa: F841
        if not isinstance(sys.excepthook, _CrashHook):
            sys.excepthook = _CrashHook(sys.excepthook)
        if unhandled is None:
            raise
        raise_again(unhandled)  # The handler has failed.


def raise_again(record: PanicRecord) -> NoReturn:
    """Raise a panic that was caught, with the earlier panics that its report must show."""
    __tracebackhide__ = True
    exception = record.exception
    if record.link is not None:
        attach_aborted(record, current_g())
    try:
        throw(exception)
    finally:
        del exception, record  # The traceback holds this frame.


class _CrashHook:
    """A `sys.excepthook` that passes on every exception but a panic that has left `run`."""

    def __init__(self, previous: ExceptHook) -> None:
        self._previous = previous

    def __call__(
        self, kind: type[BaseException], exception: BaseException, traceback: TracebackType | None
    ) -> None:
        if is_ending_here():  # The crash is calling the program's hook. The report is out.
            if self._previous is not sys.__excepthook__:
                self._previous(kind, exception, traceback)
        elif _ends_the_program(exception) and (root := _frame_of_run(exception)):
            crash(record_for(exception), self._previous, root)
        else:
            self._previous(kind, exception, traceback)


def _ends_the_program(exception: BaseException) -> bool:
    """Prompts, GUI toolkits and loggers call the hook too, and then carry on."""
    if hasattr(sys, "ps1") or sys.flags.inspect or last_uncaught() is not exception:
        return False
    traceback = exception.__traceback__
    return traceback is not None and traceback.tb_frame.f_back is None


def _frame_of_run(exception: BaseException) -> FrameType | None:
    for frame, _ in traceback_frames(exception):
        if frame.f_code is call_main.__code__:
            return frame if frame.f_locals.get("is_crash") else None
    return None
