"""`Group`: goroutines that cannot outlive a block, and whose failures reach it."""

# An async function is also a function, and the first overload that fits wins.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import TYPE_CHECKING, Any, Never, NoReturn, ParamSpec, Self, TypeVar, overload

from goerr._core.callables import is_async
from goerr._core.cpython import guarded_from_entry
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name, name_of
from goerr._goroutines.goroutine import cancellation, origin_of_caller, running_loop, wants_task
from goerr._goroutines.signals import is_second_signal
from goerr._goroutines.supervisor import Supervisor
from goerr._goroutines.threads import new_job
from goerr._goroutines.workers import Workers

if TYPE_CHECKING:
    from asyncio import Task
    from concurrent.futures import Future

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
        self._supervisor = Supervisor(on_error)
        self._workers = Workers(limit, self._supervisor)

    @overload
    def go(self, fn: Callable[P, Never], /, *args: P.args, **kwargs: P.kwargs) -> Future[Any]: ...
    @overload
    def go(
        self, fn: Callable[P, Coroutine[Any, Any, T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> Task[T]: ...
    @overload
    def go(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]: ...
    def go(self, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Start a child, as `go` does. It never blocks: past `limit`, children queue."""
        supervisor = self._supervisor
        is_task, tasks = wants_task(fn, "group.go"), supervisor.tasks
        if not supervisor.open:
            _not_open(fn)
        origin = origin_of_caller(supervisor)
        if is_task:
            if tasks is None or not tasks.on_loop():
                _misuse(
                    f"cannot start {name_of(fn)}, which is async, from a thread. Use "
                    "`async with Group() as group:` and call `group.go` on its event loop."
                )
            return tasks.start(origin, fn, args, kwargs)
        job = new_job(origin, fn, args, kwargs)
        if tasks is not None:
            tasks.submit(job)
        elif not self._workers.submit(job):
            _not_open(fn)
        return job.future

    @property
    def cancelled(self) -> bool:
        """Whether the group has been cancelled, by `cancel()` or by a failure."""
        return self._supervisor.cancelled

    def cancel(self) -> None:
        """Cancel the running tasks. Children that have not started never will."""
        self._supervisor.cancel()

    def check(self) -> None:
        """Raise `asyncio.CancelledError` if the group is cancelled. For threads."""
        if self._supervisor.cancelled:
            raise cancellation()

    def sleep(self, seconds: float) -> None:
        """As `time.sleep`, but raise `asyncio.CancelledError` as soon as `check` would."""
        self._supervisor.wait_for_cancel(seconds)
        self.check()

    def __enter__(self) -> Self:
        self._begin()
        return self

    @guarded_from_entry
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        # A signal may cut this short anywhere, so every step can be taken again.
        try:
            __tracebackhide__ = True
            self._supervisor.body_ended(exc)
            if not is_second_signal(self._supervisor.parent_failure):
                self._workers.join()
            self._workers.dismiss()
            return self._supervisor.conclude(exc)
        except BaseException as raised:
            if raised is self._supervisor.verdict:
                raise
            self._supervisor.body_ended(exc)
            self._supervisor.parent_failed(raised)
            return self.__exit__(exc_type, exc, traceback)
        finally:
            self._supervisor.forget()
            del exc  # The traceback holds this frame.

    async def __aenter__(self) -> Self:
        if running_loop() is None:
            _misuse("needs asyncio for `async with`. For threads, write `with Group():`.")
        from goerr._goroutines.taskset import TaskSet  # Late, as it imports asyncio.

        self._begin()
        self._supervisor.tasks = TaskSet(self._limit, self._supervisor, self._workers)
        return self

    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        __tracebackhide__ = True
        assert self._supervisor.tasks is not None
        try:
            self._supervisor.tasks.leave_body()
            self._supervisor.body_ended(exc)
            await self._supervisor.tasks.join()
            self._workers.dismiss()
            return self._supervisor.conclude(exc)
        finally:
            self._supervisor.forget()
            del exc  # The traceback holds this frame.

    def _begin(self) -> None:
        if self._supervisor.open is not None:
            _misuse("was entered twice. Make a new one for each block: `with Group() as group:`.")
        self._supervisor.begin()


def _not_open(fn: object) -> NoReturn:
    _misuse(f"cannot start {name_of(fn)} outside its block. Use `with Group() as group:`.")


def _misuse(problem: str) -> NoReturn:
    raise UsageError(f"The Group in {caller_name()} {problem}")
