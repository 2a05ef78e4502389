"""`group.map` and `group.map_async`: a child for each item, and the results in order.

These are classes because a generator that has raised looks exhausted ever after, and a map
that has been cancelled must never look as if it had ended.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Generator,
    Iterable,
    Iterator,
)
from functools import partial
from typing import Any, Generic, NoReturn, Protocol, Self, TypeVar

from goerr._core.cpython import call_uninterrupted
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name
from goerr._core.g import current_g
from goerr._goroutines.cancel_scope import CancelScope, Scopes, scopes_around
from goerr._goroutines.waiters import TaskWaiter, ThreadWaiter, Waiter

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_NO_MORE = object()


class Handle(Protocol[T_co]):
    """What a task and a `ResultSlot` have in common."""

    def done(self) -> bool: ...
    def result(self) -> T_co: ...
    def add_done_callback(self, callback: Callable[[Any], object], /) -> None: ...


class Window(Generic[T]):
    """The children that a map has started and whose results it has yet to give, oldest first."""

    def __init__(self, start: Callable[[object], Handle[T]], size: int, scope: CancelScope) -> None:
        self.scope = scope
        self.children: deque[Handle[T]] = deque()
        self._start = start
        self._size = size
        self._unstarted: list[object] = []  # An item whose child could not be started.
        self._is_input_over = False
        self._is_input_cut = False
        # Held by whoever is asking for the next result. Nobody waits for it: a second is refused.
        lock = threading.Lock()
        self.begin_reading, self.end_reading = partial(lock.acquire, False), lock.release

    def scopes_that_stop_a_wait(self) -> Scopes:
        """Return the groups whose cancellation ends a wait for the next result.

        They are the map's own group and those that the reader is in, less the groups around the
        map's. One of those cancels the map's group anyway, unless that opened after the
        cancellation, and such a group is cleanup that must be allowed to finish.
        """
        around = scopes_around(current_g())
        return self.scope, *[scope for scope in around if scope not in self.scope.lineage]

    def wants_item(self) -> bool:
        if self._unstarted:
            self.add(self._unstarted.pop())
        has_room = len(self.children) < self._size
        return has_room and not self._is_input_over and not self.scope.cancelled

    def add(self, item: object) -> None:
        if item is _NO_MORE:
            self._is_input_over = True
            return
        try:
            self.children.append(self._start(item))
        except Exception:  # The block has ended, or no thread is left. Never skip the item.
            self._unstarted.append(item)
            raise

    def add_next(self, items: Iterator[object]) -> None:
        try:
            self.add(next(items, _NO_MORE))
        except BaseException as raised:
            self.note_interrupt(items, raised)
            raise

    def note_interrupt(self, items: object, raised: BaseException) -> None:
        """An interrupt that leaves a generator ends it, which must not pass for its true end."""
        if isinstance(items, Generator | AsyncGenerator) and not isinstance(raised, Exception):
            self._is_input_cut = True

    def is_at_its_end(self) -> bool:
        """Report whether every result has been given. Ask only once the window is ready."""
        if not self.children and self._is_input_cut:
            raise UsageError(
                f"The map in {caller_name()} cannot go on: a timeout, a cancellation or Ctrl-C has "
                "ended the generator that gives its items. Put the timeout around the whole loop, "
                "or send the items on a `Chan` and map over that."
            )
        return not self.children

    def is_ready(self) -> bool:
        """Report whether the next result, or the end, can be given now."""
        # A child that fails cancels the group before it is done. Looking at the child first
        # means that its failure is never taken for a result.
        return (not self.children or self.children[0].done()) and not self.scope.cancelled

    def must_wait(self, waiter: Waiter) -> bool:
        """Have the next result wake `waiter`, and report whether the caller is to wait on it.

        In a cancelled group the waiter is left unprepared, so its `wait` raises.
        """
        if self.children and not self.scope.cancelled:
            waiter.prepare()
            self.children[0].add_done_callback(waiter.wake)
        return not self.is_ready()


class SyncMap(Generic[T]):
    """`unread` is the group's set of the maps that nothing has iterated.

    `wait` is how the group has a thread wait for a result.
    """

    def __init__(
        self,
        window: Window[T],
        items: Iterable[object],
        unread: set[object],
        wait: Callable[[ThreadWaiter], None],
    ) -> None:
        self._window = window
        self._wait = wait
        self._items = iter(items)
        self._unread = unread
        unread.add(self)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        if not call_uninterrupted[self._window.begin_reading]:
            _reject_second_reader()
        try:
            return self._next_result()
        finally:
            self._window.end_reading()

    def _next_result(self) -> T:
        window = self._window
        if self in self._unread:
            self._unread.discard(self)
            self._new_waiter()  # Refuse a loop's thread at once, and not only when a call is slow.
        while window.wants_item():
            window.add_next(self._items)
        if not window.is_ready():
            waiter = self._new_waiter()
            try:
                while window.must_wait(waiter):
                    self._wait(waiter)
            finally:
                waiter.close()
        if window.is_at_its_end():
            raise StopIteration
        return window.children.popleft().result()

    def _new_waiter(self) -> ThreadWaiter:
        waiter = ThreadWaiter(None, None, self._window.scopes_that_stop_a_wait())
        if waiter.would_stall_loop():
            raise UsageError(
                f"Looping over group.map() in {caller_name()} would stop the event loop. "
                "Write `async for result in group.map_async(fn, items)`."
            )
        return waiter


class AsyncMap(Generic[T]):
    def __init__(
        self,
        window: Window[T],
        items: Iterable[object] | AsyncIterable[object],
        unread: set[object],
    ) -> None:
        self._window = window
        self._items: Iterator[object] | AsyncIterator[object]
        self._items = aiter(items) if isinstance(items, AsyncIterable) else iter(items)
        self._unread = unread
        unread.add(self)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if not call_uninterrupted[self._window.begin_reading]:
            _reject_second_reader()
        try:
            return await self._next_result()
        finally:
            self._window.end_reading()

    async def _next_result(self) -> T:
        window, items = self._window, self._items
        self._unread.discard(self)
        while window.wants_item():
            if isinstance(items, AsyncIterator):
                try:
                    window.add(await anext(items, _NO_MORE))
                except BaseException as raised:
                    window.note_interrupt(items, raised)
                    raise
            else:
                window.add_next(items)
        if not window.is_ready():
            waiter = TaskWaiter(None, None, window.scopes_that_stop_a_wait())
            try:
                while window.must_wait(waiter):
                    await waiter.wait()
            finally:
                waiter.close()
        if window.is_at_its_end():
            raise StopAsyncIteration
        return window.children.popleft().result()


def _reject_second_reader() -> NoReturn:
    raise UsageError(
        f"The map in {caller_name()} is being read by another goroutine. Loop over it in one "
        "goroutine, and send the results on a `Chan` for the others to share."
    )
