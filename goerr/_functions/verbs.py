"""`defer` and its kin. Open-coded functions call the `push_*` halves directly.

A traceback shows each frame's variables to error trackers, which hide secrets by name. So
a frame here that an exception leaves first deletes what the user gave it.
"""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, NoReturn, ParamSpec, TypeVar

from goerr._core.callables import reject_uncallable
from goerr._core.calls import ALWAYS, ASYNC_EXIT, EXIT, NO_EXCEPTION, ON_RAISE, CallStack, Site
from goerr._core.cpython import ended_without_a_value
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name
from goerr._core.lookup import callers_scope
from goerr._core.results import NamedResult, bare_return_drops_value, reject_bare_return
from goerr._core.scope import UNFINISHED, Scope
from goerr._functions.managers import entered, entered_async

# mypy: disable-error-code="union-attr"
# `callers_scope` has given the scope its frame.

P = ParamSpec("P")
T = TypeVar("T")


def defer(fn: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> Any:
    """Call `fn(*args, **kwargs)` when the scope ends, however it ends.

    The arguments are evaluated now, and the calls run last in, first out. Returns `fn`,
    so `@defer` on a `def` defers a closure.
    """
    try:
        scope = callers_scope("defer")
        if not callable(fn):
            reject_uncallable("defer", fn)
        scope.calls = fn, args, kwargs, ALWAYS, scope.frame.f_lasti, scope.calls
        return fn
    except BaseException:
        del fn, args, kwargs
        raise


def defer_on_raise(fn: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> Any:
    """As `defer`, but call `fn` only if the scope has failed before its turn."""
    try:
        scope = callers_scope("defer_on_raise")
        if not callable(fn):
            reject_uncallable("defer_on_raise", fn)
        scope.calls = fn, args, kwargs, ON_RAISE, scope.frame.f_lasti, scope.calls
        return fn
    except BaseException:
        del fn, args, kwargs
        raise


def enter(manager: AbstractContextManager[T, Any], /) -> T:
    """Enter a context manager now, and defer its exit.

    If the scope has failed, the exit is shown that exception, even once it is recovered.
    """
    try:
        scope = callers_scope("enter")
        return push_exit(scope, scope.frame.f_lasti, manager)
    finally:
        del manager


async def enter_async(manager: AbstractAsyncContextManager[T, Any], /) -> T:
    """As `enter`, for what `async with` takes."""
    try:
        scope = callers_scope("enter_async")
        if not scope.awaits:
            raise UsageError(
                f"enter_async() in {caller_name()} is in a scope that cannot await the exit. "
                "Write `async with scope():`."
            )
        return await push_async_exit(scope, scope.frame.f_lasti, manager)
    finally:
        del manager


def named_result(initial: T, /) -> NamedResult[T]:
    """Give the function a result that its deferred calls can change.

    `return x` stores `x` in `.value`, the deferred calls run, and the function returns
    `.value`.
    """
    scope = callers_scope("named_result")
    if scope.is_block:
        raise UsageError(
            f"named_result() in {caller_name()} is inside a `with` block, which has no "
            "result. Call it before the block, in a function decorated with `@gofunc`."
        )
    if scope.named is not None:
        reject_second_result()
    named: NamedResult[Any] = NamedResult(initial)
    scope.named = named
    return named


def store_result(scope: Scope, named: NamedResult[object]) -> None:
    """Store what the body of a chained function has returned in its named result."""
    if scope.result is None and bare_return_drops_value(named):
        assert scope.frame is not None
        if ended_without_a_value(scope.frame):
            scope.result = UNFINISHED
            reject_bare_return()
    named._value = scope.result


def push_call(
    stack: CallStack, site: Site, kind: int, fn: object, /, *args: object, **kwargs: object
) -> object:
    if not callable(fn):
        del args, kwargs
        reject_uncallable("defer" if kind == ALWAYS else "defer_on_raise", fn)
    stack.calls = fn, args, kwargs, kind, site, stack.calls
    return fn


def push_exit(stack: CallStack, site: Site, manager: AbstractContextManager[T, Any]) -> T:
    try:
        # One line with no call after the entering, so that Ctrl-C cannot come between that
        # and the recording of the exit.
        stack.calls = (both := entered(manager))[1], NO_EXCEPTION, None, EXIT, site, stack.calls
        return both[0]
    finally:
        del manager


async def push_async_exit(
    stack: CallStack, site: Site, manager: AbstractAsyncContextManager[T, Any]
) -> T:
    rest = NO_EXCEPTION, None, ASYNC_EXIT, site
    try:
        stack.calls = (both := await entered_async(manager))[1], *rest, stack.calls
        return both[0]
    finally:
        del manager


def reject_second_result() -> NoReturn:
    raise UsageError(
        f"named_result() was called twice in one call of {caller_name()}. Call it once, "
        "and keep several values in a tuple: `result = named_result((0, None))`."
    )
