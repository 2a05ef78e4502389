"""What all goroutines share: what may be one, where it came from, and who owns it."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from sys import _getframe, modules
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias

from goerr._core.callables import code_flags, is_async, reject_uncallable
from goerr._core.cancellation import is_asyncio_cancellation
from goerr._core.cpython import must_cancel
from goerr._core.exceptions import UsageError, is_goexit
from goerr._core.frames import CO_COROUTINE, CO_SUSPENDABLE, caller_name, name_of
from goerr._core.g import Origin, current_g, g_of
from goerr._core.libraries import asyncio_task

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from goerr._goroutines.cancel_scope import CancelScope

# The call that a goroutine makes.
Function: TypeAlias = Callable[..., Any]
Args: TypeAlias = tuple[object, ...]
Kwargs: TypeAlias = dict[str, object]

# A signal that comes just before a wait, or to another thread, does not wake the wait.
# So the main thread never sleeps for longer than this.
SIGNAL_CHECK_SECONDS = 0.05


class Owner(Protocol):
    """Decides what a goroutine's end means: a `Group` for its children, else the process."""

    def returned(self, fn: object, result: object) -> None:
        """Raise if `result`, which is not `None`, stands for a failure."""

    def failed(self, exception: BaseException) -> None:
        """Deal with what escaped a goroutine. Called in that goroutine."""


def wants_task(fn: object, verb: str) -> bool:
    """Report whether `fn` is async, after refusing what cannot be a goroutine."""
    if type(fn) is FunctionType:
        flags = fn.__code__.co_flags
    elif callable(fn):
        flags = code_flags(fn)
    else:
        reject_uncallable(verb, fn)
    if flags & CO_COROUTINE or is_async(fn):
        return True
    if flags & CO_SUSPENDABLE:
        raise UsageError(
            f"{verb}() in {caller_name()} got {name_of(fn)}, a generator function, whose body "
            "would never run. Pass a function that loops over it."
        )
    return False


def reject_coroutine(fn: object, result: Coroutine[object, None, object]) -> NoReturn:
    result.close()
    raise UsageError(
        f"{name_of(fn)} is a plain function that returned a coroutine, which nothing would "
        "await. Pass the async function and its arguments: `go(work, arg)`, not "
        "`go(lambda: work(arg))`."
    )


def refuse_task_from_thread(fn: object) -> NoReturn:
    raise UsageError(
        f"The Group in {caller_name()} cannot start {name_of(fn)}, which is async, from a "
        "thread. Use `async with Group() as group:` and call `group.go` on its event loop."
    )


def origin_of_caller(group: CancelScope | None, loop: AbstractEventLoop | None = None) -> Origin:
    """Describe a new goroutine, started by the code that called `go` or a method of `Group`.

    A caller that knows the running `loop` passes it, which is the quick way to the parent.
    """
    task = None if loop is None else modules["asyncio.tasks"].current_task(loop)
    parent = current_g() if task is None else g_of(task)
    try:
        frame = _getframe(2)
    except ValueError:  # No Python code called `go`, as in `gevent.spawn(go, work)`.
        frame = _getframe(1)
    code, offset, last = frame.f_code, frame.f_lasti, parent.latest_spawn
    if last is not None and last.code is code and last.offset == offset and last.group is group:
        return last
    module = frame.f_globals.get("__name__", "")
    origin = parent.latest_spawn = Origin(parent.id, module, code, offset, group)
    return origin


def is_orderly_end(exception: BaseException) -> bool:
    """Report whether a goroutine that ends with `exception` has not failed."""
    return is_goexit(exception) or is_asyncio_cancellation(exception)


def cancellation_is_due() -> bool:
    """Report whether the current task has been cancelled, and will hear of it at its next await."""
    task = asyncio_task()
    if task is None:
        return False
    return must_cancel(task) or 0 < g_of(task).postponed_request <= task.cancelling()


def cancellation() -> BaseException:
    from asyncio import CancelledError  # Late, so that `import goerr` stays cheap.

    return CancelledError()
