"""The life of one goroutine as an asyncio task."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Protocol

from goerr._core.exceptions import is_goexit
from goerr._core.g import Origin, running
from goerr._core.raising import hide_frame
from goerr._goroutines.goroutine import Args, Function, Kwargs, cancellation

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Future, Task

# A done callback copies the current context unless it is given one, such as the task's own.
_HAS_GET_CONTEXT = sys.version_info >= (3, 12)


class TaskOwner(Protocol):
    """Decides when a task may run and what its end means, as an `Owner` does for a thread."""

    def count_in(self, task: Task[object], /) -> None:
        """Called once for each task, in the order in which they are made."""

    def admit(self, task: Task[object]) -> Future[None] | None:
        """Called as a group's `task` begins. Return what it must wait for, if anything."""

    def returned(self, fn: object, result: object) -> None:
        """Raise if `result`, which is not `None`, stands for a failure."""

    def task_failed(self, task: Task[object], exception: BaseException) -> None:
        """Deal with what escaped `task`. Raise if it is to end with something else."""

    def ended(self, task: Task[object], /) -> object:
        """Take `task` out of `running`. Called once, whether or not it ever started."""


def start_task(
    loop: AbstractEventLoop,
    owner: TaskOwner,
    origin: Origin,
    fn: Function,
    args: Args,
    kwargs: Kwargs,
) -> Task[object]:
    """Start the call as a task, and see that `owner` hears of its end exactly once.

    A task that is cancelled before its first step never enters `_run_task`, so a done callback
    reports that end. `_run_task` removes the callback and reports the end itself, which saves
    a turn of the loop. An eager task takes its first step inside `create_task`.
    """
    task = loop.create_task(_run_task(loop, owner, origin, fn, args, kwargs or None))
    if task not in running and not task.done():  # Otherwise it is eager, and has begun.
        running[task] = origin
        owner.count_in(task)
        if _HAS_GET_CONTEXT:
            task.add_done_callback(owner.ended, context=task.get_context())  # type: ignore[attr-defined, unused-ignore]
        else:
            task.add_done_callback(owner.ended)
    return task


async def _run_task(
    loop: AbstractEventLoop,
    owner: TaskOwner,
    origin: Origin,
    fn: Function,
    args: Args,
    kwargs: Kwargs | None,
) -> object:
    task = sys.modules["asyncio.tasks"].current_task(loop)
    if not task.remove_done_callback(owner.ended):
        running[task] = origin  # It is eager, so `start_task` has yet to get its handle.
        owner.count_in(task)
    try:
        if origin.group is not None:
            if (slot := owner.admit(task)) is not None:
                await slot
            if origin.group.cancelled:
                raise cancellation()
        result = await (fn(*args, **kwargs) if kwargs else fn(*args))
        if result is not None:
            owner.returned(fn, result)
        return result
    except BaseException as exception:
        task.add_done_callback(_mark_retrieved)
        owner.task_failed(task, exception)  # A Goexit too: it may have aborted a panic.
        if is_goexit(exception):
            return None
        hide_frame(exception)
        raise
    finally:
        owner.ended(task)
        task = result = None  # The traceback's frames may lead back to this one.


def _mark_retrieved(task: Task[object]) -> None:
    """Keep asyncio from logging a failure that the task's owner has dealt with."""
    if not task.cancelled():
        task.exception()
