"""The exceptions that stand for Ctrl-C and SIGTERM, and a way to keep them out of a call."""

import _thread
import queue
import signal
import threading
from collections.abc import Callable
from itertools import dropwhile, takewhile
from typing import NoReturn

from goerr._core.cancellation import is_asyncio_cancellation
from goerr._goroutines.failures import history

_TERMINATED = 128 + signal.SIGTERM


def raise_interrupt(number: int) -> NoReturn:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(_TERMINATED)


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
    """Call `fn` off the main thread, so that a signal interrupts only our wait for it.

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
