"""The one unwinder: an exception's way from the body to `recover()`, or on to the caller.

Sync and async scopes, functions and blocks, successes and panics all use the loop in
`unwind`. The owner of a scope drives it like this. It raises for itself, which keeps
`StopIteration` intact and tracebacks short.

    try:
        BODY
        unwind(scope, None)
    except BaseException as exception:
        if unwind(scope, exception):
            raise
    return outcome(scope)

The usual panic passes `unwind`, `recover` and `outcome`, in that order. All else happens
only in a scope that needs it: `endings` has the rarer events, and `awaiting` the awaits.
"""

from __future__ import annotations

from collections.abc import Callable
from sys import _getframe
from sys import exception as handled
from types import CoroutineType, FrameType, FunctionType, MethodType
from typing import TypeVar, overload

from goerr._core.call_results import check_result, must_await
from goerr._core.calls import ASYNC_EXIT, EXIT, ON_RAISE
from goerr._core.cancellation import shielded
from goerr._core.carrying import in_transit
from goerr._core.cpython import guarded_from_entry
from goerr._core.endings import begin_panic, call_failed, cross_boundary, end_panic
from goerr._core.exceptions import Panic, UsageError, is_goexit
from goerr._core.frames import CO_COROUTINE, WRAPPER, caller_name, owner_of
from goerr._core.g import G, current_g, this_thread, thread_g
from goerr._core.interrupts import attach_aborted
from goerr._core.raising import hide_frame, keep_handling, throw
from goerr._core.results import ERROR_SHAPES, as_pair, error_in
from goerr._core.scope import UNFINISHED, Scope

T = TypeVar("T")
U = TypeVar("U")

# A method with this attribute has that called in its place, with the failure, if its scope
# has failed. That is how `defer(channel.close)` breaks the channel.
AFTER_FAILURE = "__goerr_after_failure__"

# A frame that has to make its calls with no record on the chain keeps the exception in a local,
# where `recover()` can still see it. Its name starts with this; a block's has a suffix.
_LAST_RESORT = "_goerr_scope"
_EXHAUSTED = (RecursionError, MemoryError)

# The goroutine of each frame that is awaiting a deferred call of a failed scope.
awaiting_frames: dict[FrameType, G] = {}


@guarded_from_entry
def unwind(scope: Scope, exception: BaseException | None) -> bool:
    """Pop and make every pending call. Report whether `exception` simply carries on.

    In an async scope, stop at a call that must be awaited, and leave it in `paused_call`.
    This frame is the calls' `argp`: `recover()` finds the scope by it.
    """
    try:
        argp = stuck_at = None
        if exception is not None:
            try:
                if (
                    scope.latest is None
                    and scope.result is UNFINISHED
                    and not in_transit
                    and isinstance(exception, Exception)
                ):  # The body's panic, which has aborted nothing, needs no record.
                    scope.exception = scope.latest = exception
                else:
                    begin_panic(scope, exception)
            except _EXHAUSTED:  # The calls matter more than the records.
                scope.exception = scope.latest = exception
        try:
            latest = scope.latest
            # fmt: off
            while scope.calls is not None:
                fn, args, kw, kind, site, older = scope.calls
                try:
                    # Between two lines a debugger or coverage tool runs Python code, where Ctrl-C
                    # can land. With the pop and the call on one line, no call is lost that way.
                    if latest is None and not kind:  # `WITH_ONE_ARGUMENT`, and nothing has failed.
                        scope.calls = older; value = fn(args)
                        if value is None:
                            continue
                    else:
                        if latest is not None:  # Let `recover()` find the scope.
                            scope.calls_directly = type(fn) is FunctionType
                            if argp is None:
                                try:
                                    panics = thread_g()._panic
                                    panics[argp := _getframe()] = scope
                                except _EXHAUSTED:
                                    argp = None
                                    _goerr_scope = scope.exception  # See `_LAST_RESORT`.
                        if not kind:
                            args = (args,)
                        elif (
                            kind >= EXIT
                            or (kind == ON_RAISE and latest is None)
                            or (type(fn) is MethodType and hasattr(fn.__func__, AFTER_FAILURE))
                        ):
                            fn, args = _in_light_of_failure(scope, fn, args, kind)
                        if latest is exception or latest is None or latest is handled():
                            scope.calls = older; value = fn(*args, **kw) if kw else fn(*args)
                        else:
                            try:
                                throw(latest)  # It is the only way to set `sys.exception()`.
                            except BaseException:
                                keep_handling(latest)
                                scope.calls = older; value = fn(*args, **kw or {})

                    if value is not None:
                        if scope.awaits and _needs_await(kind, value):
                            scope.paused_call = fn, kind, site, value  # type: ignore[assignment]
                            return False
                        take_result(scope, fn, kind, value)
                    if scope.recovered:
                        after_recover(scope)
                except BaseException as failure:
                    try:
                        call_failed(scope, site, failure)
                    except _EXHAUSTED:
                        if stuck_at is not None and stuck_at is scope.calls:
                            raise  # The call cannot even be made, so trying again is no use.
                        stuck_at = scope.calls
                        scope.exception = scope.latest = failure
                        scope.record, scope.recovered = None, False
                latest = scope.latest
            # fmt: on
        finally:
            if argp is not None:
                del panics[argp]
            # A call's traceback leads back to this frame, which must keep and show nothing.
            fn = args = kw = older = stuck_at = value = argp = latest = None  # type: ignore[assignment]

        if scope.exception is None:
            return False
        if scope.boundary is not None:
            cross_boundary(scope, scope.boundary)
        return exception is not None and scope.exception is exception and leave(scope)
    except _EXHAUSTED:
        raise
    except BaseException as interrupt:  # Ctrl-C has landed between two calls.
        if scope.paused_call is not None:
            begin_panic(scope, interrupt)
        elif unwind(scope, interrupt):
            raise
        return False


