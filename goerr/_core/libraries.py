"""Ask asyncio, trio and greenlet who is running.

Only a library that is loaded can be running us, so goerr imports none of them. One that is
loaded but not in use, in any version or half imported, must make no difference.
"""

from __future__ import annotations

import threading
from sys import _getframe, modules, version
from types import BuiltinFunctionType
from typing import TYPE_CHECKING

from goerr._core.cpython import running_loop
from goerr._core.frames import outward

if TYPE_CHECKING:
    from asyncio import Task

_FREE_THREADED_BUILD = "free-threading" in version


def asyncio_task() -> Task[object] | None:
    """Return the running asyncio task, if there is one."""
    if "asyncio.tasks" not in modules or (loop := running_loop()) is None:
        return None
    task: Task[object] | None = modules["asyncio.tasks"].current_task(loop)
    return task


def trio_task() -> object | None:
    """Return the running trio task, if there is one."""
    try:
        lowlevel = modules["trio"].lowlevel
        # The quick way to ask is new in trio 0.29.
        if hasattr(lowlevel, "in_trio_task") and not lowlevel.in_trio_task():
            return None
        task: object = lowlevel.current_task()
    except (KeyError, AttributeError, RuntimeError):
        return None
    return task


def child_greenlet() -> object | None:
    """Return the running greenlet, unless it is the one that stands for its thread."""
    # Asking gives this thread a greenlet. On a free-threaded build, greenlet 3.5 can crash
    # the process as it frees that one, after the thread has ended.
    if _FREE_THREADED_BUILD and _on_stack_of_started_thread():
        return None
    getcurrent = getattr(modules.get("greenlet"), "getcurrent", None)
    greenlet = getcurrent and getcurrent()
    return None if greenlet is None or greenlet.parent is None else greenlet


def _on_stack_of_started_thread() -> bool:
    """Report whether our callers lead back to a thread's start. A greenlet's never do."""
    threads_are_real = isinstance(threading.get_ident, BuiltinFunctionType)  # Not gevent's.
    if not threads_are_real or threading.get_ident() == threading.main_thread().ident:
        return False
    *_, root = outward(_getframe(1))
    return root.f_globals is vars(threading)
