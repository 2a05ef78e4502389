"""The chained path: a wrapper that gives each call a scope.

The wrappers run in the user's globals, where frameworks resolve string annotations. So
they reach goerr only through the variables that their factories close over.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Generator
from sys import _getframe
from types import FunctionType
from typing import Any

from goerr._core.frames import (
    CO_ASYNC_GENERATOR,
    CO_COROUTINE,
    CO_GENERATOR,
    CO_ITERABLE_COROUTINE,
)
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
    new_scope, getframe, code = Scope, _getframe, fn.__code__

    def gofunc_wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        scope = new_scope(edge, code, False)
        try:
            scope.link(getframe())
            scope.leave(fn(*args, **kwargs))
        except BaseException as exception:
            if scope.unwind(exception):
                raise
        finally:
            if scope.frame is not None:
                scope.close()
        return scope.outcome()

    return gofunc_wrapper


def _wrap_generator(fn: Any, edge: Edge | None) -> Any:
    new_scope = Scope

    def gofunc_wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        __tracebackhide__ = True
        body = fn(*args, **kwargs)
        scope = new_scope(edge, fn.__code__, False)
        try:
            scope.adopt(body.gi_frame)
            scope.leave((yield from body))
        except BaseException as exception:
            if scope.unwind(exception):
                raise
        finally:
            scope.close()
        return scope.outcome()

    return gofunc_wrapper


def _wrap_coroutine(fn: Any, edge: Edge | None) -> Any:
    new_scope = Scope

    async def gofunc_wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        body = fn(*args, **kwargs)
        scope = new_scope(edge, fn.__code__, True)
        try:
            scope.adopt(body.cr_frame)
            if scope.returned(await body):
                await scope.unwind_async(None)
        except BaseException as exception:
            if await scope.unwind_async(exception):
                raise
        finally:
            await scope.close_async()
        return scope.outcome()

    return gofunc_wrapper


def _wrap_async_generator(fn: Any, edge: Edge | None) -> Any:
    new_scope, first_step = Scope, _first_step

    async def gofunc_wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        __tracebackhide__ = True
        body = fn(*args, **kwargs)
        scope = new_scope(edge, fn.__code__, True)
        try:
            scope.adopt(body.ag_frame)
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
            if scope.returned(None):
                await scope.unwind_async(None)
        except BaseException as exception:
            if await scope.unwind_async(exception):
                raise
        finally:
            await scope.close_async()
        scope.outcome()

    return gofunc_wrapper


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
