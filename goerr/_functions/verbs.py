"""`defer` and its kin. Open-coded functions call the `push_*` halves directly."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from sys import _getframe
from typing import Any, NoReturn, ParamSpec, TypeVar

from goerr._core.callables import reject_uncallable
from goerr._core.calls import (
    ALWAYS,
    ASYNC_EXIT,
    EXIT,
    NO_EXCEPTION,
    ON_RAISE,
    Call,
    NamedResult,
)
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name
from goerr._core.scopes import Scope, scope_of
from goerr._functions.managers import entered, entered_async

P = ParamSpec("P")
T = TypeVar("T")


def defer(fn: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> Any:
    """Call `fn(*args, **kwargs)` when the scope ends, however it ends.

    The arguments are evaluated now, and the calls run last in, first out. Returns `fn`,
    so `@defer` on a `def` defers a closure.
    """
    try:  # As `_callers_scope`, less the cost of a call.
        scope = scope_of(_getframe(1))
    except ValueError:
        scope = None
    if scope is None:
        _no_scope("defer")
    if not callable(fn):
        reject_uncallable("defer", fn)
    scope.calls.append((fn, args, kwargs, ALWAYS) if args or kwargs else fn)
    return fn


def defer_on_raise(fn: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> Any:
    """As `defer`, but call `fn` only if the scope has failed before its turn."""
    scope = _callers_scope("defer_on_raise")
    return push_call(scope.calls, ON_RAISE, fn, *args, **kwargs)


def enter(manager: AbstractContextManager[T, Any], /) -> T:
    """Enter a context manager now, and defer its exit.

    If the scope has failed, the exit is shown that exception, even once it is recovered.
    """
    scope = _callers_scope("enter")
    value: T = push_exit(scope.calls, manager)
    return value


async def enter_async(manager: AbstractAsyncContextManager[T, Any], /) -> T:
    """As `enter`, for what `async with` takes."""
    scope = _callers_scope("enter_async")
    if not scope.awaits:
        raise UsageError(
            f"enter_async() in {caller_name()} is in a scope that cannot await the exit. "
            "Write `async with scope():`."
        )
    value: T = await push_async_exit(scope.calls, manager)
    return value


def named_result(initial: T, /) -> NamedResult[T]:
    """Give the function a result that its deferred calls can change.

    `return x` stores `x` in `.value`, the deferred calls run, and the function returns
    `.value`.
    """
    scope = _callers_scope("named_result")
    if scope.code is None:
        raise UsageError(
            f"named_result() in {caller_name()} is inside a `with` block, which has no "
            "result. Call it before the block, in a function decorated with `@gofunc`."
        )
    if scope.named is not None:
        reject_second_result()
    named: NamedResult[T]
    named = scope.named = NamedResult()
    named.value = initial
    return named


def push_call(calls: list[Call], kind: int, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not callable(fn):
        reject_uncallable("defer" if kind == ALWAYS else "defer_on_raise", fn)
    calls.append((fn, args, kwargs, kind))
    return fn


def push_exit(calls: list[Call], manager: Any) -> Any:
    # One line, so that no interrupt comes between entering and recording the exit.
    value, leave = entered(manager); calls.append((leave, NO_EXCEPTION, None, EXIT))  # fmt: skip
    return value


async def push_async_exit(calls: list[Call], manager: Any) -> Any:
    rest: Any = NO_EXCEPTION, None, ASYNC_EXIT
    value, leave = await entered_async(manager); calls.append((leave, *rest))  # fmt: skip
    return value


def reject_second_result() -> NoReturn:
    raise UsageError(
        f"named_result() was called twice in one call of {caller_name()}. Call it once, "
        "and keep several values in a tuple: `result = named_result((0, None))`."
    )


def _callers_scope(verb: str) -> Scope:
    try:
        return scope_of(_getframe(2)) or _no_scope(verb)
    except ValueError:  # No Python code called the verb.
        _no_scope(verb)


def _no_scope(verb: str) -> NoReturn:
    raise UsageError(
        f"{verb}() found no scope in {caller_name()}. Put `@gofunc` directly on "
        f"that `def`, below any other decorator, or use `with scope():`. Call {verb}() there "
        "by name: a helper, lambda, generator expression, task or thread cannot use the "
        "scope of its caller."
    )
