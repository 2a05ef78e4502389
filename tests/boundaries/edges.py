"""The errors of an imaginary package, and a way to read tracebacks."""

from dataclasses import dataclass
from traceback import extract_tb


class PackageError(Exception):
    """What the package shows its callers."""


class InnerError(Exception):
    """What the package panics with."""


@dataclass(frozen=True)
class FrozenError(Exception):
    code: int


class EmptyError(Exception):
    """An error that is false, as one that lists no problems is."""

    def __len__(self):
        return 0


def functions_in(exception):
    """Name the functions on the traceback, outermost first."""
    return [entry.name for entry in extract_tb(exception.__traceback__)]
