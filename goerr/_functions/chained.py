"""The chained path: a wrapper that gives each call a scope.

The wrappers run in the user's globals, where frameworks resolve string annotations. So they
use no global and no builtin, which the user's module could shadow, but only the variables
that they close over.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from functools import cache
from types import FrameType, FunctionType, SimpleNamespace
from typing import Any

from goerr._core import awaiting, unwinder
from goerr._core.cpython import cancel_requests, cover_back_edges
from goerr._core.frames import (
    CO_ASYNC_GENERATOR,
    CO_COROUTINE,
    CO_GENERATOR,
    CO_ITERABLE_COROUTINE,
    CO_NESTED,
    CO_SUSPENDABLE,
)
from goerr._core.g import thread_g
from goerr._core.lookup import park, parked, unpark
from goerr._core.raising import hide_frame
from goerr._core.scope import Boundary, Scope
from goerr._functions.verbs import store_result

_safe_in_loops = cache(cover_back_edges)  # There are only four wrappers.


def chain(fn: FunctionType, boundary: Boundary | None) -> FunctionType:
    """Return a wrapper of the same kind as `fn`."""
    flags = fn.__code__.co_flags
    wrap = _WRAPPERS[flags & CO_SUSPENDABLE]
    home = SimpleNamespace(__kwdefaults__={"fn": fn})  # Where the wrapper finds `fn`.
    wrapper = wrap(home, boundary)
    code = _safe_in_loops(wrapper.__code__)
    if flags & CO_ITERABLE_COROUTINE:
        code = code.replace(co_flags=code.co_flags | CO_ITERABLE_COROUTINE)
    chained = FunctionType(code, fn.__globals__, fn.__name__, None, wrapper.__closure__)
    if not flags & CO_NESTED and wrapper.__closure__:
        # IPython reloads a function by replacing its attributes, but cannot replace a closure.
        # So the wrapper of a module's function keeps `fn` in an attribute of its own. A nested
        # one does not, as that reference cycle would keep its parent's variables alive.
        chained.__kwdefaults__ = home.__kwdefaults__
        wrapper.__closure__[code.co_freevars.index("home")].cell_contents = chained
    return chained


def _wrap_function(home: SimpleNamespace, boundary: Boundary | None) -> Callable[..., object]:
    new_scope, getframe, this_thread, store = Scope, sys._getframe, thread_g, store_result
    unwind, outcome, finish, anything = unwinder.unwind, unwinder.outcome, _finish, BaseException
    refused_arguments = _refused_arguments

    def gofunc_wrapper(*args: object, **kwargs: object) -> object:
        __tracebackhide__ = True
        fn = home.__kwdefaults__["fn"]
        scope, scopes, frame = new_scope(None, None, boundary), this_thread()._defer, getframe()
        try:
            scopes[frame] = scope
            scope.result = fn(*args, **kwargs) if kwargs else fn(*args)
            del args, kwargs  # Tracebacks hold this frame, and would show them.
            if scope.named is not None:
                store(scope, scope.named)
            if scope.calls is not None:
                unwind(scope, None)
        except anything as exception:
            args = kwargs = None  # type: ignore[assignment]  # noqa: F841
            if boundary is not None and refused_arguments(scope, exception):
                raise
            if unwind(scope, exception):
                raise
        finally:
            if scope.calls is not None:
                finish(scope)
            scopes.pop(frame, None)
            del frame  # A frame that holds itself is freed only by the collector.
        return outcome(scope)

    return gofunc_wrapper


def _wrap_coroutine(
    home: SimpleNamespace, boundary: Boundary | None
) -> Callable[..., Coroutine[Any, Any, object]]:
    new_scope, store, finish = _parked_scope, store_result, _finish
    unwind, outcome, anything = unwinder.unwind, unwinder.outcome, BaseException
    await_calls = awaiting.await_calls

    async def gofunc_wrapper(*args: object, **kwargs: object) -> object:
        __tracebackhide__ = True
        fn = home.__kwdefaults__["fn"]
        try:
            body = fn(*args, **kwargs) if kwargs else fn(*args)
        finally:
            del args, kwargs
        scope, key = new_scope(body.cr_frame, boundary, True)
        try:
            scope.result = await body
            if scope.named is not None:
                store(scope, scope.named)
        except anything as exception:
            if unwind(scope, exception) or (
                scope.paused_call and await await_calls(scope, exception)
            ):
                raise
        else:
            if scope.calls and not unwind(scope, None) and scope.paused_call:
                await await_calls(scope, None)
        finally:
            finish(scope, key)
        return outcome(scope)

    return gofunc_wrapper


# The wrappers of generators pass each value on by hand. `yield from` would close the body
# before the wrapper could park its scope again, and would drop what the body then returns.
# Values go through `inbox`, since a variable would keep one alive across the `yield`.


def _wrap_generator(
    home: SimpleNamespace, boundary: Boundary | None
) -> Callable[..., Generator[object, object, object]]:
    new_scope, store, finish, forward = _parked_scope, store_result, _finish, _forward
    unwind, outcome, anything = unwinder.unwind, unwinder.outcome, BaseException
    stop = StopIteration

    def gofunc_wrapper(*args: object, **kwargs: object) -> Generator[object, object, object]:
        __tracebackhide__ = True
        fn = home.__kwdefaults__["fn"]
        try:
            body = fn(*args, **kwargs) if kwargs else fn(*args)
        finally:
            del args, kwargs
        scope, key = new_scope(body.gi_frame, boundary, False)
        try:
            inbox: list[object] = [None]
            step = send = body.send
            while True:
                try:
                    inbox.append((yield step(inbox.pop())))
                    step = send
                except anything as raised:
                    if body.gi_frame is not None:
                        step, inbox = body.throw, [forward(raised, scope)]
                    elif raised.__class__ is stop:
                        scope.result = raised.value
                        break
                    else:
                        raise
            if scope.named is not None:
                store(scope, scope.named)
            if scope.calls is not None:
                unwind(scope, None)
        except anything as exception:
            if unwind(scope, exception):
                raise
        finally:
            finish(scope, key)
        return outcome(scope)

    return gofunc_wrapper


def _wrap_async_generator(
    home: SimpleNamespace, boundary: Boundary | None
) -> Callable[..., AsyncGenerator[object, object]]:
    new_scope, first_step, finish, forward = _parked_scope, _first_step, _finish, _forward
    unwind, outcome, anything = unwinder.unwind, unwinder.outcome, BaseException
    await_calls = awaiting.await_calls
    stop = StopAsyncIteration

    async def gofunc_wrapper(*args: object, **kwargs: object) -> AsyncGenerator[object, object]:
        __tracebackhide__ = True
        fn = home.__kwdefaults__["fn"]
        try:
            body = fn(*args, **kwargs) if kwargs else fn(*args)
        finally:
            del args, kwargs
        scope, key = new_scope(body.ag_frame, boundary, True)
        try:
            inbox = [first_step(body)]
            while True:
                try:
                    inbox.append(body.asend((yield await inbox.pop())))
                except anything as raised:
                    if body.ag_frame is not None and not body.ag_running:
                        inbox = [body.athrow(forward(raised, scope))]
                    elif raised.__class__ is stop:
                        break
                    else:
                        raise
            scope.result = None
            if scope.named is not None:
                scope.named._value = None
        except anything as exception:
            if unwind(scope, exception) or (
                scope.paused_call and await await_calls(scope, exception)
            ):
                raise
        else:
            if scope.calls and not unwind(scope, None) and scope.paused_call:
                await await_calls(scope, None)
        finally:
            finish(scope, key)
        outcome(scope)

    return gofunc_wrapper


_WRAPPERS: dict[int, Callable[[SimpleNamespace, Boundary | None], Callable[..., object]]] = {
    0: _wrap_function,
    CO_COROUTINE: _wrap_coroutine,
    CO_GENERATOR: _wrap_generator,
    CO_ASYNC_GENERATOR: _wrap_async_generator,
}


def _refused_arguments(scope: Scope, exception: BaseException) -> bool:
    """Report whether the body never began. That is the caller's error, which no boundary stops."""
    if type(exception) is not TypeError or scope.frame is not None:
        return False
    return exception.__traceback__ is not None and exception.__traceback__.tb_next is None


