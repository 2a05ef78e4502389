"""The private parts of CPython and trio that the crash needs, and why nothing public will do."""

from __future__ import annotations

import atexit
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.process import BaseProcess


def run_atexit_handlers() -> None:
    """Python runs them only after it has waited for every thread, which a crash must not do."""
    atexit._run_exitfuncs()


def handled_exceptions() -> dict[int, BaseException | None]:
    """Return what `sys.exception()` would give in each thread, by thread id."""
    handled: dict[int, Any] = sys._current_exceptions()
    if sys.version_info < (3, 12):
        return {ident: details[1] for ident, details in handled.items()}
    return handled


def last_uncaught() -> object:
    """Return the exception that the interpreter itself last gave to `sys.excepthook`."""
    return getattr(sys, "last_exc" if sys.version_info >= (3, 12) else "last_value", None)


def innermost_frames() -> dict[int, FrameType]:
    """Return the frame that each thread is running, by thread id."""
    return sys._current_frames()


def gil_is_off() -> bool:
    return not getattr(sys, "_is_gil_enabled", lambda: True)()


@contextmanager
def frames_held_still() -> Iterator[None]:
    """Keep other threads from running in the middle of `frame.f_back`.

    In 3.11 that attribute can start a collection, whose finalizers let the frame's own
    thread move on and free it. The interpreter then crashes.
    """
    must_pause = sys.version_info < (3, 12) and gc.isenabled()
    try:
        if must_pause:
            gc.disable()
        yield
    finally:
        if must_pause:
            gc.enable()


def target_of_thread(thread: threading.Thread) -> object:
    """Return the function that `thread` was given, or `...` if it has ended and dropped it."""
    return vars(thread).get("_target", ...)


def loop_run_by(frame: FrameType) -> Any:
    """Return the event loop that `frame` runs, if any. asyncio keeps no list of loops."""
    match frame.f_code.co_qualname:
        case "BaseEventLoop.run_forever":
            return frame.f_locals["self"]
        case "Runner.run" if frame.f_globals["__name__"] == "asyncio.runners":
            return frame.f_locals["self"]._loop  # uvloop has no frames of its own.
    return None


def leave_event_loop() -> None:
    """Make asyncio forget the loop and the task that this thread will never return to.

    Until then it refuses to run another loop here.
    """
    asyncio = sys.modules.get("asyncio")
    if asyncio is not None and (loop := asyncio._get_running_loop()) is not None:
        if (task := asyncio.current_task(loop)) is not None:
            asyncio._leave_task(loop, task)
        asyncio._set_running_loop(None)


def own_worker_processes() -> list[BaseProcess]:
    """Return the processes that this one has started through `multiprocessing`.

    After `os.fork`, `active_children()` would list the parent's too, and could use up
    their exit statuses.
    """
    started: set[Any] = getattr(sys.modules.get("multiprocessing.process"), "_children", set())
    return [process for process in started.copy() if process._parent_pid == os.getpid()]


def has_unstarted_process() -> bool:
    """Report whether a `Process` of ours has not finished `start()`, and may have forked."""
    made: set[Any] = getattr(sys.modules.get("multiprocessing.process"), "_dangling", set())
    own = (process for process in made.copy() if process._parent_pid == os.getpid())
    return any(process._popen is None and not process._closed for process in own)


def make_daemon(process: BaseProcess) -> None:
    """Have `multiprocessing` terminate `process` at exit, instead of waiting for it.

    The public `daemon` attribute cannot be set once a process has started.
    """
    vars(process)["_config"]["daemon"] = True


def close_process_pools() -> None:
    """Stop this process's `multiprocessing` pools, which would replace a killed worker."""
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util._run_finalizers(0)  # It skips those that another process registered.


def interrupt_trio() -> bool:
    """If trio is running on this thread, do what it does for Ctrl-C, and return True.

    An exception that is raised inside trio's scheduler abandons every task. trio avoids
    that in its SIGINT handler, but installs none where SIGINT is ignored, as it is in a
    background job.
    """
    context = getattr(sys.modules.get("trio._core._run"), "GLOBAL_RUN_CONTEXT", None)
    runner = getattr(context, "runner", None)
    if runner is None:
        return False
    if not sys.modules["trio"].lowlevel.currently_ki_protected():
        raise KeyboardInterrupt
    runner.deliver_ki()
    return True
