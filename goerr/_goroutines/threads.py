"""The life of one goroutine on a thread."""

from __future__ import annotations

from contextvars import copy_context
from functools import cache
from threading import current_thread
from typing import TYPE_CHECKING, Any

from goerr._core.callables import COROUTINE_TYPES
from goerr._core.exceptions import is_goexit
from goerr._core.g import Origin, become, running
from goerr._core.raising import hide_frame
from goerr._goroutines.goroutine import Args, Function, Kwargs, Owner, reject_coroutine
from goerr._goroutines.result_slot import ResultSlot

if TYPE_CHECKING:
    from concurrent.futures import Future


class Job:
    """A plain function that is to run as a goroutine on some thread."""

    __slots__ = ("args", "context", "fn", "future", "kwargs", "origin")

    def __init__(
        self,
        future: Future[object] | ResultSlot,
        origin: Origin,
        fn: Function,
        args: Args,
        kwargs: Kwargs,
    ) -> None:
        self.future = future
        self.origin = origin
        self.context = copy_context()
        self.fn = fn
        self.args = args
        self.kwargs = kwargs or None  # An empty dict would be one more object for the collector.


def run_job(job: Job, owner: Owner, thread: Any = None) -> None:
    """Run `job`, unless it or its group has been cancelled, and take it out of `running`.

    A caller that knows the current `thread` passes it, to save looking it up for each job.
    """
    future, thread = job.future, thread or current_thread()
    result = failure = None
    if (group := job.origin.group) is not None and group.cancelled:
        future.cancel()
    if not future.set_running_or_notify_cancel():
        running.pop(future, None)
        return
    try:
        become(thread, future)
        if job.kwargs:
            result = job.context.run(job.fn, *job.args, **job.kwargs)
        else:
            result = job.context.run(job.fn, *job.args)
        if type(result) in COROUTINE_TYPES:
            reject_coroutine(job.fn, result)
        if result is not None:
            owner.returned(job.fn, result)
    except BaseException as exception:
        failure = None if is_goexit(exception) else exception
        job.context.run(owner.failed, exception)  # A Goexit too: it may have aborted a panic.
        hide_frame(exception)
    finally:
        running.pop(future, None)
        if failure is None:
            future.set_result(result)
        else:
            future.set_exception(failure)
        thread._goerr_handle = None
        del job, future, result, failure  # The traceback's frames lead back to this one.


@cache
def future_class() -> type[Future[object]]:
    from concurrent.futures import Future  # Late, as it imports `logging`.

    return Future
