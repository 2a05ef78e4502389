"""The `limit` of an `async with Group()`.

`asyncio.Semaphore` cannot serve: only a task can queue for it, and only once it runs.
"""

from asyncio import AbstractEventLoop, Future
from collections import deque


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
