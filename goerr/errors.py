"""Go's `errors` package, on `__cause__` and `ExceptionGroup`.

Nothing here recurses deeply, since a loop that wraps or joins makes a tree of any depth.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from sys import _getframe
from typing import Any, NoReturn, Self, TypeVar, overload

from goerr._core.exceptions import (
    Error,
    Panic,
    PlainError,
    UsageError,
    cause_of,
    error_tree,
    portable,
    portable_state,
)
from goerr._core.exceptions import load_sentinel as load_sentinel
from goerr._core.frames import caller_name
from goerr._core.results import BoundaryFailure as BoundaryFailure
from goerr._core.results import Failure as Failure

# Pickles name what is imported here `as` itself, the classes below and `_assemble`.
__all__ = ["as_", "from_panic", "is_", "join", "new", "unwrap", "wrap"]

E = TypeVar("E")
F = TypeVar("F")

_DEEPEST = 6  # Joins that are nested deeper are flattened. A traceback shows ten levels.
_MOST_LAYERS = 3  # Even those that have a traceback or a note are, once they nest this deep.
_BATCH = 32


class _Composite(PlainError):
    """An error that is made of other errors."""

    def __str__(self) -> str:
        return _message(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return _assemble, (_flatten(self),)


class WrappedError(_Composite):
    """An error with some context before it. It reads `text: cause`."""

    # Kept apart from `__cause__`, which a process pool overwrites.
    __slots__ = ("wrapped",)

    def __init__(self, text: str, cause: BaseException) -> None:
        super().__init__(text)
        self.wrapped = self.__cause__ = cause

    def _unwrap(self) -> BaseException:
        return self.wrapped


class JoinedError(_Composite, ExceptionGroup[Exception]):
    """Several errors as one. It reads as their messages, one to a line.

    `err = join(err, new)` in a loop makes a tree as deep as the loop is long. As in Go, the
    searches see that tree. Python's tracebacks and `except*` recurse, so once it is deep,
    `exceptions` holds the same errors in a shallow one.
    """

    __slots__ = ("depth", "layers", "parts")

    def __new__(cls, message: str, parts: Sequence[Exception]) -> Self:
        return super().__new__(cls, message, _shallow(parts) if _depth(parts) > _DEEPEST else parts)

    def __init__(self, message: str, parts: Sequence[Exception]) -> None:
        super().__init__(message, self.exceptions)
        self.parts = tuple(_unbatched(parts))
        self.depth = _depth(parts)
        joins = (part for part in self.parts if type(part) is JoinedError)
        self.layers: int = max((part.layers + _stays_whole(part) for part in joins), default=0)

    def _members(self) -> tuple[BaseException, ...]:
        return self.parts

    def derive(self, members: Sequence[Any], /) -> Any:
        return JoinedError(self.message, members)


class ErrorBatch(ExceptionGroup[Exception]):
    """Neighbouring members of a long `JoinedError`, put together so that it stays narrow."""

    def derive(self, members: Sequence[Any], /) -> Any:
        return ErrorBatch(self.message, members)


def _depth(parts: Sequence[Exception]) -> int:
    return 1 + max((part.depth for part in parts if type(part) is JoinedError), default=0)


def _shallow(parts: Sequence[Exception]) -> Sequence[Exception]:
    """Replace each joined part by its members, and put long runs of members in batches.

    Each join copies the list, so to keep a loop linear, batches are batched in turn.
    """
    members = _flattened(parts)
    shallow: list[Exception] = []
    for _, run in groupby(members, _batch_depth) if len(members) > _BATCH else [(0, members)]:
        alike = list(run)
        shallow += [ErrorBatch("some of the errors", alike)] if len(alike) > _BATCH else alike
    return shallow


def _flattened(parts: Sequence[Exception]) -> list[Exception]:
    members: list[Exception] = []
    for part in parts:
        if type(part) is not JoinedError or _stays_whole(part):
            members.append(part)
        else:
            members += part.exceptions if part.depth > _DEEPEST else _flattened(part.exceptions)
    return members


def _stays_whole(part: JoinedError) -> bool:
    """A join that was raised, or has a note, has more to show than its members."""
    has_more = part.__traceback__ or part.__cause__ is not None or vars(part)
    return bool(has_more) and part.layers < _MOST_LAYERS


def _batch_depth(err: Exception) -> int:
    depth = 0
    while type(err) is ErrorBatch:
        err, depth = err.exceptions[0], depth + 1
    return depth


def _unbatched(members: Sequence[Exception]) -> Iterator[Exception]:
    for member in members:
        yield from _unbatched(member.exceptions) if type(member) is ErrorBatch else [member]


def new(text: str, /) -> Exception:
    """Return a distinct error that reads `text`, to be kept as a sentinel."""
    if not isinstance(text, str):
        _reject("new", "a message", text, 'errors.new("not found")')
    caller = _getframe().f_back
    return Error(text, "" if caller is None else str(caller.f_globals.get("__name__")))


@overload
def wrap(err: None, text: str, /) -> None: ...
@overload
def wrap(err: BaseException, text: str, /) -> Exception: ...
def wrap(err: BaseException | None, text: str, /) -> Exception | None:
    """Return an error that reads `text: err` and unwraps to `err`; `None` for `None`."""
    _require_error("wrap", err, 'errors.wrap(err, "read config")')
    if not isinstance(text, str):
        _reject("wrap", "a message", text, 'errors.wrap(err, "read config")')
    return None if err is None else WrappedError(text, err)


def unwrap(err: BaseException | None, /) -> BaseException | None:
    """Return the error that `err` wraps or was raised from, if any."""
    _require_error("unwrap", err, "errors.unwrap(errors.from_panic(value))")
    return None if err is None else cause_of(err)


def is_(err: BaseException | None, target: BaseException | type[BaseException] | None, /) -> bool:
    """Report whether any error in the tree of `err` equals `target`, or is of that class."""
    _require_error("is_", err, "errors.is_(err, target)")
    if target is None:
        return err is None
    if isinstance(target, type):
        return any(isinstance(node, target) for node in error_tree(err))
    if not isinstance(target, BaseException):
        _reject("is_", "one error or class to look for", target, "errors.is_(err, KeyError)")
    return any(node is target or node == target for node in error_tree(err))


@overload
def as_(err: BaseException | None, kind: tuple[type[E], type[F]], /) -> E | F | None: ...
@overload
def as_(err: BaseException | None, kind: type[E] | tuple[type[E], ...], /) -> E | None: ...
def as_(err: BaseException | None, kind: type | tuple[type, ...], /) -> object:
    """Return the first error in the tree of `err` that is a `kind`, or `None`."""
    _require_error("as_", err, "errors.as_(err, KeyError)")
    try:
        isinstance(err, kind)
    except TypeError:
        _reject("as_", "a class to look for", kind, "errors.is_(err, sentinel)")
    return next((node for node in error_tree(err) if isinstance(node, kind)), None)


def join(*errs: Exception | None) -> ExceptionGroup[Exception] | None:
    """Return one error that holds all of `errs` but `None`; `None` if that leaves none."""
    members = [err for err in errs if err is not None]
    for member in members:
        if not isinstance(member, Exception):
            fix = "*errs" if isinstance(member, list | tuple) else "err, errors.from_panic(value)"
            _reject("join", "an Exception or None", member, f"errors.join({fix})")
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
        interrupted = RuntimeError(f"interrupted by {type(value).__name__}")
        interrupted.__cause__ = value
        return interrupted
    return Panic(value)


def _message(err: BaseException) -> str:
    """Build the text on demand: stored at every level, a long chain would be quadratic."""
    parts = []
    pending: list[object] = [err]
    while pending:
        node = pending.pop()
        if isinstance(node, WrappedError):
            pending += node.wrapped, ": ", node.args[0]
        elif isinstance(node, JoinedError):
            for member in reversed(node.parts):
                pending += member, "\n"
            pending.pop()
        else:
            parts.append(str(node))
    return "".join(parts)


def _flatten(err: BaseException) -> list[Any]:
    """List the tree of `err` for pickle, each composite before its parts."""
    items: list[Any] = []
    pending = [err]
    while pending:
        node = pending.pop()
        if isinstance(node, WrappedError | JoinedError):
            parts = (node.wrapped,) if isinstance(node, WrappedError) else node.parts
            items.append((type(node), node.args[0], len(parts), portable_state(node)))
            pending += reversed(parts)
        else:
            leaf = portable(node)
            items.append(leaf if leaf is node else Error(str(leaf)))
    return items


def _assemble(items: list[Any]) -> BaseException:
    built: list[BaseException] = []
    for item in reversed(items):
        if type(item) is tuple:
            kind, text, count, state = item
            parts = [built.pop() for _ in range(count)]
            item = kind(text, parts[0] if kind is WrappedError else parts)
            vars(item).update(state)
        built.append(item)
    return built.pop()


def _require_error(verb: str, err: object, example: str) -> None:
    if err is not None and not isinstance(err, BaseException):
        _reject(verb, "an error or None first", err, example)


def _reject(verb: str, wanted: str, value: object, example: str) -> NoReturn:
    got = f"the class {value.__qualname__}" if isinstance(value, type) else type(value).__qualname__
    raise UsageError(
        f"errors.{verb}() in {caller_name()} needs {wanted}, but got {got}. Write `{example}`."
    ) from None
