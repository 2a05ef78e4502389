"""`group.map` and `group.map_async`: a child for each item, and the results in order.

These are classes because a generator that has raised looks exhausted ever after, and a map
that has been cancelled must never look as if it had ended.
"""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from typing import Any, Generic, Protocol, Self, TypeVar

from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name
from goerr._goroutines.cancel_scope import CancelScope
from goerr._goroutines.waiters import TaskWaiter, ThreadWaiter

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_NO_MORE: Any = object()


class Handle(Protocol[T_co]):
    """What a task and a thread's future have in common."""

    def done(self) -> bool: ...
    def result(self) -> T_co: ...
    def add_done_callback(self, callback: Callable[[Any], object], /) -> None: ...


class Map(Generic[T]):
    """Keeps up to `limit` children started ahead of the result that is due."""

    def __init__(
        self, start: Callable[[Any], Handle[T]], limit: int, scope: CancelScope, unread: set[Any]
    ) -> None:
        self._start = start
        self._limit = limit
        self._scope = scope
        self._started: deque[Handle[T]] = deque()
        self._unstarted: list[object] = []  # An item whose child could not be started.
        self._exhausted = False
        self._unread = unread  # The group's maps that nothing has iterated.

    def _wants_item(self) -> bool:
        if self._unstarted:
            self._add(self._unstarted.pop())
        has_room = len(self._started) < self._limit
        return has_room and not self._exhausted and not self._scope.cancelled

    def _add(self, item: object) -> None:
        if item is _NO_MORE:
            self._exhausted = True
            return
        try:
            self._started.append(self._start(item))
        except Exception:  # The block has ended, or no thread is left. Never skip the item.
            self._unstarted.append(item)
            raise

    def _must_wait(self) -> bool:
        """A child that fails cancels the group before it is done, so look in this order."""
        is_ready = not self._started or self._started[0].done()
        return not is_ready or self._scope.cancelled

    def _wake_when_ready(self, wake: Callable[[Any], object]) -> None:
        if self._started:
            self._started[0].add_done_callback(wake)


class SyncMap(Map[T]):
    def __init__(self, items: Iterable[object], *details: Any) -> None:
        super().__init__(*details)
        self._items = iter(items)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        if self in self._unread:
            self._unread.discard(self)
            if ThreadWaiter(None, None, self._scope).would_stall_loop():
                raise UsageError(
                    f"Looping over group.map() in {caller_name()} would stop the event loop. "
                    "Write `async for result in group.map_async(fn, items)`."
                )
        while self._wants_item():
            self._add(next(self._items, _NO_MORE))
        if self._must_wait():
            waiter = ThreadWaiter(None, None, self._scope)
            self._wake_when_ready(waiter.wake)
            while self._must_wait():
                if not waiter.is_cancelled():
                    waiter.prepare()
                waiter.wait()
        if not self._started:
            raise StopIteration
        return self._started.popleft().result()


class AsyncMap(Map[T]):
    def __init__(self, items: Iterable[object] | AsyncIterable[object], *details: Any) -> None:
        super().__init__(*details)
        self._items: Iterator[object] | AsyncIterator[object]
        self._items = aiter(items) if isinstance(items, AsyncIterable) else iter(items)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        self._unread.discard(self)
        items = self._items
        while self._wants_item():
            if isinstance(items, AsyncIterator):
                self._add(await anext(items, _NO_MORE))
            else:
                self._add(next(items, _NO_MORE))
        if self._must_wait():
            waiter = TaskWaiter(None, None, self._scope)
            self._wake_when_ready(waiter.wake)
            while self._must_wait():
                if not waiter.is_cancelled():
                    waiter.prepare()
                await waiter.wait()
        if not self._started:
            raise StopAsyncIteration
        return self._started.popleft().result()
