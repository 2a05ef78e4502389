"""Go's `errors` package, on `__cause__` and `ExceptionGroup`.

Nothing here recurses, since a loop that wraps or joins makes a tree of any depth.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, TypeVar, overload

from goerr._core.exceptions import Error, Panic, UsageError, portable
from goerr._core.frames import caller_name

__all__ = ["as_", "from_panic", "is_", "join", "new", "unwrap", "wrap"]

E = TypeVar("E")


class _Composite(Error):
    """An error that is made of other errors."""

    def __str__(self) -> str:
        return _message(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _assemble, (_flatten(self),)


class WrappedError(_Composite):
    """An error with some context before it. It reads `text: cause`."""

    # Kept apart from `__cause__`, which a process pool overwrites.
    __slots__ = ("wrapped",)

    def __init__(self, text: str, cause: BaseException) -> None:
        super().__init__(text)
        self.wrapped = self.__cause__ = cause


class JoinedError(_Composite, ExceptionGroup[Exception]):
    """Several errors as one. It reads as their messages, one to a line."""

    def derive(self, members: Sequence[Any], /) -> Any:
        return JoinedError(self.message, members)


def new(text: str, /) -> Exception:
    """Return a distinct error that reads `text`, to be kept as a sentinel."""
    if not isinstance(text, str):
        _reject("new", "a message", text, 'errors.new("not found")')
    return Error(text)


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
    return None if err is None else _cause(err)


def is_(err: BaseException | None, target: BaseException | type[BaseException] | None, /) -> bool:
    """Report whether any error in the tree of `err` equals `target`, or is of that class."""
    _require_error("is_", err, "errors.is_(err, target)")
    if target is None:
        return err is None
    if isinstance(target, type):
        return any(isinstance(node, target) for node in _tree(err))
    if not isinstance(target, BaseException):
        _reject("is_", "one error or class to look for", target, "errors.is_(err, KeyError)")
    return any(node is target or node == target for node in _tree(err))


def as_(err: BaseException | None, kind: type[E] | tuple[type[E], ...], /) -> E | None:
    """Return the first error in the tree of `err` that is a `kind`, or `None`."""
    _require_error("as_", err, "errors.as_(err, KeyError)")
    try:
        isinstance(err, kind)
    except TypeError:
        _reject("as_", "a class to look for", kind, "errors.is_(err, sentinel)")
    return next((node for node in _tree(err) if isinstance(node, kind)), None)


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


def _cause(err: BaseException) -> BaseException | None:
    return err.wrapped if isinstance(err, WrappedError) else err.__cause__


def _tree(err: BaseException | None) -> Iterator[BaseException]:
    """Yield `err` and all that it wraps, depth first as in Go, each error once."""
    seen = set()
    pending = [err]
    while pending:
        node = pending.pop()
        if node is not None and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending.append(_cause(node))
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


def _flatten(err: BaseException) -> list[Any]:
    """List the tree of `err` for pickle, each composite before its parts."""
    items: list[Any] = []
    pending = [err]
    while pending:
        node = pending.pop()
        if isinstance(node, WrappedError | JoinedError):
            parts = (node.wrapped,) if isinstance(node, WrappedError) else node.exceptions
            state = {name: portable(value) for name, value in vars(node).items()}
            items.append((type(node), node.args[0], len(parts), state))
            pending += reversed(parts)
        else:
            leaf = portable(node)
            items.append(leaf if leaf is node else Error(leaf))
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
