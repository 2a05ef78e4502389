"""Where a thread leaves the result of one item of a map.

`concurrent.futures.Future` cannot serve. Each look at one takes its lock, which Ctrl-C can
leave held. The child could then never set its result, and the block would wait for ever.
"""

from __future__ import annotations

from collections.abc import Callable

from goerr._goroutines.goroutine import cancellation


class ResultSlot:
    """As much of a future as a job and one reader need, with no lock."""

    __slots__ = ("_callback", "_claims", "_goerr_g", "_outcome")

    def __init__(self) -> None:
        # One thread may start the job just as another cancels it. Whichever appends first wins.
        self._claims: list[str] = []
        self._outcome: tuple[object, BaseException | None] | None = None
        self._callback: Callable[[ResultSlot], object] | None = None

    def cancel(self) -> bool:
        self._claims.append("cancel")
        if self._claims[0] != "cancel":
            return False
        self.set_exception(cancellation())
        return True

    def set_running_or_notify_cancel(self) -> bool:
        self._claims.append("run")
        return self._claims[0] == "run"

    def set_result(self, result: object) -> None:
        self._finish(result, None)

    def set_exception(self, exception: BaseException) -> None:
        self._finish(None, exception)

    def done(self) -> bool:
        return self._outcome is not None

    def result(self) -> object:
        assert self._outcome is not None
        result, exception = self._outcome
        if exception is not None:
            raise exception
        return result

    def add_done_callback(self, callback: Callable[[ResultSlot], object], /) -> None:
        """Replace the callback. It is never called if the slot is done, so check that next."""
        self._callback = callback

    def _finish(self, result: object, exception: BaseException | None) -> None:
        self._outcome = result, exception
        if (callback := self._callback) is not None:
            callback(self)
