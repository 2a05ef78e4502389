"""The rarer ways for a panic to begin and end, which the unwinder calls on when they happen."""

from goerr._core.calls import Site, show_site
from goerr._core.carrying import in_transit, record_for
from goerr._core.interrupts import carries_on, hidden_panic, still_applies
from goerr._core.notes import show_with
from goerr._core.raising import keep_in_context, link_contexts
from goerr._core.records import PanicRecord
from goerr._core.results import error_in
from goerr._core.scope import UNFINISHED, Boundary, Scope


def begin_panic(scope: Scope, exception: BaseException) -> None:
    """Let a panic, Goexit or interrupt unwind the scope. It aborts the one under way."""
    is_the_bodys = scope.result is UNFINISHED and scope.latest is None
    aborted = scope.chain()
    scope.unwind_with(record := record_for(exception, aborted))
    if not is_the_bodys:
        _keep_returned_error(scope, record, aborted)


def call_failed(scope: Scope, site: Site, exception: BaseException) -> None:
    """Deal with an exception that has escaped the call which was deferred at `site`."""
    if scope.frame is not None:
        show_site(exception, scope.frame, site)
    shown = scope.exception if scope.recovered else None
    if shown is not None and not isinstance(shown, Exception) and carries_on(shown, exception):
        scope.latest, scope.recovered = shown, False
    else:
        begin_panic(scope, exception)


def _keep_returned_error(scope: Scope, record: PanicRecord, aborted: PanicRecord | None) -> None:
    """Keep an error that the function was about to return from vanishing with its result."""
    error = error_in(scope.result if scope.named is None else scope.named._value)
    if error is None or error is record.exception:
        return
    if record.is_panic or aborted is None:
        keep_in_context(record.exception, error)
        record.context = record.exception.__context__
    # Under an earlier interrupt, the error may be only a handler's account of that one.
    if not record.is_panic and all(older.is_panic for older in aborted or ()):
        record.hidden = record.hidden or PanicRecord(error, None)


def end_panic(scope: Scope) -> None:
    """End what is unwinding the scope. The newest Goexit or interrupt under it may resume."""
    ended = scope.record
    scope.exception = scope.record = None
    for record in ended or ():
        if record is not ended and still_applies(record, scope.baseline, scope.frame):
            return scope.unwind_with(record)


def failure_of_lone_panic(boundary: Boundary, exception: BaseException) -> object:
    """Return the pair that `boundary` makes of a panic, or `None` if that takes a scope.

    With no deferred call to run and nothing that the panic has aborted, none is needed.
    """
    if not in_transit and isinstance(exception, Exception) and boundary.stops(exception):
        return boundary.convert(exception)
    return None


def cross_boundary(scope: Scope, boundary: Boundary) -> None:
    """Let a boundary recover the panic, as its outermost deferred call would."""
    error = scope.exception
    if not isinstance(error, Exception) or not boundary.stops(error):
        return
    end_panic(scope)
    resumed = scope.record
    if resumed is not None and type(resumed.exception) is not GeneratorExit:
        show_with(resumed.exception, "A deferred call failed meanwhile:", error)
        resumed.hidden = resumed.hidden or PanicRecord(error, None)
    elif isinstance(converted := boundary.convert(error), BaseException):
        link_contexts([converted, error])
        scope.unwind_with(record_for(converted, resumed))
    elif resumed is not None:  # `close()` would drop a result, and a note too.
        scope.unwind_with(record_for(error, resumed))
    else:
        scope.result, scope.named = converted, None
    scope.boundary = None  # It has done its work.


def tell_closer(scope: Scope, abandoned: bool) -> None:
    """Raise what `close()` would otherwise swallow along with `GeneratorExit`."""
    record = scope.chain()
    lost = hidden_panic(record) if record and type(record.exception) is GeneratorExit else None
    if abandoned:
        error: BaseException = RuntimeError(
            "A coroutine was closed, so a deferred await could not finish. "
            "Cancel its task, or use `aclose()`, to let deferred calls await."
        )
    elif lost is not None:
        error = lost.exception
    else:
        return
    scope.unwind_with(record_for(error, record))
