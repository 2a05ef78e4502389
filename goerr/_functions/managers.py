"""Enter a context manager exactly as `with` does, keeping its exit for later."""

from collections import defaultdict
from types import BuiltinMethodType, MethodType
from typing import Any, NoReturn

from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name

_BOUND = (MethodType, BuiltinMethodType)


def entered(manager: Any) -> tuple[Any, Any]:
    """Return the value for `as`, and the bound `__exit__`."""
    enter, leave = _methods(manager, "__enter__", "__exit__")
    # Python looks for signals after a call, but not after a subscript. So, as in `with`,
    # Ctrl-C cannot land between taking a lock and recording its release.
    on_demand: defaultdict[None, Any] = defaultdict(enter)
    return on_demand[None], leave


async def entered_async(manager: Any) -> tuple[Any, Any]:
    """Return the value for `as`, and the bound `__aexit__`."""
    enter, leave = _methods(manager, "__aenter__", "__aexit__")
    return await enter(), leave


def _methods(manager: Any, enter_name: str, exit_name: str) -> tuple[Any, Any]:
    enter, leave = getattr(manager, enter_name, None), getattr(manager, exit_name, None)
    if (
        type(enter) in _BOUND
        and type(leave) in _BOUND
        and enter.__self__ is manager is leave.__self__  # type: ignore[union-attr]
    ):
        return enter, leave
    return _special_method(manager, enter_name), _special_method(manager, exit_name)


def _special_method(manager: object, name: str) -> Any:
    """Look `name` up on the type alone, as the interpreter does."""
    for cls in type(manager).__mro__:
        if name in vars(cls):
            method = vars(cls)[name]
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
