"""The one unwinder: what runs next, what `recover()` sees and what propagates.

Sync and async, chained and open-coded scopes all come here as soon as anything fails.
The owner of a scope drives it like this:

    except BaseException:
        if unwinder.unwind(sys.exception()):
            raise
    return unwinder.outcome()
"""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Generator
from contextlib import nullcontext
from types import CoroutineType, FrameType, coroutine
from typing import Any, Protocol
from weakref import proxy, ref

from goerr._core import headroom
from goerr._core.callables import as_pair, failure_in, is_async
from goerr._core.calls import (
    ALWAYS,
    ASYNC_EXIT,
    EXIT,
    ON_RAISE,
    Call,
    NamedResult,
    check_result,
    must_await,
)
from goerr._core.cancellation import shield
from goerr._core.cpython import guarded_in_loops
from goerr._core.frames import CO_COROUTINE
from goerr._core.g import G, current_g
from goerr._core.interrupts import attach_aborted, still_applies
from goerr._core.notes import show_with
from goerr._core.raising import handling, hide_frame, link_contexts, throw
from goerr._core.records import PanicRecord, record_for

# The frames that are running deferred calls, each with its goroutine. This is how
# `recover()` finds its `G`, in a fraction of the time that asking the event loop takes.
unwinding: dict[FrameType, G] = {}


def panic_at(frame: FrameType) -> PanicRecord | None:
    """Return what the deferred calls that `frame` is running may recover."""
    g = unwinding.get(frame)
    return None if g is None else g._panic.get(frame)


class Edge(Protocol):
    """What a boundary does once all its deferred calls have run."""

    @property
    def pairs(self) -> bool:
        """Whether the caller gets a `(value, err)` pair."""

    def stops(self, exception: Exception) -> bool:
        """Report whether this boundary recovers the panic."""

    def convert(self, exception: Exception) -> object:
        """Return the exception to raise instead, or else the scope's result."""


