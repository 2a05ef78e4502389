"""The `limit` of an `async with Group()`.

`asyncio.Semaphore` cannot serve: only a task can queue for it, and only once it runs.
"""

from asyncio import AbstractEventLoop, Future
from collections import deque


class Turns:
    """Lets `limit` children run at a time, first come first served. Children go by id."""

    def __init__(self, loop: AbstractEventLoop, limit: int) -> None:
        self._loop = loop
        self._free = limit
        self._queue: deque[Future[None]] = deque()
        self._awaited: dict[int, Future[None]] = {}

    def request(self, child: int) -> None:
        if self._free:
            self._free -= 1
        else:
            turn = self._awaited[child] = self._loop.create_future()
            self._queue.append(turn)

    def awaited_by(self, child: int) -> Future[None] | None:
        """Return what `child` must wait for, unless it had its turn at once."""
        return self._awaited.get(child)

    def release(self, child: int) -> None:
        """Pass on the turn of `child`, or give up its place in the queue."""
        own = self._awaited.pop(child, None)
        if own is not None and (own.cancel() or own.cancelled()):
            return
        while self._queue:
            turn = self._queue.popleft()
            if not turn.cancelled():
                return turn.set_result(None)
        self._free += 1
