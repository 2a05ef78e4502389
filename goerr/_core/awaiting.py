"""The async side of the unwinder: await a call, let `unwind` go on, and await again.

The owner of an async scope calls `unwind` first, as most deferred calls need no await:

    if unwind(scope, exception) or (scope.paused_call and await await_calls(scope, exception)):
        raise
"""

from collections.abc import Awaitable
from sys import _getframe
from sys import exception as handled_exception
from types import CoroutineType
from weakref import proxy

from goerr._core.callables import code_flags
from goerr._core.calls import ASYNC_EXIT
from goerr._core.cancellation import shield_if_cancelled
from goerr._core.cpython import guarded_from_entry
from goerr._core.endings import begin_panic, call_failed, tell_closer
from goerr._core.frames import CO_COROUTINE
from goerr._core.g import current_g
from goerr._core.raising import keep_handling, throw
from goerr._core.scope import Scope
from goerr._core.unwinder import after_recover, awaiting_frames, leave, outcome, take_result, unwind


@guarded_from_entry
async def await_calls(scope: Scope, exception: BaseException | None) -> bool:
    """Finish what `unwind(scope, exception)` has begun, and give its answer."""
    try:
        if type(exception) is GeneratorExit and _closes_coroutine(exception):
            _finish_without_waiting(scope)
        while scope.paused_call is not None:
            await _await_call(scope)
            if scope.calls is not None or scope.exception is not None:
                unwind(scope, None)
        return exception is not None and scope.exception is exception and leave(scope)
    except GeneratorExit:
        # Closed in a deferred await. Python would overwrite the `__context__` of an error that
        # was raised from here, so that is left to `unwind_leftovers`, in the owner's frame.
        _finish_without_waiting(scope)
        raise
    except BaseException as interrupt:  # Ctrl-C has landed between two calls.
        begin_panic(scope, interrupt)
        if scope.paused_call is None:
            unwind(scope, None)
        if await await_calls(scope, interrupt):
            raise
        return False


async def _await_call(scope: Scope) -> None:
    """Await the paused call. Meanwhile this frame is its `argp`."""
    latest, argp = scope.latest, None
    if latest is not None and latest is not handled_exception():
        try:
            throw(latest)
        except BaseException:
            keep_handling(latest)
            return await _await_call(scope)
    assert scope.paused_call is not None
    fn, kind, site, awaitable = scope.paused_call
    try:
        if latest is not None or scope.returned_error is not None:
            g, argp = current_g(), _getframe()
            # Weakly, or a task that is abandoned here would never be collected.
            awaiting_frames[argp], g._panic[argp] = g, proxy(scope)
            if type(awaitable) is not CoroutineType or not code_flags(fn) & CO_COROUTINE:
                awaitable = _indirectly(awaitable)
        try:
            scope.paused_call = None
            result = await (awaitable if kind == ASYNC_EXIT else shield_if_cancelled(awaitable))
            if result is not None:
                take_result(scope, fn, kind, result)
            if scope.recovered:
                after_recover(scope)
        except BaseException as failure:
            call_failed(scope, site, failure)
    finally:
        if argp is not None and argp in awaiting_frames:
            del awaiting_frames[argp], g._panic[argp]
        fn = awaitable = result = argp = latest = None  # type: ignore[assignment]  # As in `unwind`.


async def _indirectly(awaitable: Awaitable[object]) -> object:
    """Stand in for the frame that returned `awaitable`: to `recover()` it counts as a level."""
    try:
        return await awaitable
    finally:
        del awaitable


def _closes_coroutine(exception: GeneratorExit) -> bool:
    """An async generator may await in `aclose()`. A coroutine that is closed never may."""
    caught_in = exception.__traceback__
    return caught_in is not None and bool(caught_in.tb_frame.f_code.co_flags & CO_COROUTINE)


def _finish_without_waiting(scope: Scope) -> None:
    """Make the remaining calls of a scope that cannot suspend. One that tries is cut short."""
    abandoned = False
    while True:
        if scope.paused_call is None:
            unwind(scope, None)
        if scope.paused_call is None:
            scope.boundary = None  # It must not turn what follows into a result that nobody gets.
            return tell_closer(scope, abandoned)
        waiting = _await_call(scope)
        for _ in waiting.__await__():
            abandoned = True
            waiting.close()
            break


def unwind_leftovers(scope: Scope, exception: BaseException | None) -> None:
    """Do what `exception`, an interrupt or `close()`, has kept the scope's owner from doing."""
    if scope.calls or scope.paused_call:
        if exception is not None:
            begin_panic(scope, exception)
        _finish_without_waiting(scope)
    elif type(exception) is not GeneratorExit:
        return
    if scope.exception is exception:
        leave(scope)
    else:
        outcome(scope)
