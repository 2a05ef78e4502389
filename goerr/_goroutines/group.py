"""`Group`: goroutines that cannot outlive a block, and whose failures reach it."""

# An async function is also a function, and the first overload that fits wins.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable, Iterator
from contextvars import copy_context
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Never, NoReturn, ParamSpec, Protocol, Self, TypeVar, overload

from goerr._core.callables import is_async
from goerr._core.cpython import guarded_from_entry
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name, name_of
from goerr._core.g import Origin, current_g
from goerr._core.libraries import asyncio_task
from goerr._goroutines.cancel_scope import finish_cancelling, scopes_around
from goerr._goroutines.goroutine import (
    Args,
    Function,
    Kwargs,
    cancellation,
    origin_of_caller,
    wants_task,
)
from goerr._goroutines.mapping import AsyncMap, Handle, SyncMap, Window
from goerr._goroutines.result_slot import ResultSlot
from goerr._goroutines.supervisor import State, Supervisor
from goerr._goroutines.thread_backend import ThreadBackend
from goerr._goroutines.threads import Job, future_class
from goerr._goroutines.waiters import ThreadWaiter

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task
    from concurrent.futures import Future

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


class Backend(Protocol):
    """Runs the children of one block, and enforces its limit."""

    @property
    def loop(self) -> AbstractEventLoop | None:
        """The loop that runs the children that are tasks, if there can be any."""

    def start_task(
        self, origin: Origin, fn: Function, args: Args, kwargs: Kwargs
    ) -> Task[object]: ...

    def start_thread(self, job: Job) -> bool:
        """Start or queue `job`. Return False if the block has just ended."""

    def wait_for_result(self, waiter: ThreadWaiter) -> None:
        """Wait on `waiter`, which a child of a map will wake."""

    def stop_children(self, in_handler: bool) -> None:
        """Act on the group's cancellation. Called from any thread, any number of times."""

    def join(self, body: BaseException | None) -> Any:
        """End the body, which raised `body`, and wait for every child. Under asyncio, await it."""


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
        self._scope = self._supervisor.scope
        self._backend: Backend | None = None  # Only while the block is open.
        self._unread_maps: set[object] = set()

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
        is_task = wants_task(fn, "group.go")
        backend = self._backend or _cannot_start(fn)
        if is_task:
            return backend.start_task(origin_of_caller(self._scope, backend.loop), fn, args, kwargs)
        job = Job(future_class()(), origin_of_caller(self._scope), fn, args, kwargs)
        return job.future if backend.start_thread(job) else _cannot_start(fn)

    def map(self, fn: Callable[[S], T], items: Iterable[S], /) -> Iterator[T]:
        """Yield `fn(item)` for each item, in order. Each call is a child of the group.

        It reads `items` as it is iterated, at most `limit` ahead. Once the group is cancelled
        or has failed, the loop raises `asyncio.CancelledError`.
        """
        if wants_task(fn, "group.map"):
            _misuse(
                f"cannot map {name_of(fn)}, which is async, in a plain loop. Write "
                "`async for result in group.map_async(fn, items)`."
            )
        window = self._new_window(origin_of_caller(self._scope), fn, is_task=False)
        return SyncMap(window, items, self._unread_maps, self._wait_for_result)

    @overload
    def map_async(
        self, fn: Callable[[S], Coroutine[Any, Any, T]], items: Iterable[S] | AsyncIterable[S], /
    ) -> AsyncIterator[T]: ...
    @overload
    def map_async(
        self, fn: Callable[[S], T], items: Iterable[S] | AsyncIterable[S], /
    ) -> AsyncIterator[T]: ...
    def map_async(self, fn: Any, items: Any, /) -> Any:
        """As `map`, for `async for`. `fn` and `items` may each be sync or async."""
        is_task = wants_task(fn, "group.map_async")
        window = self._new_window(origin_of_caller(self._scope), fn, is_task=is_task)
        return AsyncMap(window, items, self._unread_maps)

    @property
    def cancelled(self) -> bool:
        """Whether the group has been cancelled, by `cancel()` or by a failure."""
        return self._scope.cancelled

    def cancel(self) -> None:
        """Cancel the running tasks and the channel calls. Queued children never start."""
        self._scope.cancel()

    def on_cancel(self, fn: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Call `fn` once when the group is cancelled, at once if it is, never after the block."""
        if wants_task(fn, "group.on_cancel"):
            _misuse(
                f"needs a plain function for on_cancel, but {name_of(fn)} is async. Await it in "
                "a deferred call of a child task, which runs when that task is cancelled."
            )
        if self._backend is None:
            _not_open(f"call {name_of(fn)} on cancellation")
        call = partial(self._supervisor.call_back, fn, args, kwargs)
        callback: Callable[[], None] = partial(copy_context().run, call)
        if self._scope.cancelled:
            return callback()
        self._supervisor.callbacks.add(callback)
        if self.cancelled:  # Another thread has just cancelled, and may have missed the callback.
            self._scope.cancel()

    def check(self) -> None:
        """Raise `asyncio.CancelledError` if the group is cancelled. For threads."""
        if self._scope.cancelled:
            finish_cancelling(scopes_around(current_g()))
            raise cancellation()

    def sleep(self, seconds: float) -> None:
        """As `time.sleep`, but raise `asyncio.CancelledError` as soon as `check` would."""
        waiter = ThreadWaiter(None, seconds, (self._scope,))
        try:
            while waiter.prepare():
                waiter.wait()
        finally:
            waiter.close()
        self.check()

    def __enter__(self) -> Self:
        self._begin(ThreadBackend)
        return self

    @guarded_from_entry
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None:
        # A signal may cut this short anywhere, so every step can be taken again.
        try:
            __tracebackhide__ = True
            if self._backend is not None:
                self._backend.join(exc)
            self._end(exc)
            return self._supervisor.conclude(exc)
        except BaseException as raised:
            if raised is self._supervisor.outcome:
                raise
            self._supervisor.body_ended(exc)
            self._supervisor.parent_failed(raised)
            return self.__exit__(exc_type, exc, traceback)
        finally:
            self._supervisor.forget()
            del exc  # The traceback holds this frame.

    async def __aenter__(self) -> Self:
        if asyncio_task() is None:
            _misuse("needs asyncio for `async with`. For threads, write `with Group():`.")
        from goerr._goroutines.task_backend import TaskBackend  # Late, as it imports asyncio.

        self._begin(TaskBackend)
        return self

    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None:
        __tracebackhide__ = True
        try:
            assert self._backend is not None
            await self._backend.join(exc)
            self._end(exc)
            return self._supervisor.conclude(exc)
        finally:
            self._supervisor.forget()
            del exc  # The traceback holds this frame.

    def __repr__(self) -> str:
        return f"<Group {self._supervisor.state.value}{', cancelled' * self.cancelled}>"

    def _begin(self, kind: Callable[[int | None, Supervisor], Backend]) -> None:
        if self._supervisor.state is not State.NEW:
            _misuse("was entered twice. Make a new one for each block: `with Group() as group:`.")
        self._backend = backend = kind(self._limit, self._supervisor)
        try:
            self._supervisor.begin(backend.stop_children, blocks_thread=kind is ThreadBackend)
        except BaseException:  # Ctrl-C. No exit will come to take the group off this goroutine.
            self._scope.close()
            raise

    def _end(self, body: BaseException | None) -> None:
        self._backend = None
        if self._unread_maps and body is None and not self.cancelled:
            problem = (
                "ended with a map that nothing iterated, so none of its calls was made. Loop "
                "over it inside the block: `results = list(group.map(fn, items))`."
            )
            self._supervisor.failures.append(UsageError(f"The Group in {caller_name()} {problem}"))
        self._unread_maps.clear()

    def _wait_for_result(self, waiter: ThreadWaiter) -> None:
        if (backend := self._backend) is None:
            return waiter.wait()
        backend.wait_for_result(waiter)

    def _new_window(
        self, origin: Origin, fn: Callable[[Any], Any], *, is_task: bool
    ) -> Window[Any]:
        if self._backend is None:
            _not_open(f"map {name_of(fn)}")
        if self._limit is None:
            _misuse("needs a limit to map, which bounds how far it reads: `Group(limit=8)`.")
        if self._supervisor.on_error is not None:
            _misuse(
                "cannot map with on_error, since a failed item would have no result. Drop "
                "on_error and map to pairs: `group.map(lambda item: catch(fn, item), items)`, or "
                "`group.map_async(functools.partial(catch_async, fn), items)`."
            )

        def start(item: object) -> Handle[Any]:
            backend = self._backend or _cannot_start(fn)
            if is_task:
                return backend.start_task(origin, fn, (item,), {})
            job = Job(slot := ResultSlot(), origin, fn, (item,), {})
            return slot if backend.start_thread(job) else _cannot_start(fn)

        return Window(start, self._limit, self._scope)


def _cannot_start(fn: object) -> NoReturn:
    _not_open(f"start {name_of(fn)}")


def _not_open(action: str) -> NoReturn:
    _misuse(f"cannot {action} outside its block. Use `with Group() as group:`.")


def _misuse(problem: str) -> NoReturn:
    raise UsageError(f"The Group in {caller_name()} {problem}")
