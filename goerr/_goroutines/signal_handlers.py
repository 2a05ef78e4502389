"""Install `run`'s signal handlers for one block, and keep them out of forked children."""

import _thread
import os
import signal
import threading
import time
from collections.abc import Callable
from functools import cache
from types import FrameType

_DEFAULT_HANDLERS: dict[int, Callable[[int, FrameType | None], object] | signal.Handlers] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}
_RESEND_AFTER_SECONDS = 0.02

_fork = threading.local()  # `holds_sigterm` is true on a thread that is inside `os.fork`.


class Handling:
    """Gives signals to `handler` for one block, unless the program handles them.

    With `replaceable`, a block inside this one takes the signals over.
    """

    def __init__(
        self, handler: Callable[[int], None], *numbers: int, replaceable: bool = False
    ) -> None:
        self._handler = handler
        self._replaceable = replaceable
        on_main = threading.current_thread() is threading.main_thread()
        self._previous = {number: signal.getsignal(number) for number in numbers if on_main}

    def __enter__(self) -> None:
        for number, previous in self._previous.items():
            is_replaceable = isinstance(previous, Handling) and previous._replaceable
            if is_replaceable or previous is _DEFAULT_HANDLERS[number]:
                _watch_forks()
                signal.signal(number, self)

    def __exit__(self, *details: object) -> None:
        for number, previous in self._previous.items():
            if signal.getsignal(number) is self:
                signal.signal(number, previous)

    def __call__(self, number: int, frame: object) -> None:
        if getattr(_fork, "holds_sigterm", False):
            # We were called inside a fork hook, where Python would discard an exception.
            _thread.start_new_thread(_resend, (number,))
        else:
            self._handler(number)


def _resend(number: int) -> None:
    time.sleep(_RESEND_AFTER_SECONDS)
    signal.pthread_kill(threading.main_thread().ident or 0, number)


@cache
def _watch_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_hold_sigterm, after_in_parent=_release_sigterm, after_in_child=_reset_handlers
        )


def _hold_sigterm() -> None:
    """Keep a SIGTERM that is sent to a new child waiting until the child has its default.

    Python drops a signal that reaches one of its handlers during the fork, so the child
    would survive `process.start(); process.terminate()`.
    """
    if isinstance(signal.getsignal(signal.SIGTERM), Handling):
        _fork.holds_sigterm = True
        if signal.SIGTERM in signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]):
            _fork.holds_sigterm = False  # The program had blocked it, so it stays blocked.


def _release_sigterm() -> None:
    if getattr(_fork, "holds_sigterm", False):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        _fork.holds_sigterm = False


def _reset_handlers() -> None:
    for number, default in _DEFAULT_HANDLERS.items():
        if isinstance(signal.getsignal(number), Handling):
            signal.signal(number, default)
    _release_sigterm()
