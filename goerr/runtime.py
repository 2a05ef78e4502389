"""Go's `runtime` package: stacks, runtime errors and a look at the machinery."""

from goerr._functions.gofunc import DeferMode, defer_mode
from goerr._goroutines.crash import fatal
from goerr._goroutines.runtime_errors import ErrorKind, error_kind, index, subslice
from goerr._goroutines.snapshot import DeferInfo, GInfo, PanicInfo, getg
from goerr._goroutines.survey import stack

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
