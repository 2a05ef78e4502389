"""`@gofunc`, which picks the open-coded path or the chained one."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple, TypeAlias, TypeVar
from weakref import ref

from goerr._core.exceptions import UsageError
from goerr._core.frames import name_of
from goerr._core.unwinder import Edge
from goerr._functions.chained import chain

F = TypeVar("F", bound=Callable[..., Any])

EDGE = "_goerr_edge"  # The closure cell through which open-coded code finds its boundary.


class DeferMode(NamedTuple):
    """How a `@gofunc` runs: open-coded, or chained for the given reason."""

    open_coded: bool
    reason: str | None


class Plan(NamedTuple):
    """The mode for one code object, and its open-coded twin if it has one."""

    mode: DeferMode
    code: Any = None


_TURNED_OFF = Plan(DeferMode(False, "GOERR_OPEN_CODE is 0"))
_TRACED = Plan(DeferMode(False, "a debugger or coverage tool was active"))

# By id, as code objects from different files can compare equal. A nested function is
# decorated on every call of its parent.
_Entry: TypeAlias = tuple[DeferMode, CodeType | None, ref[CodeType]]
_plans: dict[object, _Entry] = {}

# `os.environ.get` alone would take most of the time that decorating again may take.
_environment: dict[Any, Any] = os.environ._data  # type: ignore[attr-defined]
_SWITCH = os.environ.encodekey("GOERR_OPEN_CODE")
_OFF, _ON = map(os.environ.encodevalue, "01")

_HAS_TYPE_PARAMS, _HAS_ANNOTATE = sys.version_info >= (3, 12), sys.version_info >= (3, 14)
_DEBUGGER, _COVERAGE = 0, 1  # Their ids in `sys.monitoring`, which is new in 3.12.
_tool: Any = getattr(getattr(sys, "monitoring", None), "get_tool", {}.get)


def gofunc(fn: F, /) -> F:
    """Give each call of `fn` a scope of its own, for `defer` and its kin.

    Takes functions, methods, coroutines and both kinds of generator, and returns the
    same kind. Put it directly on the `def`, below any other decorator.
    """
    decorated: F = decorate(fn, None, "gofunc")
    return decorated


def defer_mode(fn: Callable[..., object], /) -> DeferMode:
    """Report whether a `@gofunc` is open-coded, and if not, why."""
    record = getattr(getattr(fn, "__func__", fn), "__goerr__", None)
    mode: DeferMode = record[2] if record else DeferMode(False, "it is not a @gofunc")
    return mode


def decorate(fn: Any, edge: Edge | None, decorator: str) -> Any:
    """Return `fn` with a scope, which ends in `edge` if that is given."""
    if type(fn) is not FunctionType:
        return _decorate_method(fn, edge, decorator)
    attributes = fn.__dict__
    if attributes and "__goerr__" in attributes:
        original, own_edge, _ = attributes["__goerr__"]
        # `functools.wraps` copies the record to another decorator's wrapper.
        if attributes.get("__wrapped__") is original:
            if edge is None or edge == own_edge:
                return fn
            if own_edge is None:
                fn = original

    switch = _environment.get(_SWITCH)
    if switch == _OFF:
        mode, code = _TURNED_OFF
    elif switch != _ON and (sys.gettrace() is not None or _tool(_DEBUGGER) or _tool(_COVERAGE)):
        mode, code = _TRACED
    else:
        key = id(fn.__code__) if edge is None else (id(fn.__code__), edge.pairs)
        mode, code, _ = _plans.get(key) or _remember(key, fn, edge)

    if code is None:
        scoped: Any = chain(fn, edge)
    else:
        closure = fn.__closure__ if edge is None else _closure_with_edge(fn, code, edge)
        scoped = FunctionType(code, fn.__globals__, fn.__name__, fn.__defaults__, closure)
        if code.co_kwonlyargcount:
            scoped.__kwdefaults__ = fn.__kwdefaults__

    # What `functools.wraps` does, in a third of the time.
    scoped.__qualname__ = fn.__qualname__
    scoped.__module__ = fn.__module__
    scoped.__doc__ = fn.__doc__
    if _HAS_TYPE_PARAMS and fn.__type_params__:
        scoped.__type_params__ = fn.__type_params__
    if _HAS_ANNOTATE and fn.__annotate__ is not None:
        scoped.__annotate__ = fn.__annotate__
    elif annotations := fn.__annotations__:
        scoped.__annotations__ = annotations
    own = {"__wrapped__": fn, "__goerr__": (fn, edge, mode)}
    scoped.__dict__ = attributes | own if attributes else own
    return scoped


def _closure_with_edge(fn: FunctionType, code: CodeType, edge: Edge) -> tuple[CellType, ...]:
    cells = dict(zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True))
    cells[EDGE] = CellType(edge)
    return tuple(cells[name] for name in code.co_freevars)


def _decorate_method(fn: object, edge: Edge | None, decorator: str) -> object:
    if isinstance(fn, staticmethod | classmethod):
        return type(fn)(decorate(fn.__func__, edge, decorator))
    if isinstance(fn, MethodType):
        return MethodType(decorate(fn.__func__, edge, decorator), fn.__self__)
    name = name_of(fn.fget if isinstance(fn, property) else getattr(fn, "func", fn))
    raise UsageError(
        f"@{decorator} needs a function, but {name} is of type {type(fn).__qualname__}. "
        f"Put `@{decorator}` directly on the `def`, below any other decorator."
    )


def _remember(key: object, fn: FunctionType, edge: Edge | None) -> _Entry:
    forget = ref(fn.__code__, partial(_plans.pop, key))
    return _plans.setdefault(key, (*_make_plan(fn, edge), forget))


def _make_plan(fn: FunctionType, edge: Edge | None) -> Plan:
    # Imported late, as `ast` and its kin would double the time of `import goerr`.
    from goerr._functions.opencode import open_code
    from goerr._functions.opencode.source import Doubt

    try:
        code: CodeType = open_code(fn, edge)
    except Doubt as doubt:
        return Plan(DeferMode(False, str(doubt)))
    return Plan(DeferMode(True, None), code)
