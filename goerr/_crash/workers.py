"""End the `multiprocessing` workers of a process that crashes. They would wait for ever."""

from contextlib import suppress

from goerr._crash.cpython import make_daemon, own_worker_processes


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
