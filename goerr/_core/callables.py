"""What a callable is, seen through the wrappers that add no frame."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from types import CoroutineType, FunctionType, MethodType
from typing import NoReturn

from goerr._core.carrying import start_afresh
from goerr._core.exceptions import Error, UsageError
from goerr._core.frames import CO_COROUTINE, caller_name
from goerr._core.results import BoundaryFailure, error_in

GOFUNC_MARK = "__goerr__"  # The attribute that `@gofunc` and its kin put on a function.


def _coroutine_types() -> frozenset[type]:
    """Return the type of a coroutine, and those of an async generator's `asend` and `aclose`."""

    async def generator() -> AsyncGenerator[None, None]:
        yield

    stream, kinds = generator(), {CoroutineType}
    for step in stream.asend(None), stream.aclose():
        kinds.add(type(step))  # type: ignore[arg-type]
        with suppress(StopIteration):
            step.send(None)
    return frozenset(kinds)


COROUTINE_TYPES = _coroutine_types()  # Quicker to test than `collections.abc.Coroutine`.


def target_of(fn: object) -> object:
    """Return what runs when `fn` is called."""
    while type(fn) is not FunctionType:
        if isinstance(fn, MethodType):
            fn = fn.__func__
        elif isinstance(fn, partial):
            fn = fn.func
        else:
            call: object = type(fn).__call__
            return call if type(call) is FunctionType else fn
    return fn


def code_flags(fn: object) -> int:
    if type(fn) is FunctionType or type(fn := target_of(fn)) is FunctionType:
        return fn.__code__.co_flags
    return 0


def is_async(fn: object) -> bool:
    """As `inspect.iscoroutinefunction`, and true for an object with an async `__call__`."""
    if code_flags(fn) & CO_COROUTINE:
        return True
    if type(fn) is FunctionType and not fn.__dict__:
        return False  # With no attributes, nothing can have marked it as async.
    from inspect import iscoroutinefunction  # Late, so that `import goerr` stays cheap.

    return iscoroutinefunction(fn) or iscoroutinefunction(target_of(fn))


def returned_error(fn: object, result: object) -> BaseException | None:
    """Return the error in `result` if it means that `fn` failed. The caller is to raise it.

    What an undecorated function builds itself is just a value.
    """
    error = error_in(result)
    if error is None or not (
        type(result) is BoundaryFailure or hasattr(target_of(fn), GOFUNC_MARK)
    ):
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
