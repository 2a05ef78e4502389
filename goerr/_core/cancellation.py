"""What goerr needs to know of cancellation in asyncio, anyio and trio."""

import sys
from contextlib import AbstractContextManager
from sys import modules
from typing import Any

from goerr._core.g import asyncio_task, trio_task

ANYIO_IN_USE = "anyio._backends._asyncio"  # Loaded with its first cancel scope.
_FINDS_TASKS_IN_C = sys.version_info >= (3, 12)
_CANCELLED = float("-inf")


def cancel_requests() -> int:
    """Count the current asyncio task's cancellations that no timeout has used up."""
    task = asyncio_task()
    return 0 if task is None else task.cancelling()


def baseline_requests() -> int:
    """As `cancel_requests`, but quick, as every async scope starts with it.

    Outside an asyncio task the count has no meaning.
    """
    try:
        if _FINDS_TASKS_IN_C:
            native = modules.get("_asyncio")
            if native is None or native._get_running_loop() is None:
                return 0
            task = native.current_task()
        else:
            # 3.11 makes a system call to find the loop. A lone running task is ours.
            module = modules.get("asyncio.tasks")
            if module is None or not module._current_tasks:
                return 0
            (task,) = module._current_tasks.values()
    except (AttributeError, RuntimeError, ValueError):
        return cancel_requests()
    return 0 if task is None else task.cancelling()


def is_asyncio_cancellation(exception: BaseException) -> bool:
    return isinstance(exception, getattr(modules.get("asyncio"), "CancelledError", ()))


def is_trio_cancellation(exception: BaseException) -> bool:
    return isinstance(exception, getattr(modules.get("trio"), "Cancelled", ()))


def shield() -> AbstractContextManager[object] | None:
    """Return a shield if a cancelled anyio or trio scope would cut every await here."""
    library: Any
    if "trio" in modules and trio_task():
        library = modules["trio"]
    elif ANYIO_IN_USE in modules and asyncio_task():
        library = modules["anyio"]
    else:
        return None
    cancelled = library.current_effective_deadline() == _CANCELLED
    return library.CancelScope(shield=True) if cancelled else None
