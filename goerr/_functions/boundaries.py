"""Boundaries: panic inside a package, return errors between packages."""

# An async function is also a function, and the first overload that fits wins.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from types import CoroutineType, FunctionType
from typing import Any, NamedTuple, Never, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from goerr._core.call_results import is_awaitable
from goerr._core.callables import COROUTINE_TYPES, code_flags, reject_uncallable, target_of
from goerr._core.cpython import cancel_requests
from goerr._core.endings import failure_of_lone_panic
from goerr._core.exceptions import UsageError, error_tree, panic_value, safe_text
from goerr._core.frames import (
    CO_ASYNC_GENERATOR,
    CO_COROUTINE,
    CO_GENERATOR,
    CO_SUSPENDABLE,
    caller_name,
    name_of,
)
from goerr._core.panics import panic
from goerr._core.raising import set_cause
from goerr._core.results import BoundaryFailure, Failure, as_pair
from goerr._core.scope import Scope
from goerr._core.unwinder import outcome, unwind
from goerr._functions.annotations import Result
from goerr._functions.blocks import scope
from goerr._functions.gofunc import F, decorate

P = ParamSpec("P")
T = TypeVar("T")

Only: TypeAlias = type | tuple[type, ...] | None


class _ToPair(NamedTuple):
    """The boundary of `@boundary` and `catch`, which turns a panic into `(None, err)`."""

    only: Only
    failure: type[Failure]

    def stops(self, exception: Exception) -> bool:
        return _is_wanted(exception, self.only)

    def convert(self, exception: Exception) -> Failure:
        return self.failure((None, exception))


class _ToException(NamedTuple):
    """The boundary of `raise_as`, which turns a panic into an `error_type`."""

    only: Only
    error_type: type[Exception]
    failure: None = None

    def stops(self, exception: Exception) -> bool:
        return not isinstance(exception, self.error_type) and _is_wanted(exception, self.only)

    def convert(self, exception: Exception) -> Exception:
        try:
            error = self.error_type(safe_text(exception))
        except Exception as problem:
            name = self.error_type.__qualname__
            error = UsageError(
                f"raise_as({name}) in {caller_name()} cannot build a {name} from one message: "
                f"{safe_text(problem)}. Use a class that `{name}(message)` can make."
            )
        set_cause(error, exception)
        return error


def _is_wanted(exception: Exception, only: Only) -> bool:
    if isinstance(exception, UsageError):
        return False
    return only is None or any(
        isinstance(error, only) or isinstance(panic_value(error), only)
        for error in error_tree(exception)
    )


_CATCH_ALL = _ToPair(None, Failure)


# `T | Exception` keeps a returned error, which is a failure, out of the value's type.
# The first overload takes what checkers would otherwise mistake for an async function:
# one that never returns and, for mypy, one that returns a bare type variable.
class _BoundaryDecorator(Protocol):
    @overload
    def __call__(self, fn: Callable[..., Never], /) -> Callable[..., Result[Any]]: ...
    @overload
    def __call__(
        self, fn: Callable[P, Coroutine[Any, Any, T | Exception]], /
    ) -> Callable[P, Coroutine[Any, Any, Result[T]]]: ...
    @overload
    def __call__(self, fn: Callable[P, T | Exception], /) -> Callable[P, Result[T]]: ...


@overload
def boundary(fn: Callable[..., Never], /) -> Callable[..., Result[Any]]: ...
@overload
def boundary(
    fn: Callable[P, Coroutine[Any, Any, T | Exception]], /
) -> Callable[P, Coroutine[Any, Any, Result[T]]]: ...
@overload
def boundary(fn: Callable[P, T | Exception], /) -> Callable[P, Result[T]]: ...
@overload
def boundary(*, only: Only = None) -> _BoundaryDecorator: ...
def boundary(fn: object = ..., /, *, only: Only = None) -> object:
    """Make a `@gofunc` that returns `(value, None)`, or `(None, err)` after a panic.

    With `only`, convert just the panics whose value is of that type or wraps one.
    Interrupts, `Goexit` and `UsageError` always pass through.
    """
    to_pair = _ToPair(_checked_only(only, "boundary"), BoundaryFailure)

    def decorator(fn: object) -> object:
        if isinstance(fn, type):
            raise UsageError(
                f"@boundary needs a function, but got the class {fn.__qualname__}. To convert "
                f"only that type, write `@boundary(only={fn.__qualname__})`."
            )
        if code_flags(getattr(fn, "__func__", fn)) & (CO_GENERATOR | CO_ASYNC_GENERATOR):
            raise UsageError(
                f"@boundary cannot return a pair from {name_of(fn)}, which is a generator. "
                "Use `@raise_as(YourError)`."
            )
        return decorate(_refusing_coroutines(fn, "boundary"), to_pair, "boundary")

    return decorator if fn is ... else decorator(fn)


