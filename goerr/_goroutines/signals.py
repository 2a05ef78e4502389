"""Ctrl-C and SIGTERM: turning them into exceptions, and living with where those land."""

import _thread
import queue
import signal
import threading
from collections.abc import Callable
from itertools import dropwhile, takewhile
from typing import Any, NoReturn

from goerr._core.cancellation import is_asyncio_cancellation
from goerr._goroutines.failures import history

_TERMINATED = 128 + signal.SIGTERM


def raise_interrupt(number: int, frame: object = None) -> NoReturn:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(_TERMINATED)


class Handling:
    """Gives signals to `handler` for one block, unless the program handles them."""

    def __init__(self, handler: Callable[[int, Any], None], *numbers: int) -> None:
        self._handler = handler
        on_main = threading.current_thread() is threading.main_thread()
        self._previous = {number: signal.getsignal(number) for number in numbers if on_main}

    def __enter__(self) -> None:
        for number, previous in self._previous.items():
            default = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            if previous is default or previous is raise_interrupt:
                signal.signal(number, self._handler)

    def __exit__(self, *details: object) -> None:
        for number, previous in self._previous.items():
            if signal.getsignal(number) is self._handler:
                signal.signal(number, previous)


def is_second_signal(exception: BaseException | None) -> bool:
    """Report whether `exception` is a Ctrl-C or SIGTERM that came during another."""
    return is_signal(exception) and sum(map(is_signal, history(exception))) > 1


def follows_second_signal(exception: BaseException | None, since: BaseException | None) -> bool:
    """Report whether `exception` is a cancellation that a second Ctrl-C has caused.

    Under asyncio the first is a cancellation. The second stops the loop, and its runner
    then cancels every task. What happened up to the exception `since` does not count.
    """
    recent = takewhile(lambda link: link is not since, history(exception))
    before_signal = dropwhile(lambda link: not is_signal(link), recent)
    cancelled = exception is not None and is_asyncio_cancellation(exception)
    return cancelled and any(map(is_asyncio_cancellation, before_signal))


def is_signal(exception: BaseException | None) -> bool:
    if isinstance(exception, SystemExit):
        return exception.code == _TERMINATED
    return isinstance(exception, KeyboardInterrupt)


def call_sheltered(fn: Callable[[], None]) -> None:
    """Call `fn` where no signal can cut it short. The wait for it can still be cut.

    `Thread.start` needs this: an interrupt inside it can leave the new thread stuck, or
    come out as a `RuntimeError` about a lock.
    """
    if threading.get_ident() != threading.main_thread().ident:
        return fn()
    outcome: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def call() -> None:
        try:
            fn()
            outcome.put(None)
        except BaseException as failure:
            outcome.put(failure)

    _thread.start_new_thread(call, ())
    if (failure := outcome.get()) is not None:
        raise failure
