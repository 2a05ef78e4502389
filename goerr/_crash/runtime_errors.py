"""Go's runtime errors, as Python raises them."""

import operator
import re
from collections.abc import Sequence
from enum import Enum
from typing import Any, TypeVar

from goerr._core.exceptions import PanicNilError

T = TypeVar("T")
S = TypeVar("S", bound=Sequence[Any])

# Python has no class for the use of `None` as an object, only messages that vary by version.
# None of these matches an operand or argument of the wrong type, as in `range(None)`.
_USES_NONE = "|".join(
    (
        "'NoneType' object (has no|is not|does not|doesn't|can't be awaited|attribute)",
        "(object|argument) of type 'NoneType' (has no|is not)",
        "non-iterable NoneType",
        "object NoneType can't be used in 'await'",
        "__aiter__ method, got NoneType",
        r"after \*+ must be an? \w+, not NoneType",
    )
)


class ErrorKind(Enum):
    """One of Go's runtime errors. The value is Go's message."""

    __module__ = "goerr.runtime"

    INDEX = "index out of range"
    SLICE = "slice bounds out of range"
    DIVIDE = "integer divide by zero"
    OVERFLOW = "integer overflow"
    FLOAT = "floating point error"
    MEMORY = "invalid memory address or nil pointer dereference"
    PANIC_NIL = "panic called with nil argument"


class BoundsError(IndexError):
    """From `index`. It reads as in Go, numbers included."""


class SliceBoundsError(BoundsError):
    """From `subslice`."""


_KINDS = (
    (SliceBoundsError, ErrorKind.SLICE),
    (IndexError, ErrorKind.INDEX),
    (ZeroDivisionError, ErrorKind.DIVIDE),
    (OverflowError, ErrorKind.OVERFLOW),
    (FloatingPointError, ErrorKind.FLOAT),
    (PanicNilError, ErrorKind.PANIC_NIL),
)


def error_kind(value: object, /) -> ErrorKind | None:
    """Return which of Go's runtime errors a recovered value is, if any."""
    if isinstance(value, AttributeError | TypeError):
        message = value.args[0] if value.args else None  # A subclass's `__str__` may fail.
        return ErrorKind.MEMORY if type(message) is str and re.search(_USES_NONE, message) else None
    return next((kind for cls, kind in _KINDS if isinstance(value, cls)), None)


def index(seq: Sequence[T], i: int, /) -> T:
    """Return `seq[i]`, with Go's bounds check: a negative index panics."""
    __tracebackhide__ = True
    i = operator.index(i)
    if 0 <= i < len(seq):
        return seq[i]
    length = f" with length {len(seq)}" if i >= 0 else ""
    raise BoundsError(f"runtime error: {ErrorKind.INDEX.value} [{i}]{length}")


def subslice(seq: S, lo: int | None = None, hi: int | None = None) -> S:
    """Return `seq[lo:hi]`, with Go's bounds check: nothing wraps or is clamped."""
    __tracebackhide__ = True
    lo = 0 if lo is None else operator.index(lo)
    hi = len(seq) if hi is None else operator.index(hi)
    if 0 <= lo <= hi <= len(seq):
        return seq[lo:hi]  # type: ignore[return-value]
    if hi < 0:
        bounds = f"[:{hi}]"
    elif hi > len(seq):
        measure = "length" if isinstance(seq, str) else "capacity"
        bounds = f"[:{hi}] with {measure} {len(seq)}"
    else:
        bounds = f"[{lo}:]" if lo < 0 else f"[{lo}:{hi}]"
    raise SliceBoundsError(f"runtime error: {ErrorKind.SLICE.value} {bounds}")
