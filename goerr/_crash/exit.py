"""End the process at once, as Go does, without losing text that was already written."""

import atexit
import gc
import io
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from itertools import chain, compress, repeat
from operator import call
from typing import Any, NoReturn

from goerr._core.g import g_of, running
from goerr._crash.stderr import write_stderr

# In seconds. A crash takes at most PATIENCE, and then one more round of flushing.
_PATIENCE = 3.5
_FLUSH_TIME = 1.0
_STUCK_AFTER = 0.1

_ending = threading.Lock()  # Taken for good by whoever ends the process.
_ender: int | None = None
_status = 0
_handlers_done = threading.Event()


def end_process(status: int, message: Callable[[], str], *, run_atexit: bool) -> NoReturn:
    """Print `message()`, flush everything and exit. Only the first caller gets to."""
    global _ender, _status
    if not _ending.acquire(blocking=False):
        if _ender != threading.get_ident():
            _park()
        _give_up()  # An `atexit` handler has failed in turn.
    try:
        _ender, _status = threading.get_ident(), status
        main_runs_handlers = _main_is_exiting()
        if not main_runs_handlers:
            atexit.register(_hold_main)
        # Not a daemon, so that main waits for it rather than exit with its own status.
        _start(_watchdog, daemon=False)
        _attempt([lambda: sys.stdout.flush()], _STUCK_AFTER)
        write_stderr(message())
        if main_runs_handlers:
            # No flush yet: listing all objects would keep `_LastHandler` from stopping main.
            _handlers_done.wait(_PATIENCE if run_atexit else _STUCK_AFTER)
        elif run_atexit:
            flush_everything()  # Also before, as a handler may hang or end the process.
            atexit._run_exitfuncs()
        flush_everything()
    finally:
        os._exit(status)


def flush_everything() -> None:
    """Flush every logging handler and open file. Other goroutines may still use them."""
    handler = getattr(sys.modules.get("logging"), "Handler", ())
    kinds: Any = handler, io.IOBase.__base__  # Handlers go first, as they write to files.
    found = _instances_of(kinds)
    for kind in kinds:
        _attempt([item.flush for item in found if issubclass(type(item), kind)], _FLUSH_TIME / 2)


def _instances_of(kinds: Any) -> list[Any]:
    """Search all objects, with no line of Python running while we hold them.

    Any line could let another thread in. One that is building a tuple would find it
    shared, and fail with a `SystemError`.
    """
    everything: list[Any] = []
    found: list[Any] = []
    listed = chain.from_iterable(map(call, [gc.get_objects]))
    wanted = compress(everything, map(issubclass, map(type, everything), repeat(kinds)))
    steps: Any = partial(everything.extend, listed), partial(found.extend, wanted), everything.clear
    gc.unfreeze()  # Frozen objects are not listed.
    list(map(call, steps))
    return found


@cache
def guard_exit() -> None:
    """Make a normal exit mind the goroutines. The first `go` calls this."""
    atexit.register(_LastHandler().arm)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=running.clear)


class _LastHandler:
    """`atexit` lets go of its handlers once all have run, so `__del__` comes last."""

    armed = False

    def arm(self) -> None:
        self.armed = True

    def __del__(self) -> None:
        if not self.armed or _ender == threading.get_ident():
            return
        _handlers_done.set()
        if running:
            _let_panics_finish()
            flush_everything()
        if not _ending.acquire(timeout=_PATIENCE + _FLUSH_TIME):
            os._exit(_status)


def _let_panics_finish() -> None:
    """As in Go, a goroutine that is running its defers gets a moment to crash."""
    deadline = time.monotonic() + _FLUSH_TIME
    time.sleep(0.01)
    while time.monotonic() < deadline and _any_is_unwinding():
        time.sleep(0.01)


def _any_is_unwinding() -> bool:
    handled: dict[Any, Any] = sys._current_exceptions()
    if sys.version_info < (3, 12):
        handled = {ident: details[1] for ident, details in handled.items()}
    goroutines = [thread for thread in threading.enumerate() if g_of(thread).origin is not None]
    return any(isinstance(handled.get(thread.ident), Exception) for thread in goroutines)


def _main_is_exiting() -> bool:
    return all(thread.daemon or not thread.is_alive() for thread in threading.enumerate())


def _hold_main() -> None:
    if _ender != threading.get_ident():
        _park()


def _park() -> None:
    while True:
        with suppress(BaseException):
            time.sleep(_PATIENCE)


def _watchdog() -> None:
    time.sleep(_PATIENCE)
    _give_up()


def _give_up() -> NoReturn:
    try:
        flush_everything()
    finally:
        os._exit(_status)


def _attempt(jobs: Iterable[Callable[[], object]], seconds: float) -> None:
    """Run `jobs` for at most `seconds`. One that hangs does not hold up the rest."""
    pending = deque(jobs)

    def work() -> None:
        while pending:
            with suppress(BaseException):
                pending.popleft()()

    deadline = time.monotonic() + seconds
    workers = []
    while pending and time.monotonic() < deadline:
        worker = _start(work, daemon=True)
        if worker is None:
            return work()
        workers.append(worker)
        worker.join(_STUCK_AFTER / 2)
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))


def _start(target: Callable[[], None], *, daemon: bool) -> threading.Thread | None:
    thread = threading.Thread(target=target, daemon=daemon)
    try:
        thread.start()
    except RuntimeError:  # No threads are left, or the interpreter is shutting down.
        return None
    return thread
