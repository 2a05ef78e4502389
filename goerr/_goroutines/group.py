"""`Group`: goroutines that cannot outlive a block, and whose failures reach it."""

# An async function is also a function, and the first overload that fits wins.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextlib import suppress
from types import TracebackType
from typing import TYPE_CHECKING, Any, Never, NoReturn, ParamSpec, Self, TypeVar, overload

from goerr._core.callables import boundary_failure, is_async
from goerr._core.cancellation import is_asyncio_cancellation
from goerr._core.exceptions import Goexit, UsageError
from goerr._core.frames import caller_name, name_of
from goerr._core.g import current_g
from goerr._core.interrupts import take_lost_panic
from goerr._core.raising import throw
from goerr._core.records import claim
from goerr._goroutines.failures import raise_together
from goerr._goroutines.goroutine import (
    Job,
    new_job,
    origin_of_caller,
    run_job,
    running_loop,
    wants_task,
)
from goerr._goroutines.workers import Workers

if TYPE_CHECKING:
    from asyncio import Task
    from concurrent.futures import Future

    from goerr._goroutines.tasks import Tasks

from queue import Empty, SimpleQueue

P = ParamSpec("P")
T = TypeVar("T")


class Group:
    """Runs children as tasks under `async with`, or as threads under `with`.

    The block waits for them all. The first failure cancels the rest and is raised in the
    parent, unless `on_error` takes each child's panic. At most `limit` run at once.
    """

    __module__ = "goerr"

    def __init__(
        self, limit: int | None = None, on_error: Callable[[Exception], object] | None = None
    ) -> None:
        if limit is not None and not (isinstance(limit, int) and limit > 0):
            _misuse(f"got limit={limit!r}. Pass a positive whole number, or None for no limit.")
        if on_error is not None and (not callable(on_error) or is_async(on_error)):
            _misuse("needs a plain function for on_error. Write `Group(on_error=log_error)`.")
        self._limit = limit
        self._on_error = on_error
        self._open: bool | None = None  # `None` until it is entered.
        self._cancelled = False
        self._interrupted = False  # An outer group or a signal cancelled it, not its owner.
        self._wake: SimpleQueue[None] = SimpleQueue()  # Safe in a signal handler.
        self._failures: list[BaseException] = []  # The parent's too, in order of time.
        self._inner_groups: set[Group] = set()
        self._siblings: set[Group] = set()
        self._workers = Workers(limit, self._run_job)
        self._tasks: Tasks | None = None

    @overload
    def go(self, fn: Callable[P, Never], /, *args: P.args, **kwargs: P.kwargs) -> Future[None]: ...
    @overload
    def go(
        self, fn: Callable[P, Coroutine[Any, Any, T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> Task[T]: ...
    @overload
    def go(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]: ...
    def go(self, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Start a child, as `go` does. It never blocks: past `limit`, children queue."""
        is_task, tasks = wants_task(fn, "group.go"), self._tasks
        if not self._open:
            _not_open(fn)
        origin = origin_of_caller(self._inner_groups)
        if is_task:
            if tasks is None or not tasks.on_loop():
                _misuse(
                    f"cannot start {name_of(fn)}, which is async, from a thread. Use "
                    "`async with Group() as group:` and call `group.go` on its event loop."
                )
            return tasks.start(origin, fn, args, kwargs)
        job = new_job(origin, fn, args, kwargs)
        if tasks is not None:
            tasks.call(self._queue_job, tasks, job)
        elif not self._workers.submit(job):
            _not_open(fn)
        return job.future

    @property
    def cancelled(self) -> bool:
        """Whether the group has been cancelled, by `cancel()` or by a failure."""
        return self._cancelled

    def cancel(self) -> None:
        """Cancel the running tasks. Children that have not started never will."""
        self._cancelled = True
        self._wake.put(None)
        if self._tasks is not None:
            self._tasks.stopped = True
            self._tasks.call(self._tasks.cancel_children)
        while self._inner_groups:
            with suppress(KeyError):  # Another thread took the last.
                self._inner_groups.pop()._interrupt()

    def check(self) -> None:
        """Raise `asyncio.CancelledError` if the group is cancelled. For threads."""
        if self._cancelled:
            raise _cancellation()

    def sleep(self, seconds: float) -> None:
        """As `time.sleep`, but raise `asyncio.CancelledError` as soon as `check` would."""
        with suppress(Empty):
            self._wake.get(timeout=max(seconds, 0))
            self._wake.put(None)  # For the next sleeper.
        self.check()

    def __enter__(self) -> Self:
        self._begin()
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        __tracebackhide__ = True
        interrupts = 0
        while interrupts < 2:
            try:
                if not interrupts:
                    interrupts += self._body_ended(exc, cancelled_outside=False)
                if interrupts:
                    self.cancel()
                self._workers.join()
                break
            except BaseException as interrupt:
                self._failures.append(interrupt)
                interrupts += 1
        return self._end(exc)

    async def __aenter__(self) -> Self:
        if running_loop() is None:
            _misuse("needs asyncio for `async with`. For threads, write `with Group():`.")
        from goerr._goroutines.tasks import Tasks  # Late, as it imports asyncio.

        self._begin()
        self._tasks = Tasks(self._limit, self._child_failed)
        self._tasks.stopped = self._cancelled
        return self

    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        from asyncio import CancelledError

        __tracebackhide__ = True
        assert self._tasks is not None
        interrupted = self._body_ended(exc, self._tasks.leave_body())
        while True:
            try:
                await self._tasks.join()
                break
            except CancelledError as cancellation:
                if not interrupted:
                    self._failures.append(cancellation)
                    self.cancel()
                elif isinstance(cancellation.__context__, KeyboardInterrupt | SystemExit):
                    break  # A second Ctrl-C has stopped the loop, which is now closing.
                interrupted = True
        return self._end(exc)

    def _begin(self) -> None:
        if self._open is not None:
            _misuse("was entered twice. Make a new one for each block: `with Group() as group:`.")
        self._open = True
        siblings = current_g().inner_groups
        if siblings is not None:
            self._siblings = siblings
            siblings.add(self)

    def _body_ended(self, exc: BaseException | None, cancelled_outside: bool) -> bool:
        """Note how the body ended. Report whether by an interrupt from outside."""
        if exc is None or isinstance(exc, Goexit):
            return False
        ours = self._cancelled and not cancelled_outside and is_asyncio_cancellation(exc)
        if not ours:
            self._failures.append(exc)
        elif (lost := take_lost_panic(claim(exc, current_g()))) is not None:
            self._failures.append(lost.exception)
        self.cancel()
        return not ours and not isinstance(exc, Exception)

    def _end(self, exc: BaseException | None) -> bool:
        """Raise what the block ends with, or report whether to swallow `exc`."""
        __tracebackhide__ = True
        self._open = False
        self._workers.dismiss()
        self._siblings.discard(self)
        if self._interrupted and not self._failures and not isinstance(exc, Goexit):
            raise _cancellation()  # The work is not all done, and the parent must know.
        return raise_together(self._failures, exc)

    def _interrupt(self) -> None:
        self._interrupted = True
        self.cancel()

    def _queue_job(self, tasks: Tasks, job: Job) -> None:
        turn = tasks.take_turn()
        if turn is None:
            self._submit(tasks, job)
        else:
            turn.add_done_callback(lambda _: self._submit(tasks, job))

    def _submit(self, tasks: Tasks, job: Job) -> None:
        try:
            if self._workers.submit(job):
                return
        except RuntimeError as no_thread:
            self._fail(no_thread)
        job.future.cancel()
        tasks.finish()

    def _run_job(self, job: Job) -> None:
        try:
            if self._cancelled:
                job.future.cancel()
            run_job(job, _raise_boundary_failure, self._child_failed)
        finally:
            if self._tasks is not None:
                self._tasks.call(self._tasks.finish)

    def _child_failed(self, exception: BaseException) -> None:
        record = claim(exception, current_g())
        panic = record if record.is_panic else take_lost_panic(record)
        if panic is not None:
            self._child_panicked(panic.exception)
        if not record.is_panic and not is_asyncio_cancellation(exception):
            self._fail(exception)

    def _child_panicked(self, exception: Any) -> None:
        if self._on_error is None:
            return self._fail(exception)
        try:
            self._on_error(exception)
        except BaseException as failure:
            self._fail(failure)

    def _fail(self, failure: BaseException) -> None:
        self._failures.append(failure)
        self.cancel()
        if self._tasks is not None:
            self._tasks.call(self._tasks.cancel_body)


def _raise_boundary_failure(fn: object, result: object) -> None:
    if (error := boundary_failure(fn, result)) is not None:
        throw(error)


def _cancellation() -> BaseException:
    from asyncio import CancelledError

    return CancelledError()


def _not_open(fn: object) -> NoReturn:
    _misuse(f"cannot start {name_of(fn)} outside its block. Use `with Group() as group:`.")


def _misuse(problem: str) -> NoReturn:
    raise UsageError(f"The Group in {caller_name()} {problem}")
