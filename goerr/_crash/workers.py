"""End the `multiprocessing` workers of a process that crashes. They would wait for ever."""

import time
from contextlib import suppress

from goerr._core.cpython import has_unstarted_process, make_daemon, own_worker_processes

_SECONDS_TO_START = 0.5
_POLL_SECONDS = 0.005


def let_workers_start() -> None:
    """Wait for a `Process.start()` on another thread. Until it returns, no list has the worker.

    A `Process` that nobody is starting looks the same, so the wait is short.
    """
    deadline = time.monotonic() + _SECONDS_TO_START
    while time.monotonic() < deadline:
        with suppress(RuntimeError):  # Another thread has made a `Process` while we looked.
            if not has_unstarted_process():
                return
        time.sleep(_POLL_SECONDS)


def stop_workers_at_exit() -> None:
    """Make the `atexit` handler of `multiprocessing` terminate every worker.

    It would wait for those of a `ProcessPoolExecutor`, which nobody has told to stop, and
    the handlers after it would never run.
    """
    for process in own_worker_processes():
        make_daemon(process)


def kill_workers() -> None:
    for process in own_worker_processes():
        with suppress(Exception):  # Another thread has just closed it.
            process.kill()
