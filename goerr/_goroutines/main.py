"""`run`: the main goroutine."""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from functools import partial
from signal import SIGINT, SIGTERM
from typing import TYPE_CHECKING, Any, NoReturn, ParamSpec, TypeVar, overload

from goerr._core.callables import COROUTINE_TYPES
from goerr._core.cancellation import is_asyncio_cancellation
from goerr._core.carrying import record_for
from goerr._core.cpython import guarded_in_loops, interrupt_trio, running_loop
from goerr._core.exceptions import UsageError, is_goexit
from goerr._core.frames import caller_name, name_of
from goerr._core.g import current_g, running_gs
from goerr._core.records import PanicRecord
from goerr._crash.exit import end_process
from goerr._crash.handler import delaying, goroutine_failed
from goerr._crash.report import fatal_report, panic_report
from goerr._crash.stderr import write_stderr
from goerr._crash.top_level import call_main, raise_again
from goerr._goroutines.cancel_scope import CancelScope
from goerr._goroutines.goroutine import reject_coroutine, wants_task
from goerr._goroutines.signal_handlers import Handling
from goerr._goroutines.signals import is_signal, raise_interrupt

if TYPE_CHECKING:
    from asyncio import Task

P = ParamSpec("P")
T = TypeVar("T")

_POLL_SECONDS = 0.01


@overload
def run(main: Callable[P, Coroutine[Any, Any, T]], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
@overload
def run(main: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
def run(main: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run `main`, sync or async, as the main goroutine, and return its result.

    A panic that `main` does not recover is raised here. If nothing catches it, it crashes
    the process. SIGTERM unwinds `main` as Ctrl-C does, and then exits with status 143.
    """
    __tracebackhide__ = True
    is_async = wants_task(main, "run")
    if is_async and running_loop() is not None:
        raise UsageError(
            f"run({name_of(main)}) in {caller_name()} cannot start an event loop inside "
            f"another. Write `await {name_of(main)}()`."
        )
    goroutine = (_AsyncMain if is_async else _SyncMain)(partial(main, *args, **kwargs))
    del args, kwargs  # An error tracker would show a secret under these names.
    result = call_main(goroutine.start)
    if not is_async and type(result) in COROUTINE_TYPES:
        reject_coroutine(main, result)  # type: ignore[arg-type]
    return result


class _SyncMain:
    """SIGTERM raises `SystemExit` in `main`, or `KeyboardInterrupt` if `main` runs trio."""

    def __init__(self, main: Callable[[], object]) -> None:
        self._main = main
        self._interrupted_trio = False

    @guarded_in_loops
    def start(self) -> object:
        __tracebackhide__ = True
        with Handling(self._on_sigterm, SIGTERM, replaceable=True):
            try:
                return self._main()
            except Exception:
                raise
            except BaseException as exception:
                goroutine_failed(exception)
                if is_goexit(exception):
                    while _others_run():
                        time.sleep(_POLL_SECONDS)
                    _deadlock()
                if not (self._interrupted_trio and _take_signal(exception)):
                    raise
        raise_interrupt(SIGTERM)

    def _on_sigterm(self, number: int) -> None:
        self._interrupted_trio = True  # First, as the call may raise the interrupt.
        if not interrupt_trio():
            self._interrupted_trio = False
            raise_interrupt(number)


def _take_signal(exception: BaseException) -> bool:
    """Report whether `exception` is a signal, or a nursery's group that holds one.

    The caller raises another exception in its place, so print the group's other members.
    """
    if not isinstance(exception, BaseExceptionGroup):
        return is_signal(exception)
    signals, others = exception.split(is_signal)
    if signals is not None and others is not None:
        write_stderr(panic_report(PanicRecord(others, None)))
    return signals is not None


class _AsyncMain:
    """The first signal cancels `main`, which is how async code is interrupted."""

    def __init__(self, main: Callable[[], Coroutine[Any, Any, object]]) -> None:
        self._main = main
        self._id = current_g().id
        self._groups: list[CancelScope] = []
        self._task: Task[object] | None = None
        self._signal: int | None = None
        self._panic: PanicRecord | None = None

    def start(self) -> object:
        __tracebackhide__ = True
        import asyncio  # Late, so that `import goerr` stays cheap.

        with Handling(self._on_signal, SIGINT, SIGTERM):
            try:
                result = self._run_loop()
                if self._panic is not None:
                    raise_again(self._panic)
                return result
            except asyncio.CancelledError:
                if self._signal is None:
                    raise
            finally:
                self._task = self._panic = None  # They hold a traceback, which holds us.
        raise_interrupt(self._signal)

    def _run_loop(self) -> object:
        from goerr._goroutines.main_loop import MainLoop  # Late, as it imports asyncio.

        loop = MainLoop()
        try:
            return loop.run(self._run())
        except BaseException as interrupt:
            # A cancellation that was due as `main` panicked ends its task all the same.
            if self._panic is not None:
                if self._signal is None and is_asyncio_cancellation(interrupt):
                    return None
                write_stderr(panic_report(self._panic))
            raise
        finally:
            if self._panic is None:
                loop.close()
            else:
                with delaying(self._panic):
                    loop.close_soon()

    async def _run(self) -> object:
        __tracebackhide__ = True
        import asyncio

        g = current_g()
        g.id, self._groups = self._id, g.open_groups
        self._task = asyncio.current_task()
        try:
            return await self._main()
        except Exception as panic:
            # Only this task can collect the earlier panics that this one has replaced.
            self._panic = record_for(panic)
            return None
        except BaseException as exception:
            goroutine_failed(exception)
            if not is_goexit(exception):
                raise
            while _others_run():
                await asyncio.sleep(_POLL_SECONDS)
            _deadlock()

    def _on_signal(self, number: int) -> None:
        if self._signal is not None or self._task is None or self._task.done():
            raise_interrupt(number)
        self._signal = number
        for group in self._groups.copy():  # At once, so that no more children start.
            group.interrupt(in_handler=True)
        self._task.cancel()
        self._task.get_loop().call_soon_threadsafe(int)  # Wakes the loop.


def _others_run() -> bool:
    own = current_g().id  # `run` may itself have been called in a goroutine.
    return any(g.id != own for g in running_gs())


def _deadlock() -> NoReturn:
    message = "no goroutines (main called runtime.Goexit) - deadlock!"
    end_process(2, fatal_report(message, []), run_atexit=True)
