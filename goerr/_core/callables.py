"""What a callable is, seen through the wrappers that add no frame."""

from functools import partial
from types import CoroutineType, FunctionType, MethodType
from typing import Any, NoReturn

from goerr._core.exceptions import Error, UsageError
from goerr._core.frames import CO_COROUTINE, caller_name
from goerr._core.records import start_afresh

BOUNDARY_MARK = "__goerr_boundary__"


def target_of(fn: Any) -> Any:
    """Return what runs when `fn` is called."""
    while type(fn) is not FunctionType:
        if isinstance(fn, MethodType):
            fn = fn.__func__
        elif isinstance(fn, partial):
            fn = fn.func
        else:
            call = type(fn).__call__
            return call if type(call) is FunctionType else fn
    return fn


def is_callable(fn: object) -> bool:
    """As `callable`, but it proves that the stack has room to call a Python function."""
    return callable(fn)


def code_flags(fn: object) -> int:
    target = target_of(fn)
    return target.__code__.co_flags if type(target) is FunctionType else 0


def is_async(fn: object) -> bool:
    return bool(code_flags(fn) & CO_COROUTINE)


def failure_in(result: object) -> BaseException | None:
    """Return the exception of a `(None, exception)` result."""
    if isinstance(result, tuple) and len(result) == 2:
        value, error = result
        if value is None and isinstance(error, BaseException):
            return error
    return None


def as_pair(result: Any) -> Any:
    """Return `(result, None)`, unless `result` is a failure, which must stay one."""
    return (result, None) if failure_in(result) is None else result


def returned_error(fn: object, result: object) -> BaseException | None:
    """Return the error in `result` if `fn`, which returned it, is a `@boundary`.

    The caller is about to raise it.
    """
    error = failure_in(result)
    if error is None or not hasattr(target_of(fn), BOUNDARY_MARK):
        return None
    if type(error) is Error:
        start_afresh(error)
    return error


def reject_uncallable(verb: str, fn: object) -> NoReturn:
    """Explain the usual slip: `verb(f(x))` for `verb(f, x)`."""
    if type(fn) is CoroutineType:
        fn.close()  # Or a "never awaited" warning would follow the error.
    example = "f.close" if verb.startswith("defer") else "work"
    raise UsageError(
        f"{verb}() in {caller_name()} needs a function, but got {type(fn).__qualname__}. "
        f"Pass the function and its arguments without calling it: {verb}({example}) or "
        f"{verb}(fn, arg), not {verb}({example}()) or {verb}(fn(arg))."
    )
