"""The calls that `group.on_cancel` has been given."""

import os
import time
from collections import deque
from collections.abc import Callable
from threading import get_ident

from goerr._core.cpython import guarded_in_loops

_POLL_SECONDS = 0.001


class Callbacks:
    """Makes each call once, in order, whichever threads cancel the group."""

    __slots__ = ("_callers", "_finished", "_pending")

    def __init__(self) -> None:
        self._pending: deque[tuple[Callable[[], None], int]] = deque()
        self._callers: set[int] = set()  # The threads that are making calls.
        self._finished = False

    def add(self, callback: Callable[[], None]) -> None:
        self._pending.append((callback, os.getpid()))

    @guarded_in_loops
    def call_pending(self) -> None:
        thread = get_ident()
        if thread in self._callers:  # A callback has cancelled the group again, or has failed.
            return
        try:
            self._callers.add(thread)
            while not self._finished:
                try:
                    callback, process = self._pending.popleft()
                except IndexError:
                    return
                if process == os.getpid():  # A forked child must not stop its parent's work.
                    callback()
        finally:
            self._callers.discard(thread)

    def wait(self) -> None:
        """Start no more calls, and wait for one that a thread outside the group is making."""
        self.discard()
        while self._callers - {get_ident()}:
            time.sleep(_POLL_SECONDS)

    def discard(self) -> None:
        self._finished = True
        self._pending.clear()
