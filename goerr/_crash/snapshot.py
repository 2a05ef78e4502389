"""`getg`: a read-only view of the current `G`."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from goerr._core.calls import Call
from goerr._core.exceptions import Goexit, panic_value
from goerr._core.g import current_g
from goerr._core.records import PanicRecord
from goerr._core.scopes import scopes_at
from goerr._core.unwinder import panic_at
from goerr._crash.stacks import own_frames


class DeferInfo(NamedTuple):
    """A deferred call that has yet to run."""

    fn: Callable[..., object]
    args: tuple[object, ...]
    kwargs: Mapping[str, object]


class PanicInfo(NamedTuple):
    """A panic, interrupt or Goexit that is under way."""

    arg: object
    recovered: bool
    aborted: bool
    goexit: bool


class GInfo(NamedTuple):
    """A goroutine's id and its two chains, newest first."""

    id: int
    defers: tuple[DeferInfo, ...]
    panics: tuple[PanicInfo, ...]


def getg() -> GInfo:
    """Return a snapshot of the current goroutine.

    As in Go, the defers of an open-coded function join the chain only in a panic.
    """
    frames = own_frames()
    scopes = dict.fromkeys(scope for frame in frames for scope in scopes_at(frame))
    defers = [_defer_info(call) for scope in scopes for call in reversed(scope.calls)]
    panics = [
        _panic_info(record, aborted=depth > 0)
        for frame in frames
        for depth, record in enumerate(panic_at(frame) or ())
    ]
    return GInfo(current_g().id, tuple(defers), tuple(panics))


def _defer_info(call: Call) -> DeferInfo:
    parts: Any = call if isinstance(call, tuple) else (call, (), {})
    return DeferInfo(parts[0], parts[1], MappingProxyType(parts[2] or {}))


def _panic_info(record: PanicRecord, aborted: bool) -> PanicInfo:
    goexit = isinstance(record.exception, Goexit)
    arg = None if goexit else panic_value(record.exception)
    return PanicInfo(arg, record.recovered, aborted, goexit)
