"""Go's `runtime` package: stacks, runtime errors and a look at the machinery."""

from goerr._crash.all_stacks import stack
from goerr._crash.handler import fatal
from goerr._crash.runtime_errors import ErrorKind, error_kind, index, subslice
from goerr._crash.snapshot import DeferInfo, GInfo, PanicInfo, getg
from goerr._functions.gofunc import DeferMode, defer_mode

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
