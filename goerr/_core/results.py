"""What a function returns: named results, returned errors and a boundary's pairs."""

from typing import Generic, Literal, NoReturn, TypeVar

from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name

T = TypeVar("T")

# Only a result of one of these types can be an error. Hot code checks this first.
ERROR_SHAPES = (Exception, tuple)


class NamedResult(Generic[T]):
    """A function's result, which its deferred calls may read and change."""

    __module__ = "goerr"
    __slots__ = ("_used", "_value")

    def __init__(self, initial: T) -> None:
        self._value = initial
        self._used = False  # goerr itself goes through `_value`, which does not set this.

    @property
    def value(self) -> T:
        self._used = True
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._used = True
        self._value = value

    def __repr__(self) -> str:
        return f"NamedResult({self._value!r})"


def bare_return_drops_value(named: NamedResult[T]) -> bool:
    """Report whether a bare `return` would store `None` where Go would keep the value."""
    return named._used and named._value is not None


def reject_bare_return() -> NoReturn:
    raise UsageError(
        f"{caller_name()} used its named result, and then ended without returning it. In "
        "Python that returns None, and the value would be lost. Write `return n.value`, where "
        "`n = named_result(...)`, or set `n.value = None` first."
    )


class Failure(tuple[object, BaseException]):
    """The `(value, err)` pair of a call that failed. It is false, unlike other tuples."""

    __module__ = "goerr.errors"  # Pickles hold this name, so it must not move.
    __slots__ = ()

    def __bool__(self) -> Literal[False]:
        return False


class BoundaryFailure(Failure):
    """The failure of a `@boundary`. Unlike that of `catch`, nobody has chosen to ignore it."""

    __module__ = "goerr.errors"
    __slots__ = ()


def error_in(result: object) -> BaseException | None:
    """Return the error if `result` is one of Go's ways to return it: alone, or last."""
    # Not `isinstance`, which would make a lazy proxy load its object.
    if issubclass(type(result), tuple):
        items: tuple[object, ...] = result  # type: ignore[assignment]
        last = items[-1] if len(items) else None
        return last if issubclass(type(last), BaseException) else None  # type: ignore[return-value]
    if issubclass(type(result), Exception) and not _is_response(result):  # type: ignore[arg-type]
        return result  # type: ignore[return-value]
    return None


def _is_response(error: Exception) -> bool:
    """Some web frameworks make a redirect an exception, so that it can be raised or returned."""
    try:
        return error.__traceback__ is None and 200 <= getattr(error, "status_code", 0) < 400
    except Exception:  # Its `status_code` is something else.
        return False


def as_pair(result: object, failure: type[Failure]) -> tuple[object, BaseException | None]:
    """Return `(result, None)`, or a `failure` if `result` is an error."""
    error = error_in(result)
    if error is None:
        return result, None
    return failure(result if isinstance(result, tuple) and len(result) == 2 else (None, error))
