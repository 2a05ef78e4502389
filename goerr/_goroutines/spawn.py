"""`go`: a goroutine that nothing waits for."""

# An async function is also a function, and the first overload that fits wins.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Never, ParamSpec, TypeVar, overload

from goerr._core.cpython import running_loop
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name, name_of
from goerr._core.g import g_of, running
from goerr._crash.exit import guard_exit
from goerr._goroutines.goroutine import origin_of_caller, wants_task
from goerr._goroutines.process import PROCESS
from goerr._goroutines.tasks import start_task
from goerr._goroutines.threads import Job, future_class, run_job

if TYPE_CHECKING:
    from asyncio import Task
    from concurrent.futures import Future

P = ParamSpec("P")
T = TypeVar("T")


@overload
def go(fn: Callable[P, Never], /, *args: P.args, **kwargs: P.kwargs) -> Future[Any]: ...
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
        return start_task(loop, PROCESS, origin_of_caller(None, loop), fn, args, kwargs)
    job = Job(future_class()(), origin_of_caller(None), fn, args, kwargs)
    running[job.future] = job.origin
    name = f"goroutine {g_of(job.future).id}"
    try:
        threading.Thread(None, run_job, name, (job, PROCESS), daemon=True).start()
    except RuntimeError:  # No threads are left.
        del running[job.future]
        raise
    return job.future
