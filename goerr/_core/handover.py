"""Where a sync open-coded function goes when an exception leaves its body.

Nearly always the exception is alone, and the calls either ignore it or recover it. That
takes a record for `recover()` to find, and no more. As soon as anything else happens,
the unwinder carries on from that record.
"""

from sys import _getframe, exception
from typing import Any

from goerr._core.calls import ALWAYS, Call, NamedResult, check_result
from goerr._core.cpython import guarded_in_loops
from goerr._core.g import thread_g
from goerr._core.raising import hide_frame
from goerr._core.records import PanicRecord, in_flight
from goerr._core.unwinder import Edge, Unwinder, unwinding


class Panicked:
    """Stands in for a function's result while an exception is leaving it."""


@guarded_in_loops
def hand_over(
    calls: list[Call], result: object, named: NamedResult[Any] | None, edge: Edge | None
) -> object:
    """Run `calls`. Return the function's result, or `Panicked` if it must re-raise."""
    error: Any = exception()
    is_alone = result is Panicked and not (in_flight and id(error) in in_flight)
    if not is_alone or type(error) is RecursionError:
        unwinder = Unwinder(calls, None if result is Panicked else result, named, edge)
        return Panicked if unwinder.unwind(error) else unwinder.outcome()

    recovered = False
    if calls:
        # This frame cannot be suspended, so like a plain scope it stays on its thread's `G`.
        g, argp, record = thread_g(), _getframe(), PanicRecord(error, None)
        try:
            g._defer[argp], g._panic[argp], unwinding[argp] = calls, record, g
            try:
                while not (recovered := record.recovered) and calls:
                    fn: Any = calls[-1]
                    if type(fn) is not tuple:
                        del calls[-1]; value = fn()  # fmt: skip
                    elif fn[3] == ALWAYS and not fn[2]:
                        fn, args = fn[:2]
                        del calls[-1]; value = fn(*args)  # fmt: skip
                    else:
                        break
                    if value is not None:
                        check_result(fn, value)
                    del value  # An error in it may lead back to this frame.
            finally:
                del g._defer[argp], g._panic[argp], unwinding[argp], argp
        except BaseException as newer:
            hide_frame(newer)
            unwinder = Unwinder(calls, None, named, edge)
            unwinder.panic = record
            if unwinder.unwind(newer):
                raise
            return unwinder.outcome()

    if not calls:
        if edge is None:
            return (named and named.value) if recovered else Panicked
        if not recovered and isinstance(error, Exception) and edge.pairs and edge.stops(error):
            return None, error  # Nothing lies under it that could resume.
    unwinder = Unwinder(calls, None, named, edge)
    if recovered:
        unwinder.failed, unwinder.stopped, error = True, error, None
    return Panicked if unwinder.unwind(error) else unwinder.outcome()
