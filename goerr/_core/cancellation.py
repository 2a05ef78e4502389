"""What goerr needs to know of cancellation in asyncio, anyio and trio."""

from collections.abc import Awaitable
from contextlib import AbstractContextManager
from sys import modules
from types import ModuleType

from goerr._core.libraries import asyncio_task, trio_task

ANYIO_IN_USE = "anyio._backends._asyncio"  # Loaded with its first cancel scope.
SHIELD_SECONDS = 30.0
_CANCELLED = float("-inf")


def is_asyncio_cancellation(exception: BaseException) -> bool:
    return isinstance(exception, getattr(modules.get("asyncio"), "CancelledError", ()))


def is_trio_cancellation(exception: BaseException) -> bool:
    return isinstance(exception, getattr(modules.get("trio"), "Cancelled", ()))


def in_cancelled_scope() -> bool:
    """Report whether a cancelled anyio or trio scope would cut every await here."""
    library = _cancel_scope_library()
    return library is not None and library.current_effective_deadline() == _CANCELLED


def shield() -> AbstractContextManager[object] | None:
    """Return a shield with no time limit, if `in_cancelled_scope`."""
    library = _cancel_scope_library()
    return library.CancelScope(shield=True) if library and in_cancelled_scope() else None


def shield_if_cancelled(awaitable: Awaitable[object]) -> Awaitable[object]:
    """Return what to await for a deferred call, so that a cancelled scope does not cut it."""
    if ("trio" in modules or ANYIO_IN_USE in modules) and in_cancelled_scope():
        return shielded(awaitable)
    return awaitable


async def shielded(awaitable: Awaitable[object]) -> object:
    """Await a deferred call inside a cancelled scope, for a limited time.

    The scope can no longer cut it, so without a limit a dead peer would hang the program.
    """
    library = _cancel_scope_library()
    assert library is not None
    with library.CancelScope(shield=True, deadline=library.current_time() + SHIELD_SECONDS):
        return await awaitable
    raise TimeoutError(
        f"A deferred call still ran {SHIELD_SECONDS:g} seconds after its task was cancelled. "
        "If it needs longer, give it a `CancelScope(shield=True)` of its own."
    )


def _cancel_scope_library() -> ModuleType | None:
    if "trio" in modules and trio_task() is not None:
        return modules["trio"]
    if ANYIO_IN_USE in modules and asyncio_task() is not None:
        return modules["anyio"]
    return None
