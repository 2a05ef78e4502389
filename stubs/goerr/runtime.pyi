# The public API, written by stubs/generate.py. Review each change to it.
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple, NoReturn, TypeVar

class DeferInfo(NamedTuple):
    fn: Callable[..., object]
    args: tuple[object, ...]
    kwargs: Mapping[str, object]

class DeferMode(NamedTuple):
    open_coded: bool
    reason: str | None

class ErrorKind(Enum):
    INDEX = "index out of range"
    SLICE = "slice bounds out of range"
    DIVIDE = "integer divide by zero"
    OVERFLOW = "integer overflow"
    FLOAT = "floating point error"
    MEMORY = "invalid memory address or nil pointer dereference"
    PANIC_NIL = "panic called with nil argument"

class PanicInfo(NamedTuple):
    arg: object
    recovered: bool
    aborted: bool
    goexit: bool

class GInfo(NamedTuple):
    id: int
    defers: tuple[DeferInfo, ...]
    panics: tuple[PanicInfo, ...]

def defer_mode(fn: Callable[..., object], /) -> DeferMode: ...
def error_kind(value: object, /) -> ErrorKind | None: ...
def fatal(message: str, /) -> NoReturn: ...
def getg() -> GInfo: ...

_T = TypeVar("_T")

def index(seq: Sequence[_T], i: int, /) -> _T: ...
def stack(all: bool = False) -> str: ...

_S = TypeVar("_S", bound=Sequence[Any])

def subslice(seq: _S, lo: int | None = None, hi: int | None = None) -> _S: ...

__all__ = [
    "DeferInfo",
    "DeferMode",
    "ErrorKind",
    "GInfo",
    "PanicInfo",
    "defer_mode",
    "error_kind",
    "fatal",
    "getg",
    "index",
    "stack",
    "subslice",
]