class Unwinder:
    """The pending calls of one scope, and all that has gone wrong in it."""

    # Defaults stand here, so that a scope pays only for what happens to it.
    g: G
    calls: list[Call]
    result: object = None
    named: NamedResult[Any] | None = None
    edge: Edge | None = None
    baseline: int | None = None  # `Task.cancelling()` when the scope began.
    panic: PanicRecord | None = None  # What is unwinding the scope, newest first.
    failed = False
    stopped: BaseException | None = None  # The last failure that no longer propagates.
    returned_error: BaseException | None = None
    escaping: BaseException | None = None
    body: FrameType | None = None  # The wrapped function's frame, on the chained path.
    awaits = False
    closing = False  # `close()` is ending the frame, so it cannot suspend.
    abandoned = False

    def __init__(
        self,
        calls: list[Call],
        result: object = None,
        named: NamedResult[Any] | None = None,
        edge: Edge | None = None,
        baseline: int | None = None,
    ) -> None:
        self.calls = calls
        self.result = result
        self.named = named
        self.edge = edge
        self.baseline = baseline

    @guarded_in_loops
    def unwind(self, exception: BaseException | None) -> bool:
        """Run every pending call. Report whether `exception` simply carries on."""
        borrowed = type(exception) is RecursionError and headroom.borrow()
        try:
            first = self._begin(exception)
            while self.calls:
                steps = self._next_calls()
                for _ in steps:  # An await would suspend a frame that is being closed.
                    self.abandoned = True
                    steps.close()
            return self._conclude(first)
        finally:
            if borrowed:
                headroom.give_back()

    @guarded_in_loops
    async def unwind_async(self, exception: BaseException | None) -> bool:
        """As `unwind`, awaiting what the calls return."""
        self.awaits = True
        if type(exception) is GeneratorExit and _ends_coroutine(exception):
            self.closing = True
            return self.unwind(exception)
        borrowed = type(exception) is RecursionError and headroom.borrow()
        try:
            first = self._begin(exception)
            while self.calls:
                await self._next_calls()
            return self._conclude(first)
        except GeneratorExit:
            # Closed during a deferred await. The owner will not be resumed, so end here.
            self.closing = True
            self.unwind(None)
            self.outcome()
            raise
        finally:
            if borrowed:
                headroom.give_back()

    def outcome(self) -> Any:
        """Return the scope's result, or raise what escapes it."""
        # Tracebacks hold the owner's frame and so this object: keep nothing.
        if self.escaping is not None:
            exception, self.escaping = self.escaping, None
            try:
                throw(exception)
            except BaseException:
                hide_frame(exception)
                raise
        result = self.result if self.named is None else self.named.value
        self.result = self.named = None
        return as_pair(result) if self.edge is not None and self.edge.pairs else result

    def raised(self, exception: BaseException) -> PanicRecord:
        """Start a panic, Goexit or interrupt. It aborts the one under way."""
        self.failed = True
        self.panic = record_for(exception, self.g, self.panic)
        return self.panic

    def _begin(self, exception: BaseException | None) -> PanicRecord | None:
        self.g = current_g()
        if self.result is not None:
            self._note_result(self.result)
        return None if exception is None else self.raised(exception)

    def _note_result(self, result: object) -> None:
        error = failure_in(result)
        if error is not None and error is not self.returned_error:
            self.returned_error = self.stopped = error
            self.failed = True

    def _next_calls(self) -> Any:
        steps = self._run_calls()
        if self.panic is None or self.panic.exception is sys.exception():
            return steps
        return handling(self.panic.exception, steps)

    @coroutine
    @guarded_in_loops
    def _run_calls(self) -> Generator[Any, Any, None]:
        """Run calls until the panic changes. This frame is their `argp`.

        It is a generator so that one body serves both kinds of scope. Only an async
        scope ever suspends it.
        """
        calls, record, g, argp = self.calls, self.panic, self.g, sys._getframe()
        # Weakly if it can be suspended, or an abandoned frame would never be collected.
        links: Any = (ref(self), record and proxy(record)) if self.awaits else (self, record)
        g._defer[argp], g._panic[argp], unwinding[argp] = links[0], links[1], g
        try:
            while calls and self.panic is record:
                call: Any = calls[-1]
                fn, args, kwargs, kind = call if type(call) is tuple else (call, (), None, ALWAYS)
                shown = None if kind == ALWAYS else self._failure()
                if kind == ON_RAISE and not self.failed:
                    del calls[-1]
                    continue
                if kind >= EXIT and shown is not None:
                    args = type(shown), shown, shown.__traceback__
                try:
                    # One line, so that no interrupt comes between removal and call.
                    del calls[-1]; result = fn(*args, **kwargs or {})  # fmt: skip
                    if kind == ASYNC_EXIT or (self.awaits and kind < EXIT and must_await(result)):
                        # Awaited from this frame, an `async def` is called directly.
                        if type(result) is not CoroutineType or not is_async(fn):
                            result = _indirectly(result)
                        with (kind < EXIT and shield()) or nullcontext():
                            result = yield from result
                    if kind < EXIT and result is not None:
                        check_result(fn, result)
                    suppressed = kind >= EXIT and shown is not None and bool(result)
                except BaseException as exception:
                    hide_frame(exception)
                    self.raised(exception)
                    continue
                if record is not None and record.recovered:
                    self.stopped = record.exception
                    self._end_panic(record)
                elif suppressed and record is not None:
                    self._end_panic(record)
                elif suppressed:
                    self.stopped = None
                del result  # An error in it may lead back to this frame.
        finally:
            del g._defer[argp], g._panic[argp], unwinding[argp], argp

    def _failure(self) -> BaseException | None:
        """Return the exception to show a context manager's exit."""
        if self.named is not None:
            self._note_result(self.named.value)
        return self.stopped if self.panic is None else self.panic.exception

    def _end_panic(self, ended: PanicRecord) -> None:
        """Drop records down to the first Goexit or interrupt that still applies."""
        record = ended.link
        while record is not None and not still_applies(record, self.baseline, self.body):
            record = record.link
        self.panic = record

    def _conclude(self, first: PanicRecord | None) -> bool:
        if self.panic is not None and (self.panic is not first or self.returned_error is not None):
            errors = [record.exception for record in self.panic]
            link_contexts(errors if self.returned_error is None else [*errors, self.returned_error])
        if self.edge is not None and self.panic is not None:
            self._cross(self.edge, self.panic)
        if self.closing or self.abandoned:
            self._tell_closer()
        record = self.panic
        self.panic = self.stopped = self.returned_error = None
        if record is None:
            return False
        self.result = self.named = None
        if record is not first:
            self.escaping = record.exception
        if record.link is not None or record.converted is not None:
            attach_aborted(record, self.g)
        return record is first

    def _cross(self, edge: Edge, record: PanicRecord) -> None:
        """Let a boundary recover the panic, as its outermost deferred call would."""
        error = record.exception
        if not isinstance(error, Exception) or not edge.stops(error):
            return
        self._end_panic(record)
        resumed = self.panic
        if resumed is not None and type(resumed.exception) is not GeneratorExit:
            show_with(resumed.exception, "A deferred call failed meanwhile:", error)
            resumed.converted = resumed.converted or PanicRecord(error, None)
        elif isinstance(converted := edge.convert(error), BaseException):
            link_contexts([converted, error])
            self.raised(converted)
        elif resumed is not None:  # `close()` would drop a result, and a note too.
            self.raised(error)
        else:
            self.result, self.named = converted, None

    def _tell_closer(self) -> None:
        """Raise what `close()` would otherwise swallow along with `GeneratorExit`."""
        if self.panic is None:
            lost, older = None, []
        else:
            lost, older = self.panic.pending_panic(), [self.panic.exception]
        if self.abandoned:
            error: BaseException = RuntimeError(
                "A coroutine was closed, so a deferred await could not finish. "
                "Cancel its task, or use `aclose()`, to let deferred calls await."
            )
        elif lost is not None and lost is not self.panic:
            error = lost.exception
        else:
            return
        link_contexts([error, *older])
        self.raised(error)


def _ends_coroutine(exception: GeneratorExit) -> bool:
    """An async generator may await in `aclose()`. A coroutine that is closed never may."""
    caught_in = exception.__traceback__
    return caught_in is not None and bool(caught_in.tb_frame.f_code.co_flags & CO_COROUTINE)


async def _indirectly(awaitable: Awaitable[object]) -> object:
    """Stand in for the frame that returned `awaitable`: it counts as a level."""
    return await awaitable
