"""What the result of a deferred call obliges its scope to do: await it, raise it or drop it."""

from __future__ import annotations

from collections.abc import Awaitable, Coroutine
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, TypeGuard, cast

from goerr._core.callables import code_flags, returned_error, target_of
from goerr._core.cancellation import shield_if_cancelled
from goerr._core.cpython import is_future, stands_for_work
from goerr._core.exceptions import UsageError
from goerr._core.frames import (
    CO_ASYNC_GENERATOR,
    CO_GENERATOR,
    CO_ITERABLE_COROUTINE,
    caller_name,
    name_of,
)
from goerr._core.raising import hide_frame, throw
from goerr._core.results import ERROR_SHAPES

if TYPE_CHECKING:
    from asyncio import Future


def check_result(fn: object, result: object) -> None:
    """Raise if dropping what the deferred `fn` returned would lose work or an error."""
    kind = type(result)
    try:
        if issubclass(kind, ERROR_SHAPES):
            if (error := returned_error(fn, result)) is not None:
                if error.__context__ is None:
                    raise error  # With the panic under way, if any, as its context.
                throw(error)
        elif is_awaitable(result) and isinstance(result, Coroutine | GeneratorType):
            _reject_coroutine(fn, result)
        elif kind is GeneratorType or kind is AsyncGeneratorType:
            _reject_generator_function(fn)
    except BaseException as failure:
        hide_frame(failure)
        fn = result = error = None  # Other frames of the traceback lead back to this one.
        raise


def _reject_coroutine(fn: object, result: Coroutine[object, None, object] | GeneratorType) -> None:  # type: ignore[type-arg]
    name = name_of(target_of(fn))
    del fn  # A `partial` would show its arguments.
    try:
        result.close()
    finally:
        raise UsageError(
            f"{caller_name()} deferred {name}, which is async, in a scope that cannot "
            "await it. Use `@gofunc` on an `async def`, or `async with scope():`."
        )


def _reject_generator_function(fn: object) -> None:
    if code_flags(fn) & (CO_GENERATOR | CO_ASYNC_GENERATOR):
        name = name_of(target_of(fn))
        del fn
        raise UsageError(
            f"{caller_name()} deferred {name}, a generator function, so its body "
            "never ran. Defer a function without `yield`."
        )


def is_awaitable(result: object) -> TypeGuard[Awaitable[object]]:
    if type(result) is GeneratorType:
        return bool(result.gi_code.co_flags & CO_ITERABLE_COROUTINE)
    return hasattr(type(result), "__await__")


def must_await(result: object) -> TypeGuard[Awaitable[object]]:
    """Report whether an async scope awaits this result of a deferred call."""
    if not is_awaitable(result):
        return False
    # A future may be a stray value, as from `defer(pending.pop, key)`, and never finish.
    kind = type(result)
    if not is_future(kind):
        return True
    return not hasattr(kind, "get_coro") and stands_for_work(cast("Future[object]", result))


def to_await(result: object) -> Awaitable[object] | None:
    """Return what an open-coded frame must await for this result of its call, if anything."""
    if type(result) is CoroutineType or must_await(result):
        return shield_if_cancelled(result)
    return None
