"""`@gofunc`, which picks the open-coded path or the chained one."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import NamedTuple, TypeAlias, TypeVar, cast
from weakref import ref

from goerr._core.callables import GOFUNC_MARK
from goerr._core.cpython import defined_again
from goerr._core.exceptions import UsageError
from goerr._core.frames import CO_NESTED, name_of
from goerr._core.scope import Boundary
from goerr._functions.annotations import annotate_result, copy_metadata
from goerr._functions.chained import chain

F = TypeVar("F", bound=Callable[..., object])


class DeferMode(NamedTuple):
    """How a `@gofunc` runs: open-coded, or chained for the given reason."""

    open_coded: bool
    reason: str | None


class Plan(NamedTuple):
    """The mode for one code object, and its open-coded twin if it has one."""

    mode: DeferMode
    code: CodeType | None = None


_TURNED_OFF = Plan(DeferMode(False, "GOERR_OPEN_CODE is 0"))
_TRACED = Plan(DeferMode(False, "a debugger or coverage tool was active"))

# By id, as code objects from different files can compare equal. An entry goes when its code
# does. A nested function is decorated on every call of its parent, so this must be quick.
_Key: TypeAlias = int | tuple[int, bool]
_plans: dict[_Key, tuple[DeferMode, CodeType | None, ref[CodeType]]] = {}

_DEBUGGER, _COVERAGE = 0, 1  # Their ids in `sys.monitoring`, which is new in 3.12.
_NO_TOOLS: dict[int, str] = {}
_tool = getattr(getattr(sys, "monitoring", None), "get_tool", _NO_TOOLS.get)


def gofunc(fn: F, /) -> F:
    """Give each call of `fn` a scope of its own, for `defer` and its kin.

    Takes functions, methods, coroutines and both kinds of generator, and returns the
    same kind. Put it directly on the `def`, below any other decorator.
    """
    return cast("F", decorate(fn, None, "gofunc"))


def defer_mode(fn: Callable[..., object], /) -> DeferMode:
    """Report whether a `@gofunc` is open-coded, and if not, why."""
    record = getattr(getattr(fn, "__func__", fn), GOFUNC_MARK, None)
    mode: DeferMode = record[2] if record else DeferMode(False, "it is not a @gofunc")
    return mode


def decorate(fn: object, boundary: Boundary | None, decorator: str) -> object:
    """Return `fn` with a scope, which ends in `boundary` if that is given."""
    if type(fn) is not FunctionType:
        return _decorate_method(fn, boundary, decorator)
    attributes = fn.__dict__
    if attributes and GOFUNC_MARK in attributes:
        original, own_boundary, _, wrapped = attributes[GOFUNC_MARK]
        # `functools.wraps` copies the record to another decorator's wrapper.
        if attributes.get("__wrapped__") is wrapped:
            if boundary is None or boundary == own_boundary:
                return fn
            if own_boundary is None:
                fn = original

    switch = os.environ.get("GOERR_OPEN_CODE")
    if switch == "0":
        mode, code = _TURNED_OFF
    elif switch != "1" and (sys.gettrace() is not None or _tool(_DEBUGGER) or _tool(_COVERAGE)):
        mode, code = _TRACED
    else:
        key = id(fn.__code__) if boundary is None else (id(fn.__code__), not boundary.failure)
        mode, code, _ = _plans.get(key) or _remember(key, fn, boundary)

    if code is None:
        scoped = chain(fn, boundary)
    else:
        if boundary is not None:
            constants = (boundary if item is Boundary else item for item in code.co_consts)
            code = code.replace(co_consts=tuple(constants))
        scoped = FunctionType(code, fn.__globals__, fn.__name__, fn.__defaults__, fn.__closure__)
        if not code.co_flags & CO_NESTED:  # A nested one is often made for a single call.
            scoped = defined_again(scoped)
        if code.co_kwonlyargcount:
            scoped.__kwdefaults__ = fn.__kwdefaults__

    copy_metadata(fn, scoped)
    own = scoped.__dict__ = {**attributes, "__wrapped__": fn}
    if boundary is not None and boundary.failure is not None:
        annotate_result(scoped)
    own[GOFUNC_MARK] = fn, boundary, mode, own["__wrapped__"]
    return scoped


def _decorate_method(fn: object, boundary: Boundary | None, decorator: str) -> object:
    if isinstance(fn, staticmethod | classmethod):
        return type(fn)(decorate(fn.__func__, boundary, decorator))  # type: ignore[arg-type]
    if isinstance(fn, MethodType):
        return MethodType(decorate(fn.__func__, boundary, decorator), fn.__self__)  # type: ignore[arg-type]
    name = name_of(fn.fget if isinstance(fn, property) else getattr(fn, "func", fn))
    if boundary is None:
        fix = "Put `@gofunc` directly on the `def`, below any other decorator."
    elif isinstance(fn, property):
        fix = f"Put `@{decorator}` below `@property`."
    else:  # Below it, the decorator would take a failure for a result: a cache would keep it.
        fix = f"Call it from a plain `def`, and put `@{decorator}` on that."
    raise UsageError(
        f"@{decorator} needs a function, but {name} is of type {type(fn).__qualname__}. {fix}"
    )


def _remember(
    key: _Key, fn: FunctionType, boundary: Boundary | None
) -> tuple[DeferMode, CodeType | None, ref[CodeType]]:
    forget = ref(fn.__code__, partial(_plans.pop, key))
    return _plans.setdefault(key, (*_make_plan(fn, boundary), forget))


def _make_plan(fn: FunctionType, boundary: Boundary | None) -> Plan:
    # Imported late, as `ast` and its kin would double the time of `import goerr`.
    from goerr._functions.opencode import open_code
    from goerr._functions.opencode.source import Doubt

    try:
        code: CodeType = open_code(fn, boundary)
    except Doubt as doubt:
        return Plan(DeferMode(False, str(doubt)))
    return Plan(DeferMode(True, None), code)
