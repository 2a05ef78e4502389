"""The life of one goroutine, as an asyncio task or as a job for a thread."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Generator
from contextvars import copy_context
from sys import _getframe, modules
from types import CoroutineType, coroutine
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from goerr._core.callables import code_flags, reject_uncallable
from goerr._core.exceptions import Goexit, UsageError
from goerr._core.frames import (
    CO_ASYNC_GENERATOR,
    CO_COROUTINE,
    CO_GENERATOR,
    caller_name,
    name_of,
)
from goerr._core.g import G, Origin, become, current_g, ids, running

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task
    from concurrent.futures import Future
    from contextvars import Context


def wants_task(fn: object, verb: str) -> bool:
    """Report whether `fn` is async, after refusing what cannot be a goroutine."""
    if not callable(fn):
        reject_uncallable(verb, fn)
    flags = code_flags(fn)
    if flags & (CO_GENERATOR | CO_ASYNC_GENERATOR):
        raise UsageError(
            f"{verb}() in {caller_name()} got {name_of(fn)}, a generator function, whose body "
            "would never run. Pass a function that loops over it."
        )
    return bool(flags & CO_COROUTINE)


def reject_coroutine(fn: object, result: Coroutine[Any, Any, Any]) -> NoReturn:
    result.close()
    raise UsageError(
        f"{name_of(fn)} is a plain function that returned a coroutine, which nothing would "
        "await. Pass the async function and its arguments: `go(work, arg)`, not "
        "`go(lambda: work(arg))`."
    )


def origin_of_caller(inner_groups: set[Any] | None) -> Origin:
    """Describe the goroutine that our caller's caller is asking for."""
    frame = _getframe(2)
    module = frame.f_globals.get("__name__", "")
    fields = next(ids), current_g().id, module, frame.f_code, frame.f_lineno, inner_groups
    return tuple.__new__(Origin, fields)  # Half the cost of `Origin(...)`.


def running_loop() -> AbstractEventLoop | None:
    loop: AbstractEventLoop | None = getattr(modules.get("asyncio"), "_get_running_loop", _none)()
    return loop


def _none() -> None:
    return None


@coroutine
def until_started() -> Generator[None, None, None]:
    """Where `start_task` parks a goroutine's coroutine."""
    yield


def start_task(
    loop: AbstractEventLoop, body: Coroutine[Any, Any, Any], origin: Origin
) -> Task[Any]:
    """Make a task of `body`, which begins with `await until_started()` inside a `try`.

    A task that is cancelled before its first step never enters its coroutine. This one is
    already inside, so it needs no done callback, which would cost a turn of the loop.
    """
    body.send(None)
    task = loop.create_task(body)
    if not task.done():  # An eager task may be.
        running[task] = origin
    return task


def mark_retrieved(task: Task[Any]) -> None:
    """Keep asyncio from logging a failure that goerr has delivered."""
    if not task.cancelled():
        task.exception()


class Job(NamedTuple):
    """A plain function that is to run as a goroutine on some thread."""

    future: Future[Any]
    origin: Origin
    context: Context
    fn: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def new_job(origin: Origin, fn: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Job:
    from concurrent.futures import Future  # Late, as it imports `logging`.

    return Job(Future(), origin, copy_context(), fn, args, kwargs)


def run_job(
    job: Job,
    check: Callable[[object, object], None] | None,
    failed: Callable[[BaseException], None],
) -> None:
    """Run `job` here. `check` may raise for its result; `failed` sees what escapes."""
    future = job.future
    result = failure = None
    if not future.set_running_or_notify_cancel():
        running.pop(future, None)
        return
    try:
        running[future] = job.origin
        become(G(job.origin.id, job.origin))
        result = job.context.run(job.fn, *job.args, **job.kwargs)
        if type(result) is CoroutineType:
            reject_coroutine(job.fn, result)
        if check is not None:
            check(job.fn, result)
    except Goexit:
        pass
    except BaseException as exception:
        failure = exception
        job.context.run(failed, exception)
    finally:
        running.pop(future, None)
        if failure is None:
            future.set_result(result)
        else:
            future.set_exception(failure)
        del job, future, failure  # The traceback holds this frame.
