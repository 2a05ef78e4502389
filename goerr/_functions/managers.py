"""Enter a context manager exactly as `with` does, keeping its exit for later.

If entering fails, these frames forget the manager: a traceback would show it to error trackers.
"""

from _thread import LockType, RLock
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from types import FunctionType, MethodType
from typing import Any, NoReturn, TypeVar

from goerr._core.cpython import call_uninterrupted
from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name

T = TypeVar("T")

# These have no attributes of their own, so on them the usual lookup is that of `with`.
_LOCKS = frozenset({LockType, RLock})


def entered(manager: AbstractContextManager[T, Any]) -> tuple[T, Callable[..., object]]:
    """Return the value for `as`, and the bound `__exit__`."""
    try:
        if type(manager) in _LOCKS:
            leave = manager.__exit__
            return call_uninterrupted[manager.__enter__], leave
        enter = _special_method(manager, "__enter__")
        leave = _special_method(manager, "__exit__")
        return call_uninterrupted[enter], leave
    except BaseException:
        manager = enter = leave = None  # type: ignore[assignment]
        raise


async def entered_async(
    manager: AbstractAsyncContextManager[T, Any],
) -> tuple[T, Callable[..., Awaitable[object]]]:
    """Return the value for `as`, and the bound `__aexit__`."""
    try:
        enter = _special_method(manager, "__aenter__")
        leave = _special_method(manager, "__aexit__")
        return await enter(), leave
    except BaseException:
        manager = enter = leave = None  # type: ignore[assignment]
        raise


def _special_method(manager: object, name: str) -> Callable[..., Any]:
    """Look `name` up on the type alone, as the interpreter does."""
    kind = type(manager)
    for cls in kind.__mro__:
        if name in (attributes := cls.__dict__):
            method = attributes[name]
            if type(method) is FunctionType:
                return MethodType(method, manager)
            if method is None:  # A subclass has opted out.
                break
            bind = getattr(type(method), "__get__", None)
            return method if bind is None else bind(method, manager, kind)  # type: ignore[no-any-return]
    _reject(manager, name)


def _reject(manager: object, missing: str) -> NoReturn:
    kind = type(manager)
    if missing in ("__enter__", "__exit__"):
        verb, other, other_method = "enter", "await enter_async(manager)", "__aenter__"
    else:
        verb, other, other_method = "enter_async", "enter(manager)", "__enter__"
    if hasattr(kind, other_method):
        fix = f"Write `{other}`."
    elif callable(manager):
        fix = f"Call it first: `{verb}(make())`."
    else:
        fix = "To close it later, write `defer(thing.close)`."
    raise UsageError(
        f"{verb}() in {caller_name()} needs a context manager, but "
        f"{kind.__qualname__} has no {missing}. {fix}"
    )