def _in_light_of_failure(
    scope: Scope, fn: Callable[..., object], args: tuple[object, ...], kind: int
) -> tuple[Callable[..., object], tuple[object, ...]]:
    """Return what to call for an exit, a rollback or a channel's `close`, and its arguments."""
    if (failure := scope.exception) is None:
        # It may have failed all the same: by a panic that was recovered, or a returned error.
        error = None if scope.named is None else error_in(scope.named._value)
        if error is scope.returned_error is None and issubclass(type(scope.result), ERROR_SHAPES):
            error = error_in(scope.result)
        if error is not None and error is not scope.returned_error:
            scope.returned_error, scope.stopped = error, (error, scope.stopped)
        failure = scope.stopped[0] if scope.stopped else None
    if kind == ON_RAISE and scope.latest is None and scope.returned_error is None:
        return _skip, args
    if failure is None:
        return fn, args
    if kind >= EXIT:
        return fn, (type(failure), failure, failure.__traceback__)
    if type(fn) is MethodType and hasattr(fn.__func__, AFTER_FAILURE):
        return getattr(fn.__func__, AFTER_FAILURE), (fn.__self__, failure)
    return fn, args


def _needs_await(kind: int, result: object) -> bool:
    if kind >= EXIT:
        return kind == ASYNC_EXIT
    return type(result) is CoroutineType or must_await(result)


def take_result(scope: Scope, fn: object, kind: int, result: object) -> None:
    """Act on a call's result other than `None`. By a true one, an exit suppresses the failure."""
    try:
        if scope.latest is not None and scope.latest is not handled():
            try:
                throw(scope.latest)
            except BaseException:
                keep_handling(scope.latest)
                take_result(scope, fn, kind, result)
        elif kind < EXIT:
            check_result(fn, result)
        elif scope.exception is None:
            if scope.stopped is not None and result:
                suppressed = scope.stopped[0]
                while scope.stopped is not None and scope.stopped[0] is suppressed:
                    scope.stopped = scope.stopped[1]
        elif result and not (scope.recovered and isinstance(scope.exception, Exception)):
            scope.recovered = False
            end_panic(scope)
    finally:
        del fn, result


@overload
def recover(kind: None = None, /) -> object: ...
@overload
def recover(kind: type[T], /) -> T | None: ...
@overload
def recover(kind: tuple[type[T], type[U]], /) -> T | U | None: ...
@overload
def recover(kind: tuple[type[T], ...], /) -> T | None: ...
def recover(kind: type | tuple[type, ...] | None = None, /) -> object:
    """Stop the panic and return its value, if called directly by a deferred function.

    Anywhere else, with no panic, or during `goexit()`, return `None`. An interrupt, such
    as Ctrl-C or a cancellation, is returned but not stopped. Given a type or a tuple of
    types, stop and return only a panic whose value is an instance of it.
    """
    if kind is not None:
        _require_types(kind)
    if handled() is None and not awaiting_frames:
        return None
    scope: Scope | None
    try:
        scope = this_thread.g._panic[_getframe(2)]
    except (AttributeError, KeyError, ValueError):
        scope = None
    if scope is None or not scope.calls_directly:
        argp = _find_argp(_getframe().f_back)
        if argp is None or (scope := failed_scope_at(argp)) is None:
            return _shown_as_last_resort(argp) if kind is None else None

    error, record = scope.exception, scope.record
    if not isinstance(error, Exception):
        if record is None or (record := record.pending_panic()) is None:
            if error is None or kind is not None or is_goexit(error):
                return None
            scope.recovered = True
            return error  # An interrupt, which is only shown.
        error = record.exception
    elif scope.recovered:
        return None
    value = error.value if issubclass(type(error), Panic) else error  # type: ignore[union-attr]
    if kind is not None and not isinstance(value, kind):
        return None
    if record is not None:
        record.recovered = True
    if record is scope.record:  # And not one that lies under an interrupt.
        scope.recovered = True
    return value


