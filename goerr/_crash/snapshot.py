"""`getg`: a read-only view of the current `G`."""

from collections.abc import Callable, Mapping
from types import FrameType, MappingProxyType
from typing import NamedTuple

from goerr._core.calls import WITH_ONE_ARGUMENT, Call
from goerr._core.exceptions import is_goexit, panic_value
from goerr._core.g import current_g
from goerr._core.lookup import scopes_at
from goerr._core.records import PanicRecord
from goerr._core.scope import Scope
from goerr._core.unwinder import failed_scope_at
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
    # A scope that is being unwound is found twice, by its own frame and by its panic.
    failed = [scope for frame in frames if (scope := failed_scope_at(frame)) is not None]
    scopes = {id(scope.calls): scope for frame in frames for scope in _scopes_at(frame)}
    defers = [_defer_info(call) for scope in scopes.values() for call in scope.pending()]
    panics = [
        _panic_info(record, aborted=depth > 0)
        for scope in failed
        for depth, record in enumerate(scope.chain() or ())
    ]
    return GInfo(current_g().id, tuple(defers), tuple(panics))


def _scopes_at(frame: FrameType) -> list[Scope]:
    failed = failed_scope_at(frame)
    return scopes_at(frame) if failed is None else [failed]


def _defer_info(call: Call) -> DeferInfo:
    fn, args, kwargs, kind, _, _ = call
    args = (args,) if kind == WITH_ONE_ARGUMENT else args
    return DeferInfo(fn, args, MappingProxyType(dict(kwargs or {})))


def _panic_info(record: PanicRecord, aborted: bool) -> PanicInfo:
    goexit = is_goexit(record.exception)
    arg = None if goexit else panic_value(record.exception)
    return PanicInfo(arg, record.recovered, aborted, goexit)
