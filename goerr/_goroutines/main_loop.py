"""The event loop of an async `main`."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from goerr._crash.flushing import start_thread

_SECONDS_TO_CLOSE = 4.8
_POLL_SECONDS = 0.002
_SIGNAL_CHECK_SECONDS = 0.1


class MainLoop:
    """As `asyncio.Runner`, but it can also close with a time limit."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner()
        self._loop = self._runner.get_loop()
        # asyncio has no way to wait for its own default executor with a time limit on
        # Python 3.11 or under uvloop. This one is the same, and starts no thread until used.
        self._executor = ThreadPoolExecutor(thread_name_prefix="asyncio")
        self._loop.set_default_executor(self._executor)

    def run(self, main: Coroutine[Any, Any, object]) -> object:
        if threading.current_thread() is threading.main_thread():
            self._wake_for_signals()
        return self._runner.run(main)

    def close(self) -> None:
        self._runner.close()

    def close_soon(self) -> None:
        """As `close`, but abandon the tasks and executor threads that take too long."""
        deadline = time.monotonic() + _SECONDS_TO_CLOSE
        try:
            self._cancel_tasks(deadline)
            self._wait({self._loop.create_task(self._loop.shutdown_asyncgens())}, deadline)
            self._loop.run_until_complete(self._join_executor(deadline))
        finally:
            asyncio.set_event_loop(None)
            self._loop.close()

    def _wake_for_signals(self) -> None:
        """Wake the loop now and then, so that Python can run a signal's handler.

        A signal that lands on another thread, or just before the loop goes to sleep, does
        not wake it. `signal.set_wakeup_fd` would, but `loop.add_signal_handler` replaces
        that, and a forked child would inherit it.
        """
        self._loop.call_later(_SIGNAL_CHECK_SECONDS, self._wake_for_signals)

    def _cancel_tasks(self, deadline: float) -> None:
        tasks = asyncio.all_tasks(self._loop)
        for task in tasks:
            task.cancel()
        self._wait(tasks, deadline)
        for task in tasks:
            if task.done() and not task.cancelled() and (failure := task.exception()) is not None:
                message = "unhandled exception while run() was cancelling the remaining tasks"
                context = {"message": message, "exception": failure, "task": task}
                self._loop.call_exception_handler(context)

    def _wait(self, tasks: set[asyncio.Task[Any]], deadline: float) -> None:
        if tasks:
            self._loop.run_until_complete(asyncio.wait(tasks, timeout=deadline - time.monotonic()))

    async def _join_executor(self, deadline: float) -> None:
        """The loop must keep running meanwhile, as a thread may be waiting for it."""
        joining = start_thread(self._executor.shutdown, daemon=True)
        while joining is not None and joining.is_alive() and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
