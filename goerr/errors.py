"""Go's `errors` package, on `__cause__` and `ExceptionGroup`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, overload

from goerr._core.exceptions import Error, Panic, UsageError, portable
from goerr._core.frames import caller_name

__all__ = ["as_", "from_panic", "is_", "join", "new", "unwrap", "wrap"]

E = TypeVar("E")


class WrappedError(Error):
    """An error with some context before it. It reads `text: cause`."""

    def __init__(self, text: str, cause: BaseException | str) -> None:
        super().__init__(text)
        # Kept apart from `__cause__`, which a process pool overwrites. It is a `repr` if
        # the cause could not cross a process boundary.
        self.wrapped = cause
        if isinstance(cause, BaseException):
            self.__cause__ = cause

    def __str__(self) -> str:
        return _message(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # Flat, as pickle recurses and a chain may be long.
        texts, cause = [self.args[0]], self.wrapped
        while type(cause) is WrappedError:
            texts.append(cause.args[0])
            cause = cause.wrapped
        notes = {"__notes__": self.__notes__} if hasattr(self, "__notes__") else None
        return _rewrap, (texts, portable(cause)), notes


class JoinedError(ExceptionGroup[Exception]):
    """Several errors as one. It reads as their messages, one to a line."""

    def __str__(self) -> str:
        return _message(self)

    def derive(self, members: Sequence[Any], /) -> Any:
        return JoinedError(self.message, members)

    def __reduce__(self) -> tuple[Any, ...]:
        members = [
            m if isinstance(m, Exception) else Error(m) for m in map(portable, self.exceptions)
        ]
        return JoinedError, (self.message, members), vars(self)


def new(text: str, /) -> Exception:
    """Return a distinct error that reads `text`, to be kept as a sentinel."""
    return Error(text)


@overload
def wrap(err: None, text: str, /) -> None: ...
@overload
def wrap(err: BaseException, text: str, /) -> Exception: ...
def wrap(err: BaseException | None, text: str, /) -> Exception | None:
    """Return an error that reads `text: err` and unwraps to `err`; `None` for `None`."""
    if err is None:
        return None
    _require(err, BaseException, "wrap", "errors.wrap(err, text)")
    return WrappedError(text, err)


def unwrap(err: BaseException | None, /) -> BaseException | None:
    """Return the error that `err` wraps or was raised from, if any."""
    if isinstance(err, WrappedError) and isinstance(err.wrapped, BaseException):
        return err.wrapped
    return None if err is None else err.__cause__


def is_(err: BaseException | None, target: BaseException | type[BaseException] | None, /) -> bool:
    """Report whether any error in the tree of `err` equals `target`, or is of that class."""
    if err is None or target is None:
        return err is target
    if isinstance(target, type):
        return as_(err, target) is not None
    return any(node is target or node == target for node in _tree(err))


def as_(err: BaseException | None, kind: type[E] | tuple[type[E], ...], /) -> E | None:
    """Return the first error in the tree of `err` that is a `kind`, or `None`."""
    return next((node for node in _tree(err) if isinstance(node, kind)), None)


def join(*errs: Exception | None) -> ExceptionGroup[Exception] | None:
    """Return one error that holds all of `errs` but `None`; `None` if that leaves none."""
    members = [err for err in errs if err is not None]
    for member in members:
        _require(member, Exception, "join", "errors.join(first, second)")
    return JoinedError("joined errors", members) if members else None


@overload
def from_panic(value: None, /) -> None: ...
@overload
def from_panic(value: BaseException, /) -> Exception: ...
@overload
def from_panic(value: object, /) -> Exception | None: ...
def from_panic(value: object, /) -> Exception | None:
    """Return what `recover()` gave as an `Exception`; `None` for `None`."""
    if value is None or isinstance(value, Exception):
        return value
    if isinstance(value, BaseException):
        return WrappedError(f"interrupted by {type(value).__name__}", value)
    return Panic(value)


def _tree(err: BaseException | None) -> Iterator[BaseException]:
    """Yield `err` and all that it wraps, depth first as in Go, each error once."""
    if err is not None:
        _require(err, BaseException, "is_() or errors.as_", "errors.from_panic(recover())")
    seen = set()
    pending = [err]
    while pending:
        node = pending.pop()
        if node is not None and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending.append(unwrap(node))
            if isinstance(node, BaseExceptionGroup):
                pending += reversed(node.exceptions)


def _message(err: BaseException) -> str:
    """Build the text on demand: stored at every level, a long chain would be quadratic."""
    parts = []
    pending: list[object] = [err]
    while pending:
        node = pending.pop()
        if isinstance(node, WrappedError):
            pending += node.wrapped, ": ", node.args[0]
        elif isinstance(node, JoinedError):
            for member in reversed(node.exceptions):
                pending += member, "\n"
            pending.pop()
        else:
            parts.append(str(node))
    return "".join(parts)


def _rewrap(texts: list[str], cause: Any) -> Any:
    for text in reversed(texts):
        cause = WrappedError(text, cause)
    return cause


def _require(err: object, kind: type[BaseException], name: str, example: str) -> None:
    if not isinstance(err, kind):
        raise UsageError(
            f"errors.{name}() in {caller_name()} needs an error or None, but got "
            f"{type(err).__qualname__}. Write `{example}`."
        )
