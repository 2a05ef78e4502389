"""Flush logging and open files, although other goroutines may be stuck writing to them."""

import gc
import io
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, compress, repeat
from operator import call
from typing import Any

from goerr._crash.forks import in_forked_child

_SECONDS_FOR_EACH_KIND = 0.35
_STUCK_AFTER_SECONDS = 0.05


def flush_stdout() -> None:
    if not in_forked_child():
        _flush_all([sys.stdout], 2 * _STUCK_AFTER_SECONDS)


def flush_everything() -> None:
    """Flush every logging handler and open file. Other goroutines may still use them."""
    if in_forked_child():
        return  # The parent will write the text that it had buffered at the fork.
    handler = getattr(sys.modules.get("logging"), "Handler", ())
    kinds: Any = handler, io.IOBase.__base__  # Handlers go first, as they write to files.
    found = _instances_of(kinds)
    for kind in kinds:
        _flush_all([item for item in found if issubclass(type(item), kind)], _SECONDS_FOR_EACH_KIND)


def start_thread(target: Callable[[], object], *, daemon: bool) -> threading.Thread | None:
    """Return a started thread, or `None` if none can be started."""
    thread = threading.Thread(target=target, daemon=daemon)
    try:
        thread.start()
    except (RuntimeError, MemoryError):  # None are left, or the interpreter is shutting down.
        return None
    return thread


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


def _flush_all(streams: Iterable[Any], seconds: float) -> None:
    """Flush for at most `seconds`. When one flush hangs, a new thread goes on with the rest."""
    pending = deque(streams)

    def flush_pending(*, may_block: bool = True) -> None:
        while pending:
            with suppress(BaseException):
                stream = pending.popleft()
                if may_block or not _is_full(stream):
                    stream.flush()

    deadline = time.monotonic() + seconds
    threads = []
    while pending and time.monotonic() < deadline:
        thread = start_thread(flush_pending, daemon=True)
        if thread is None:
            return flush_pending(may_block=False)
        threads.append(thread)
        thread.join(_STUCK_AFTER_SECONDS)
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


def _is_full(stream: Any) -> bool:
    """Report whether a file, or a logging handler's, leads to a peer that is not reading."""
    try:
        import select

        writable = select.poll()
        writable.register(getattr(stream, "stream", stream), select.POLLOUT)
        return not writable.poll(0)
    except Exception:  # It has no descriptor, or this is Windows.
        return False