def after_recover(scope: Scope) -> None:
    """End the panic, now that the call that recovered it has returned. An interrupt goes on."""
    scope.recovered = False
    if isinstance(scope.exception, Exception):
        scope.stopped = scope.exception, scope.stopped
        scope.exception = None
        if scope.record is not None:
            end_panic(scope)


def outcome(scope: Scope) -> object:
    """Return the scope's result, or raise what escapes it."""
    if (exception := scope.exception) is not None:
        try:
            leave(scope)
            throw(exception)
        except BaseException:
            hide_frame(exception)
            del exception
            raise
    result = scope.result if scope.named is None else scope.named._value
    scope.frame = scope.result = scope.named = None  # See `leave`.
    scope.latest = scope.stopped = scope.returned_error = None
    if result is UNFINISHED:
        result = None
    if scope.boundary is None or scope.boundary.failure is None:
        return result
    if issubclass(type(result), ERROR_SHAPES):
        return as_pair(result, scope.boundary.failure)
    return result, None


def leave(scope: Scope) -> bool:
    """Send the exception on its way with all that it aborted, and return `True`."""
    record = scope.record
    # Tracebacks lead back to the scope, so it keeps nothing.
    scope.frame = scope.result = scope.named = scope.exception = scope.record = None
    scope.latest = scope.stopped = scope.returned_error = None
    if record is not None and (record.link is not None or record.hidden is not None):
        attach_aborted(record, current_g())
    return True


# Finding `argp` when it is not simply the caller's caller


def failed_scope_at(frame: FrameType) -> Scope | None:
    """Return the scope whose deferred calls `frame` is running, if that has failed."""
    return (awaiting_frames.get(frame) or thread_g())._panic.get(frame)


def _find_argp(caller: FrameType | None) -> FrameType | None:
    """Return the frame that called `caller`, past goerr's wrappers, if it may hold a panic."""
    if caller is not None and caller.f_code is unwind.__code__:  # `defer(recover)`
        if (scope := failed_scope_at(caller)) is not None and scope.exception is not None:
            return None  # No function stands between it and the panic.
        caller = owner_of(caller)  # With no panic, it is a call by the one who deferred it.
    if caller is None:
        return None
    argp = caller.f_back
    while argp is not None and (argp.f_code.co_name == WRAPPER or argp.f_code is shielded.__code__):
        argp = argp.f_back
    # A coroutine that runs inside a call, unawaited, is an eager task: another goroutine.
    is_eager = caller.f_code.co_flags & CO_COROUTINE and argp and argp.f_code is unwind.__code__
    return None if is_eager else argp


def _shown_as_last_resort(argp: FrameType | None) -> object:
    """With no record nothing can be stopped, but a handler must still not commit."""
    trouble = handled()
    is_ordinary = isinstance(trouble, Exception) and not isinstance(trouble, _EXHAUSTED)
    if argp is None or trouble is None or is_ordinary:
        return None  # Before 3.13, reading a frame's variables makes a copy that keeps them alive.
    for name in argp.f_code.co_varnames:
        if name.startswith(_LAST_RESORT) and argp.f_locals.get(name) is trouble:
            return trouble
    return None


def _skip(*args: object, **kwargs: object) -> None:
    """Stands in for the rollback of a scope that has not failed."""


def _require_types(kind: type | tuple[type, ...]) -> None:
    try:
        isinstance(None, kind)
    except TypeError:
        raise UsageError(
            f"recover() in {caller_name()} needs a type or a tuple of types, but got a "
            f"{type(kind).__qualname__}. Write `recover(KeyError)` or `recover((A, B))`."
        ) from None
