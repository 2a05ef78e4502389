"""The exceptions that goerr raises, and how they cross a process boundary."""

from typing import Any


class Panic(Exception):
    """Carries a panic value that is not itself an exception."""

    __module__ = "goerr"

    value: Any

    def __init__(self, value: object) -> None:
        super().__init__(value)
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: portable(value) for name, value in vars(self).items()}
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


class Error(Exception):
    """A sentinel from `errors.new`: one object, raised any number of times."""

    __module__ = "goerr.errors"


def is_goexit(exception: BaseException | None) -> bool:
    """Report whether `exception` is a `Goexit`, bare or as a task group has wrapped it."""
    if isinstance(exception, BaseExceptionGroup):
        return all(map(is_goexit, exception.exceptions))
    return isinstance(exception, Goexit)


def panic_value(exception: BaseException) -> object:
    """Return the value that was given to `panic`."""
    return exception.value if isinstance(exception, Panic) else exception


def portable(value: object) -> object:
    """Return `value` if it survives pickling, else its `repr`."""
    import pickle

    try:
        # Loading matters too: a process pool hangs on a result that it cannot load.
        pickle.loads(pickle.dumps(value))
    except Exception:
        return safe_text(value, repr)
    return value


def safe_text(value: object, convert: Any = str) -> str:
    """Return `convert(value)`, or a placeholder if the value's own method fails."""
    try:
        return str(convert(value))
    except BaseException as failure:
        kind, problem = type(value).__qualname__, type(failure).__name__
        return f"<{kind} object: {convert.__name__}() raised {problem}>"
