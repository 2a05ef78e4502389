"""Enter a context manager exactly as `with` does, keeping its exit for later."""

import operator
from types import FunctionType, MethodType
from typing import Any, NoReturn

from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name


class _Caller:
    """`call[fn]` is `fn()`, but Python looks for signals only after a call.

    So, as in `with`, Ctrl-C cannot land between taking a lock and recording its release.
    """

    __getitem__: Any = staticmethod(operator.call)


_call = _Caller()


def entered(manager: Any) -> tuple[Any, Any]:
    """Return the value for `as`, and the bound `__exit__`."""
    try:
        enter, leave = manager.__enter__, manager.__exit__
        ordinary = enter.__self__ is manager is leave.__self__
    except AttributeError:
        ordinary = False
    if not ordinary:
        enter, leave = _special_method(manager, "__enter__"), _special_method(manager, "__exit__")
    return _call[enter], leave


async def entered_async(manager: Any) -> tuple[Any, Any]:
    """Return the value for `as`, and the bound `__aexit__`."""
    enter, leave = _special_method(manager, "__aenter__"), _special_method(manager, "__aexit__")
    return await enter(), leave


def _special_method(manager: object, name: str) -> Any:
    """Look `name` up on the type alone, as the interpreter does."""
    for cls in type(manager).__mro__:
        method = cls.__dict__.get(name)
        if method is not None:
            if type(method) is FunctionType:
                return MethodType(method, manager)
            bind = getattr(type(method), "__get__", None)
            return method if bind is None else bind(method, manager, type(manager))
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
