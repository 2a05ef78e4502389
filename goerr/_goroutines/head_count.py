"""How many children of an `async with Group()` are unfinished, and whose turn it is to start.

`asyncio.Semaphore` cannot serve for the limit: only a task can queue for it, and only once it runs.
"""

from asyncio import AbstractEventLoop, Future
from collections import deque


class HeadCount:
    """Counts tasks and threads alike. Only the event loop's thread may call it."""

    def __init__(self, loop: AbstractEventLoop, limit: int | None) -> None:
        self.unfinished = 0
        self.limit = None if limit is None else Limit(loop, limit)
        self._loop = loop
        self._all_done: Future[None] | None = None

    def count_in(self, child: object) -> None:
        self.unfinished += 1
        if self.limit is not None:
            self.limit.request(child)

    def count_out(self, child: object) -> None:
        self.unfinished -= 1
        if self.limit is not None:
            self.limit.release(child)
        if not self.unfinished and self._all_done is not None and not self._all_done.done():
            self._all_done.set_result(None)

    async def wait_for_all(self) -> None:
        while self.unfinished:
            self._all_done = self._loop.create_future()
            await self._all_done


class Limit:
    """Gives each of `size` slots to one child at a time, in order."""

    def __init__(self, loop: AbstractEventLoop, size: int) -> None:
        self._loop = loop
        self._free = size
        self._queue: deque[Future[None]] = deque()
        self._promised: dict[object, Future[None]] = {}

    def request(self, child: object) -> None:
        if self._free:
            self._free -= 1
        else:
            slot = self._promised[child] = self._loop.create_future()
            self._queue.append(slot)

    def slot_awaited_by(self, child: object) -> Future[None] | None:
        """Return what `child` must wait for, unless it got a slot at once."""
        return self._promised.get(child)

    def release(self, child: object) -> None:
        """Pass on the slot of `child`, or give up its place in the queue."""
        own = self._promised.pop(child, None)
        if own is not None and (own.cancel() or own.cancelled()):
            return
        while self._queue:
            slot = self._queue.popleft()
            if not slot.cancelled():
                return slot.set_result(None)
        self._free += 1