def _parked_scope(body: FrameType, boundary: Boundary | None, awaits: bool) -> tuple[Scope, int]:
    scope = Scope(None, body, boundary, cancel_requests() if awaits else None, awaits)
    return scope, park(scope)


def _forward(thrown: BaseException, scope: Scope) -> BaseException:
    """Prepare to throw into the body what was thrown into its wrapper."""
    if id(scope.frame) not in parked:
        park(scope)  # The collector clears weak references before it closes a generator.
    hide_frame(thrown)
    return thrown


def _finish(scope: Scope, key: int = 0) -> None:
    try:
        if scope.calls or scope.paused_call or scope.exception is not None:
            awaiting.unwind_leftovers(scope, sys.exception())
    finally:
        unpark(key, None)


def _first_step(body: AsyncGenerator[object, object]) -> Awaitable[object]:
    """Start `body` unseen by the event loop, which would close both layers at once.

    The hooks belong to this thread, and no other code runs in it before they are back.
    """
    hooks = sys.get_asyncgen_hooks()
    try:
        sys.set_asyncgen_hooks(firstiter=None, finalizer=_leave_to_wrapper)
        return body.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _leave_to_wrapper(body: AsyncGenerator[object, object]) -> None:
    """The wrapper is being finalized too, and will close its body."""
