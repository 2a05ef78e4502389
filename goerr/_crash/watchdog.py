"""Run the last steps of a process in order, and end it on time even if some of them hang."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn, TypeAlias

from goerr._crash.flushing import flush_everything, start_thread
from goerr._crash.workers import kill_workers

Step: TypeAlias = Callable[[], object]

TIME_LIMIT = 4.8  # In seconds, for the steps and the last flush.
_TIME_FOR_STEPS = 4.0
_SHARE_FOR_ONE_STEP = 0.75  # Of the time that is left.
_POLL_SECONDS = 0.02


class Watchdog:
    """Runs the steps on the calling thread, where hooks and handlers expect to be called.

    A second thread watches the clock. When a step has used its share of the time, that
    step carries on, and a new thread takes over the steps after it.
    """

    def __init__(self, status: int) -> None:
        self.threads = {threading.get_ident()}  # Those that run steps.
        self._status = status
        self._began = time.monotonic()
        self._pending: deque[Step] = deque()
        self._unfinished: list[Step] = []
        self._overdue_at = self._began + TIME_LIMIT
        self._takeovers = 0

    def run(self, steps: Sequence[Step], last_words: Step) -> NoReturn:
        """Run `steps` and exit. Call `last_words` if time runs out with no thread to spare."""
        try:
            self._pending.extend(steps)
            self._unfinished.extend(steps)
            # Not a daemon, so that main waits for it rather than exit with its own status.
            if start_thread(self._watch, daemon=False) is None:
                self._set_alarm(last_words)
            self._run_steps()
            while self._unfinished and self._elapsed() < _TIME_FOR_STEPS:
                time.sleep(_POLL_SECONDS)
        finally:
            self.flush_and_exit()

    def flush_and_exit(self) -> NoReturn:
        try:
            flush_everything()
        finally:
            self.exit()

    def exit(self) -> NoReturn:
        try:
            kill_workers()
        finally:
            os._exit(self._status)

    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _run_steps(self) -> None:
        self.threads.add(threading.get_ident())
        takeovers = self._takeovers
        while self._pending and takeovers == self._takeovers:
            time_left = _TIME_FOR_STEPS - self._elapsed()
            self._overdue_at = time.monotonic() + time_left * _SHARE_FOR_ONE_STEP
            with suppress(BaseException):  # Even `sys.exit` in a hook leaves the status alone.
                step = self._pending.popleft()
                try:
                    step()
                finally:
                    self._unfinished.remove(step)

    def _watch(self) -> None:
        try:
            while self._elapsed() < _TIME_FOR_STEPS:
                time.sleep(_POLL_SECONDS)
                if self._pending and time.monotonic() > self._overdue_at:
                    self._take_over()
            start_thread(self.flush_and_exit, daemon=True)
            time.sleep(max(0, TIME_LIMIT - self._elapsed()))
        finally:
            self.exit()

    def _take_over(self) -> None:
        self._overdue_at = self._began + TIME_LIMIT  # Until the next step sets it.
        self._takeovers += 1
        if start_thread(self._run_steps, daemon=True) is None:
            self._takeovers -= 1

    def _set_alarm(self, last_words: Step) -> None:
        """With no thread to watch the clock, have the system interrupt a step that hangs.

        Only the main thread can install a handler. Elsewhere the signal itself ends the
        process, which loses the status but is better than hanging.
        """

        def on_alarm(*details: object) -> NoReturn:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_REAL, TIME_LIMIT - _TIME_FOR_STEPS)
                last_words()
            finally:
                self.exit()

        if hasattr(signal, "setitimer"):
            on_main = threading.current_thread() is threading.main_thread()
            if on_main:
                signal.signal(signal.SIGALRM, on_alarm)
            signal.setitimer(signal.ITIMER_REAL, _TIME_FOR_STEPS if on_main else TIME_LIMIT + 0.1)
