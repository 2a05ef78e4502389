"""Deferred calls: how one is stored, and what its result obliges the scope to do."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from sys import modules
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Generic, TypeAlias, TypeVar

from goerr._core.callables import code_flags, failure_in, returned_error
from goerr._core.cancellation import ANYIO_IN_USE, shield
from goerr._core.exceptions import UsageError
from goerr._core.frames import (
    CO_ASYNC_GENERATOR,
    CO_GENERATOR,
    CO_ITERABLE_COROUTINE,
    caller_name,
    name_of,
)
from goerr._core.raising import throw

T = TypeVar("T")

# The kinds of call, by verb: `defer`, `defer_on_raise`, `enter`, `enter_async`.
ALWAYS, ON_RAISE, EXIT, ASYNC_EXIT = range(4)
NO_EXCEPTION = (None, None, None)

# Function, arguments, keywords and kind; or a bare function, for `defer(fn)` in a loop.
Call: TypeAlias = tuple[Any, tuple[Any, ...], dict[str, Any] | None, int] | Callable[[], Any]


class NamedResult(Generic[T]):
    """A function's result, which its deferred calls may read and change."""

    __module__ = "goerr"
    __slots__ = ("value",)

    value: T

    def __repr__(self) -> str:
        return f"NamedResult({self.value!r})"


def run_inline(calls: list[Call], named: NamedResult[Any] | None) -> None:
    """Run `calls` for as long as nothing fails. What remains is for the unwinder."""
    fn: Any
    for fn in calls if len(calls) == 1 else reversed(calls):  # `reversed` is dear for one.
        # Removal and call share a line, where no interrupt can come between them.
        if type(fn) is not tuple:
            del calls[-1]; result = fn()  # fmt: skip
        else:
            fn, args, kwargs, kind = fn
            if kind != ALWAYS:
                if named is not None and failure_in(named.value) is not None:
                    return
                del calls[-1]; result = kind == EXIT and fn(None, None, None)  # fmt: skip
                continue
            if kwargs or len(args) != 1:
                del calls[-1]; result = fn(*args, **kwargs or {})  # fmt: skip
            else:  # Twice as fast without the stars.
                del calls[-1]; result = fn(args[0])  # fmt: skip
        if result is not None:
            check_result(fn, result)
            del result  # An error in it may lead back to this frame.


async def run_inline_async(calls: list[Call], named: NamedResult[Any] | None) -> None:
    """As `run_inline`, awaiting what the calls return."""
    fn: Any
    for fn in calls if len(calls) == 1 else reversed(calls):
        if type(fn) is not tuple:
            kind = ALWAYS
            del calls[-1]; result = fn()  # fmt: skip
        else:
            fn, args, kwargs, kind = fn
            if kind != ALWAYS and named is not None and failure_in(named.value) is not None:
                return
            del calls[-1]; result = kind != ON_RAISE and fn(*args, **kwargs or {})  # fmt: skip
        if kind == ASYNC_EXIT:
            await result
        elif kind == ALWAYS and result is not None:
            awaitable = to_await(result)
            if (result := result if awaitable is None else await awaitable) is not None:
                check_result(fn, result)
                del result  # An error in it may lead back to this frame.


def check_result(fn: object, result: object) -> None:
    """Raise if dropping what the deferred `fn` returned would lose work or an error."""
    if type(result) is CoroutineType:
        result.close()
        raise UsageError(
            f"{caller_name()} deferred {name_of(fn)}, which is async, in a scope that cannot "
            "await it. Use `@gofunc` on an `async def`, or `async with scope():`."
        )
    if type(result) is GeneratorType or type(result) is AsyncGeneratorType:
        _check_generator(fn)
    elif (error := returned_error(fn, result)) is not None:
        throw(error)


def _check_generator(fn: object) -> None:
    if code_flags(fn) & (CO_GENERATOR | CO_ASYNC_GENERATOR):
        raise UsageError(
            f"{caller_name()} deferred {name_of(fn)}, a generator function, so its body "
            "never ran. Defer a function without `yield`."
        )


def must_await(result: Any) -> bool:
    """Report whether an async scope awaits this result of a deferred call."""
    kind = type(result)
    if kind is GeneratorType:
        return bool(result.gi_code.co_flags & CO_ITERABLE_COROUTINE)
    # A future may be any stray value, as from `defer(tasks.pop, key)`.
    return hasattr(kind, "__await__") and not hasattr(kind, "_asyncio_future_blocking")


def to_await(result: Any) -> Awaitable[object] | None:
    """Return what inline code must await for this result of a deferred call."""
    if type(result) is CoroutineType:
        if "trio" not in modules and ANYIO_IN_USE not in modules:
            return result
    elif not must_await(result):
        return None
    guard = shield()
    return result if guard is None else _shielded(result, guard)


async def _shielded(awaitable: Awaitable[object], guard: AbstractContextManager[object]) -> object:
    with guard:
        return await awaitable
