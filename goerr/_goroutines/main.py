"""`run`: the main goroutine."""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from functools import partial
from signal import SIGINT, SIGTERM
from types import CoroutineType
from typing import Any, NoReturn, ParamSpec, TypeVar, overload

from goerr._core.cpython import guarded_in_loops
from goerr._core.exceptions import Goexit, UsageError
from goerr._core.frames import caller_name, name_of
from goerr._core.g import current_g, running
from goerr._crash.exit import end_process
from goerr._crash.handler import goroutine_failed
from goerr._crash.report import fatal_report
from goerr._goroutines.goroutine import reject_coroutine, running_loop, wants_task
from goerr._goroutines.signals import Handling, raise_interrupt

P = ParamSpec("P")
T = TypeVar("T")

_POLL_SECONDS = 0.01


@overload
def run(main: Callable[P, Coroutine[Any, Any, T]], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
@overload
def run(main: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
@guarded_in_loops
def run(main: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run `main`, sync or async, as the main goroutine, and return its result.

    A panic that nothing recovers crashes the process. SIGTERM unwinds `main` as Ctrl-C
    does, and then exits with status 143.
    """
    if wants_task(main, "run"):
        if running_loop() is not None:
            raise UsageError(
                f"run({name_of(main)}) in {caller_name()} cannot start an event loop inside "
                f"another. Write `await {name_of(main)}()`."
            )
        return _AsyncMain(partial(main, *args, **kwargs)).start()
    with Handling(raise_interrupt, SIGTERM):
        try:
            result = main(*args, **kwargs)
        except Goexit as goexit:
            goroutine_failed(goexit)
            while _others_run():
                time.sleep(_POLL_SECONDS)
            _deadlock()
        except BaseException as exception:
            goroutine_failed(exception)
            raise
    if type(result) is CoroutineType:
        reject_coroutine(main, result)
    return result


class _AsyncMain:
    """The first signal cancels `main`, which is how async code is interrupted."""

    def __init__(self, main: Callable[[], Coroutine[Any, Any, object]]) -> None:
        self._main = main
        self._id = current_g().id
        self._groups: list[Any] = []
        self._task: Any = None
        self._signal: int | None = None

    def start(self) -> object:
        import asyncio

        with Handling(self._on_signal, SIGINT, SIGTERM):
            try:
                return asyncio.run(self._run())
            except asyncio.CancelledError:
                if self._signal is None:
                    raise
            finally:
                self._task = None  # It holds the exception, whose traceback holds us.
        raise_interrupt(self._signal)

    async def _run(self) -> object:
        import asyncio

        g = current_g()
        g.id, self._groups = self._id, g.open_groups
        self._task = asyncio.current_task()
        try:
            return await self._main()
        except Goexit as goexit:
            goroutine_failed(goexit)
            while _others_run():
                await asyncio.sleep(_POLL_SECONDS)
            _deadlock()
        except BaseException as exception:
            goroutine_failed(exception)
            raise

    def _on_signal(self, number: int, frame: object) -> None:
        if self._signal is not None or self._task is None or self._task.done():
            raise_interrupt(number)
        self._signal = number
        for group in self._groups.copy():  # At once, so that no more children start.
            group.interrupt(in_handler=True)
        self._task.cancel()
        self._task.get_loop().call_soon_threadsafe(int)  # Wakes the loop.


def _others_run() -> bool:
    own = current_g().id  # `run` may itself have been called in a goroutine.
    return any(origin.id != own for origin in running.copy().values())


def _deadlock() -> NoReturn:
    message = "no goroutines (main called runtime.Goexit) - deadlock!"
    end_process(2, partial(fatal_report, message, []), run_atexit=True)
