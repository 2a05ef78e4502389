"""The event loop's half of an `async with Group()`.

`asyncio.TaskGroup` cannot serve: it has no limit, knows nothing of threads, and wraps
the first failure in an `ExceptionGroup`, where `recover()` would not find it.
"""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, cast

from goerr._core.callables import boundary_failure
from goerr._core.cancellation import shield
from goerr._core.exceptions import Goexit
from goerr._core.g import Origin, running
from goerr._core.raising import throw
from goerr._goroutines.goroutine import mark_retrieved, start_task, until_started


class Tasks:
    """Hands out turns, first come first served, and counts the children that remain.

    Only `call` and `stopped` may be used from another thread.
    """

    def __init__(self, limit: int | None, failed: Callable[[BaseException], None]) -> None:
        self.stopped = False
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._parent = cast(Any, asyncio.current_task(self._loop))
        self._baseline = self._parent.cancelling()
        self._failed = failed
        self._free = float("inf") if limit is None else limit
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._running: dict[asyncio.Task[Any], None] = {}
        self._unfinished = 0
        self._all_done: asyncio.Future[None] | None = None
        self._in_body = True
        self._cancelled_body = False

    def on_loop(self) -> bool:
        return threading.get_ident() == self._thread

    def call(self, callback: Callable[..., object], *args: object) -> None:
        """Call `callback` on the loop's thread; at once if that is this one."""
        if self.on_loop():
            callback(*args)
        else:
            with suppress(RuntimeError):  # A second Ctrl-C has closed the loop.
                self._loop.call_soon_threadsafe(callback, *args)

    def start(self, origin: Origin, fn: Any, args: Any, kwargs: Any) -> asyncio.Task[Any]:
        body = self._run_task(origin, self.take_turn(), fn, args, kwargs or None)
        return start_task(self._loop, body, origin)

    def take_turn(self) -> asyncio.Future[None] | None:
        """Count a new child. Return what it must wait for, if it cannot start now."""
        self._unfinished += 1
        if self._free:
            self._free -= 1
            return None
        turn = self._loop.create_future()
        self._waiting.append(turn)
        return turn

    def finish(self, had_turn: bool = True) -> None:
        """Count a child out, and pass its turn on."""
        self._unfinished -= 1
        while had_turn and self._waiting:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                turn.set_result(None)
                had_turn = False
        self._free += had_turn
        if not self._unfinished and self._all_done is not None and not self._all_done.done():
            self._all_done.set_result(None)

    def cancel_children(self) -> None:
        # Each is cancelled once. A second time would cut its deferred awaits.
        tasks, self._running = self._running, {}
        for task in tasks:
            task.cancel()

    def cancel_body(self) -> None:
        # Later, as an eager child fails inside the body, which may then never await.
        self._loop.call_soon(self._cancel_body_now)

    def _cancel_body_now(self) -> None:
        if self._in_body and not self._cancelled_body:
            self._cancelled_body = self._parent.cancel()

    def leave_body(self) -> bool:
        """Take back our cancellation of the body. Report whether another remains."""
        self._in_body = False
        if self._cancelled_body:
            self._parent.uncancel()
        return bool(self._parent.cancelling() > self._baseline)

    async def join(self) -> None:
        while self._unfinished:
            self._all_done = self._loop.create_future()
            with shield() or nullcontext():  # anyio would cancel this wait on every turn.
                await self._all_done

    async def _run_task(
        self, origin: Origin, turn: asyncio.Future[None] | None, fn: Any, args: Any, kwargs: Any
    ) -> object:
        task = None
        try:
            await until_started()
            if turn is not None:
                await turn
            if self.stopped:
                raise asyncio.CancelledError
            task = asyncio.current_task(self._loop)
            assert task is not None
            running[task], self._running[task] = origin, None
            result = await (fn(*args, **kwargs) if kwargs else fn(*args))
            if result is not None and (error := boundary_failure(fn, result)) is not None:
                throw(error)
            return result
        except Goexit:
            return None
        except BaseException as exception:
            if task is not None:
                self._running.pop(task, None)
                self._failed(exception)
                task.add_done_callback(mark_retrieved)
            if isinstance(exception, KeyboardInterrupt | SystemExit):
                # The parent will raise it. From here it would stop the loop.
                raise asyncio.CancelledError from exception
            raise
        finally:
            task = task or asyncio.current_task(self._loop)
            running.pop(task, None)
            self._running.pop(task, None)  # type: ignore[arg-type]
            del task  # The traceback holds this frame.
            self.finish(turn is None or not (turn.cancel() or turn.cancelled()))
