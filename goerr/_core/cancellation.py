"""What goerr needs to know of cancellation in asyncio, anyio and trio."""

import sys
from contextlib import AbstractContextManager
from sys import modules
from typing import Any

from goerr._core.g import asyncio_task, trio_task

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
        if sys.version_info >= (3, 12):
            asyncio = modules["asyncio"]
            loop = asyncio._get_running_loop()
            task = loop and asyncio.current_task(loop)
        else:
            # 3.11 makes a system call to find the loop. A lone running task is ours.
            tasks = [*modules["asyncio.tasks"]._current_tasks.values()]
            task = tasks and (tasks[0] if len(tasks) == 1 else asyncio_task())
    except (KeyError, AttributeError):  # asyncio is not loaded.
        return 0
    return task.cancelling() if task else 0


def is_asyncio_cancellation(exception: BaseException) -> bool:
    return isinstance(exception, getattr(modules.get("asyncio"), "CancelledError", ()))


def is_trio_cancellation(exception: BaseException) -> bool:
    return isinstance(exception, getattr(modules.get("trio"), "Cancelled", ()))


def shield() -> AbstractContextManager[object] | None:
    """Return a shield if a cancelled anyio or trio scope would cut every await here."""
    library: Any
    if "trio" in modules and trio_task():
        library = modules["trio"]
    elif "anyio._backends._asyncio" in modules and asyncio_task():  # Loaded on first use.
        library = modules["anyio"]
    else:
        return None
    cancelled = library.current_effective_deadline() == _CANCELLED
    return library.CancelScope(shield=True) if cancelled else None
