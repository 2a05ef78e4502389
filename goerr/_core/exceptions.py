"""The exceptions that goerr raises, and how they cross a process boundary."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any


class Panic(Exception):
    """Carries a panic value that is not itself an exception."""

    __module__ = "goerr"

    value: Any

    def __init__(self, value: object) -> None:
        super().__init__(value)
        self.value = value

    def __reduce__(self) -> tuple[object, ...]:
        state = portable_state(self)
        return type(self), (state["value"],), state


class PanicNilError(Exception):
    """What `panic(None)` raises, so that `recover()` can tell it from no panic."""

    __module__ = "goerr"

    def __str__(self) -> str:
        return "panic called with nil argument"


class Goexit(BaseException):
    """Raised by `goexit()`. It unwinds the goroutine, and `recover()` cannot stop it."""

    __module__ = "goerr"


class UsageError(Exception):
    """goerr was used in a way that cannot work. No boundary converts it."""

    __module__ = "goerr"


class PlainError(Exception):
    """An error of `goerr.errors`. As in Go, its text says it all, so reports omit its class."""

    def _unwrap(self) -> BaseException | None:
        return self.__cause__

    def _members(self) -> tuple[BaseException, ...]:
        return ()


class Error(PlainError):
    """A sentinel from `errors.new`: one object, raised any number of times."""

    __module__ = "goerr.errors"
    __slots__ = ("_carried", "_home")

    def __init__(self, text: str, home: str = "") -> None:
        super().__init__(text)
        self._home = home  # The module that made it, where pickle looks for its name.
        self._carried: MutableMapping[Any, Any] | None = None  # See `carrying`.

    def __reduce__(self) -> tuple[object, ...]:
        home = sys.modules.get(self._home)
        names = [
            name for name, value in getattr(home, "__dict__", {}).copy().items() if value is self
        ]
        if home is None or not names:
            return type(self), self.args, portable_state(self)
        return load_sentinel, (home.__name__, names[0], *self.args), portable_state(self)


def load_sentinel(module: str, name: str, text: str) -> Error:
    """Return the global that a sentinel was pickled as, or a copy if that is gone."""
    from importlib import import_module

    try:
        found = getattr(import_module(module), name)
    except Exception:
        return Error(text)
    return found if type(found) is Error and found.args == (text,) else Error(text)


load_sentinel.__module__ = "goerr.errors"  # Pickles hold this name, so it must not move.


def cause_of(error: BaseException) -> BaseException | None:
    return error._unwrap() if isinstance(error, PlainError) else error.__cause__


def error_tree(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error` and all that it wraps, depth first as in Go, each error once."""
    seen = set()
    pending = [error]
    while pending:
        node = pending.pop()
        if node is not None and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending.append(cause_of(node))
            if isinstance(node, BaseExceptionGroup):
                pending += reversed(
                    node._members() if isinstance(node, PlainError) else node.exceptions
                )


def is_goexit(exception: BaseException | None) -> bool:
    """Report whether `exception` is a `Goexit`, bare or as a task group has wrapped it."""
    if isinstance(exception, BaseExceptionGroup):
        return all(map(is_goexit, exception.exceptions))
    return isinstance(exception, Goexit)


def panic_value(exception: BaseException) -> object:
    """Return the value that was given to `panic`."""
    return exception.value if isinstance(exception, Panic) else exception


def portable_state(error: BaseException) -> dict[str, object]:
    """Return the attributes of one of goerr's exceptions, ready to pickle."""
    return {name: portable(value) for name, value in vars(error).copy().items()}


def portable(value: object) -> object:
    """Return `value` if it survives pickling, else its `repr`."""
    import pickle

    try:
        # Loading matters too: a process pool hangs on a result that it cannot load.
        pickle.loads(pickle.dumps(value))
    except Exception:
        return safe_text(value, repr)
    return value


def safe_text(
    value: object, convert: Callable[[object], str] = str, failures: type[BaseException] = Exception
) -> str:
    """Return `convert(value)`, or a placeholder if that raises one of `failures`.

    By default Ctrl-C is not one: it may land in a `__str__` as it may anywhere.
    """
    try:
        return str(convert(value))
    except failures as failure:
        kind, problem = type(value).__qualname__, type(failure).__name__
        return f"<{kind} object: {convert.__name__}() raised {problem}>"
