"""The chained path: a wrapper that gives each call a scope.

The wrappers run in the user's globals, where frameworks resolve string annotations. So
they reach goerr only through the variables that their factories close over.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Generator
from sys import _getframe
from types import FrameType, FunctionType
from typing import Any

from goerr._core.calls import run_inline, run_inline_async
from goerr._core.frames import (
    CO_ASYNC_GENERATOR,
    CO_COROUTINE,
    CO_GENERATOR,
    CO_ITERABLE_COROUTINE,
)
from goerr._core.g import thread_g
from goerr._core.scopes import Scope
from goerr._core.unwinder import Edge


def chain(fn: FunctionType, edge: Edge | None) -> FunctionType:
    """Return a wrapper of the same kind as `fn`."""
    flags = fn.__code__.co_flags
    if flags & CO_COROUTINE:
        wrapper = _wrap_coroutine(fn, edge)
    elif flags & CO_GENERATOR:
        wrapper = _wrap_generator(fn, edge)
    elif flags & CO_ASYNC_GENERATOR:
        wrapper = _wrap_async_generator(fn, edge)
    else:
        wrapper = _wrap_function(fn, edge)
    code = wrapper.__code__
    if flags & CO_ITERABLE_COROUTINE:
        code = code.replace(co_flags=code.co_flags | CO_ITERABLE_COROUTINE)
    return FunctionType(code, fn.__globals__, fn.__name__, None, wrapper.__closure__)


def _wrap_function(fn: Any, edge: Edge | None) -> Any:
    new_scope, getframe, this_thread, inline = Scope, _getframe, thread_g, run_inline
    code, pairs = fn.__code__, edge is not None and edge.pairs

    def gofunc_wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        scope = new_scope()
        calls = scope.calls = []
        scope.code = code
        scope.body = scope.named = scope.result = scope.key = scope.outer = None
        chain = this_thread()._defer
        frame: Any = getframe()
        try:
            chain[frame] = scope
            result = scope.result = fn(*args, **kwargs)
            match result:
                case [*_]:  # It may be a failure. This is the quickest test for a sequence.
                    pass
                case _ if scope.named is None:
                    inline(calls, None)
                    return (result, None) if pairs else result
            scope.edge = edge
            if scope.returned(result):
                inline(calls, scope.named)
            if calls:
                scope.unwind(None)
        except BaseException as exception:
            scope.edge = edge
            if scope.unwind(exception):
                raise
        finally:
            if calls:
                scope.close()
            scope.body = None
            frame = chain.pop(frame, None)  # A frame that holds itself is never freed.
        return scope.outcome()

    return gofunc_wrapper


def _wrap_generator(fn: Any, edge: Edge | None) -> Any:
    new_scope, inline = _parked_scope, run_inline

    def gofunc_wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        __tracebackhide__ = True
        body = fn(*args, **kwargs)
        scope = new_scope(body.gi_frame, edge, False)
        try:
            if scope.returned((yield from body)):
                inline(scope.calls, scope.named)
            if scope.calls:
                scope.unwind(None)
        except BaseException as exception:
            if scope.unwind(exception):
                raise
        finally:
            scope.close()
        return scope.outcome()

    return gofunc_wrapper


def _wrap_coroutine(fn: Any, edge: Edge | None) -> Any:
    new_scope, inline = _parked_scope, run_inline_async

    async def gofunc_wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        body = fn(*args, **kwargs)
        scope = new_scope(body.cr_frame, edge, True)
        try:
            if scope.returned(await body):
                await inline(scope.calls, scope.named)
            if scope.calls:
                await scope.unwind_async(None)
        except BaseException as exception:
            if await scope.unwind_async(exception):
                raise
        finally:
            if scope.calls:
                await scope.close_async()
            scope.close()
        return scope.outcome()

    return gofunc_wrapper


def _wrap_async_generator(fn: Any, edge: Edge | None) -> Any:
    new_scope, first_step = _parked_scope, _first_step

    async def gofunc_wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        __tracebackhide__ = True
        body = fn(*args, **kwargs)
        scope = new_scope(body.ag_frame, edge, True)
        try:
            step = first_step(body)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    break
                finally:
                    del step  # It may hold an exception whose traceback holds this frame.
                try:
                    step = body.asend((yield item))
                except BaseException as thrown:  # `GeneratorExit` too: that is `aclose()`.
                    step = body.athrow(thrown)
            if scope.calls:
                await scope.unwind_async(None)
        except BaseException as exception:
            if await scope.unwind_async(exception):
                raise
        finally:
            if scope.calls:
                await scope.close_async()
            scope.close()
        scope.outcome()

    return gofunc_wrapper


def _parked_scope(body: FrameType, edge: Edge | None, awaits: bool) -> Scope:
    scope = Scope()
    scope.park(body, awaits)
    scope.code, scope.body, scope.edge = body.f_code, body, edge
    return scope


def _first_step(body: AsyncGenerator[Any, Any]) -> Any:
    """Start `body` unseen by the event loop, which would close both layers at once."""
    hooks = sys.get_asyncgen_hooks()
    try:
        sys.set_asyncgen_hooks(firstiter=None, finalizer=_leave_to_wrapper)
        return body.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _leave_to_wrapper(body: AsyncGenerator[Any, Any]) -> None:
    """The wrapper is being finalized too, and will close its body."""
