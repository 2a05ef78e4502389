"""What the process does about an exception that ends a goroutine which `go` started."""

import threading

from goerr._crash.handler import goroutine_exited, goroutine_failed
from goerr._goroutines.goroutine import cancellation, is_orderly_end


def thread_failed(exception: BaseException) -> None:
    try:
        goroutine_failed(exception)
    except SystemExit as request:  # From a crash handler.
        goroutine_exited(request)
    if isinstance(exception, SystemExit):
        goroutine_exited(exception)
    elif not (isinstance(exception, Exception) or is_orderly_end(exception)):
        _show(exception)


def task_failed(exception: BaseException) -> None:
    """As `thread_failed`. Raise if the task is to end with another exception."""
    if isinstance(exception, KeyboardInterrupt):  # It stops the loop, and so reaches main.
        return goroutine_failed(exception)
    thread_failed(exception)
    if isinstance(exception, SystemExit):
        # pytest has recorded the exit, so cancel this task instead of stopping its event loop.
        raise cancellation() from exception


def _show(exception: BaseException) -> None:
    """Print `exception` as `threading` would, since nobody may ever read the handle."""
    details = type(exception), exception, exception.__traceback__, threading.current_thread()
    threading.excepthook(threading.ExceptHookArgs(details))
