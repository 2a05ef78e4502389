"""`go`: a goroutine that nothing waits for."""

# An async function is also a function, and the first overload that fits wins.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import threading
from collections.abc import Callable, Coroutine
from sys import modules
from typing import TYPE_CHECKING, Any, Never, ParamSpec, TypeVar, overload

from goerr._core.cancellation import is_asyncio_cancellation
from goerr._core.exceptions import Goexit, UsageError
from goerr._core.frames import caller_name, name_of
from goerr._core.g import Origin, running
from goerr._goroutines.crash import goroutine_exited, goroutine_failed
from goerr._goroutines.ending import guard_exit
from goerr._goroutines.goroutine import (
    mark_retrieved,
    new_job,
    origin_of_caller,
    run_job,
    running_loop,
    start_task,
    until_started,
    wants_task,
)

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task
    from concurrent.futures import Future

P = ParamSpec("P")
T = TypeVar("T")


@overload
def go(fn: Callable[P, Never], /, *args: P.args, **kwargs: P.kwargs) -> Future[None]: ...
@overload
def go(
    fn: Callable[P, Coroutine[Any, Any, T]], /, *args: P.args, **kwargs: P.kwargs
) -> Task[T]: ...
@overload
def go(fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]: ...
def go(fn: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Start `fn(*args, **kwargs)`: an async function as a task, a plain one as a thread.

    A panic that the goroutine does not recover crashes the process, as in Go.
    """
    guard_exit()
    if wants_task(fn, "go"):
        loop = running_loop()
        if loop is None:
            raise UsageError(
                f"go({name_of(fn)}) in {caller_name()} needs a running asyncio loop. Call it "
                "from async code, started with `run(main)`."
            )
        origin = origin_of_caller(None)
        return start_task(loop, _run_task(loop, origin, fn, args, kwargs or None), origin)
    job = new_job(origin_of_caller(None), fn, args, kwargs)
    name = f"goroutine {job.origin.id}"
    running[job.future] = job.origin  # Now, as the thread may take a while to start.
    try:
        threading.Thread(None, run_job, name, (job, None, _thread_failed), daemon=True).start()
    except RuntimeError:
        del running[job.future]
        raise
    return job.future


async def _run_task(
    loop: AbstractEventLoop, origin: Origin, fn: Any, args: Any, kwargs: Any
) -> object:
    task = None
    try:
        await until_started()
        task = modules["asyncio"].current_task(loop)
        running[task] = origin  # An eager task starts before `start_task` has it.
        return await (fn(*args, **kwargs) if kwargs else fn(*args))
    except Goexit:
        return None
    except BaseException as exception:
        _failed(exception)
        if task is not None and isinstance(exception, Exception):  # A crash handler has it.
            task.add_done_callback(mark_retrieved)
        raise
    finally:
        running.pop(task or modules["asyncio"].current_task(loop), None)
        del task  # The traceback holds this frame.


def _failed(exception: BaseException) -> None:
    goroutine_failed(exception)
    if isinstance(exception, SystemExit):
        goroutine_exited(exception)


def _thread_failed(exception: BaseException) -> None:
    _failed(exception)
    if not (isinstance(exception, Exception | SystemExit) or is_asyncio_cancellation(exception)):
        # Nobody may ever read the future, so show it as `threading` would.
        details = type(exception), exception, exception.__traceback__, threading.current_thread()
        threading.excepthook(threading.ExceptHookArgs(details))