class raise_as(scope):
    """A scope, for a function or a block, that a panic leaves as `error_type(str(err))`.

    The new exception is raised from the old. An `error_type` passes unchanged.
    """

    __module__ = "goerr"

    def __init__(self, error_type: type[Exception], /, *, only: Only = None) -> None:
        super().__init__()
        if not (isinstance(error_type, type) and issubclass(error_type, Exception)):
            raise UsageError(
                f"raise_as() in {caller_name()} needs an Exception class, but got "
                f"{name_of(error_type)}. Write `@raise_as(YourError)`."
            )
        self._boundary = _ToException(_checked_only(only, "raise_as"), error_type)

    def __call__(self, fn: F, /) -> F:
        name = "raise_as(...)"
        return cast("F", decorate(_refusing_coroutines(fn, name), self._boundary, name))


def _refusing_coroutines(fn: object, decorator: str) -> object:
    """Guard a plain wrapper around an `async def`, whose coroutine would run past the boundary.

    Only its result can tell, since such a wrapper may also run the coroutine itself.
    """
    if type(fn) is not FunctionType or not hasattr(fn, "__wrapped__"):
        return fn
    from inspect import unwrap  # Late, so that `import goerr` stays cheap.

    if code_flags(fn) & CO_SUSPENDABLE or not code_flags(unwrap(fn)) & CO_COROUTINE:
        return fn

    @wraps(fn)
    def checked(*args: object, **kwargs: object) -> object:
        try:
            result = fn(*args, **kwargs)
        finally:
            del args, kwargs  # The traceback holds this frame, and would show them.
        if type(result) is CoroutineType:
            result.close()
            raise UsageError(
                f"@{decorator} cannot see how {name_of(fn)} ends, since a decorator below it has "
                f"hidden the `async def` in a plain function. Put `@{decorator}` on an `async def` "
                "that awaits it."
            )
        return result

    return checked


def _checked_only(only: Only, verb: str) -> Only:
    try:
        isinstance(None, () if only is None else only)
    except TypeError:
        raise UsageError(
            f"{verb}(only=...) in {caller_name()} needs a type or a tuple of types, but got "
            f"{only!r}. Write `only=YourError` or `only=(OneError, OtherError)`."
        ) from None
    return only


def catch(fn: Callable[P, T | Exception], /, *args: P.args, **kwargs: P.kwargs) -> Result[T]:
    """Call `fn` and return `(value, None)`, or `(None, err)` if it panics."""
    __tracebackhide__ = True
    try:
        if not callable(fn):
            reject_uncallable("catch", fn)
        value: object = fn(*args, **kwargs)
        if type(value) in COROUTINE_TYPES:
            value.close()  # type: ignore[attr-defined]
            raise UsageError(
                f"catch() in {caller_name()} cannot wait for {name_of(target_of(fn))}, which is "
                "async. Write `await catch_async(fn, arg)`."
            )
    except Exception as exception:
        if (value := failure_of_lone_panic(_CATCH_ALL, exception)) is not None:
            return value  # type: ignore[return-value]
        if unwind(caught := Scope(None, None, _CATCH_ALL), exception):
            raise
    else:
        return as_pair(value, Failure)  # type: ignore[return-value]
    finally:
        value = None
        del fn, args, kwargs  # The traceback holds this frame, and would show them.
    return cast("Result[T]", outcome(caught))


@overload
async def catch_async(
    fn: Callable[P, Awaitable[T | Exception]], /, *args: P.args, **kwargs: P.kwargs
) -> Result[T]: ...
@overload
async def catch_async(
    fn: Callable[P, T | Exception], /, *args: P.args, **kwargs: P.kwargs
) -> Result[T]: ...
async def catch_async(fn: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    """As `catch`, awaiting what `fn` returns if it can be awaited."""
    __tracebackhide__ = True
    baseline = cancel_requests()
    try:
        if not callable(fn):
            reject_uncallable("catch_async", fn)
        value = fn(*args, **kwargs)
        return as_pair(await value if is_awaitable(value) else value, Failure)
    except Exception as exception:
        if unwind(caught := Scope(None, None, _CATCH_ALL, baseline), exception):
            raise
    finally:
        del fn, args, kwargs
    return outcome(caught)


def must(result: Result[T], /) -> T:
    """Return the value of a `(value, err)` pair, or panic with its error."""
    __tracebackhide__ = True
    pair: Any = result
    if isinstance(pair, tuple) and len(pair) == 2:
        if pair[1] is None:
            value: T = pair[0]
            return value
        if isinstance(pair[1], BaseException):
            try:
                panic(pair[1])
            finally:
                del result, pair  # The traceback holds this frame.
    _reject_pair(pair)


def _reject_pair(pair: object) -> Never:
    got = type(pair).__qualname__
    if isinstance(pair, tuple) and len(pair) == 2:
        got = f"({type(pair[0]).__qualname__}, {type(pair[1]).__qualname__})"
    elif type(pair) is CoroutineType:
        pair.close()  # Or a "never awaited" warning would follow the error.
    raise UsageError(
        f"must() in {caller_name()} needs a (value, error) pair, but got {got}. Write "
        "`must(f())` or `must(await f())` for a `@boundary`, and `must(catch(f))` for any "
        "other function."
    )
