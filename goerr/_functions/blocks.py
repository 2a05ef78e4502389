"""`scope()`: a scope for one `with` block."""

from sys import _getframe, exception
from types import FrameType, TracebackType
from typing import Any, cast
from weakref import ref

from goerr._core.awaiting import await_calls, unwind_leftovers
from goerr._core.cpython import cancel_requests, guarded_from_entry
from goerr._core.exceptions import UsageError
from goerr._core.frames import CO_ASYNC, CO_SUSPENDABLE
from goerr._core.g import thread_g
from goerr._core.lookup import is_open, parked
from goerr._core.raising import keep_in_context, set_context
from goerr._core.scope import Boundary, Scope
from goerr._core.unwinder import outcome, unwind


class scope:
    """A scope for one block: `with scope():`, or `async with scope():` to await.

    After a panic is recovered in it, the code after the block runs.
    """

    __module__ = "goerr"
    __slots__ = ("_boundary", "_key", "_open", "_table")

    _table: dict[Any, Any]  # Where the verbs find the open block: a `G._defer`, or `parked`.
    _key: object

    def __init__(self) -> None:
        self._open: Scope | None = None
        self._boundary: Boundary | None = None  # `raise_as` has one.

    def __enter__(self) -> None:
        self._begin(_getframe(1), False)

    @guarded_from_entry
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None:
        try:
            block: Scope = self._open  # type: ignore[assignment]
            if unwind(block, exc) or block.latest is None:
                return False
        finally:
            self._end()
        __tracebackhide__ = True
        outcome(block)
        return True

    async def __aenter__(self) -> None:
        self._begin(_getframe(1), True)

    @guarded_from_entry
    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None:
        try:
            block: Scope = self._open  # type: ignore[assignment]
            if unwind(block, exc):
                return False
            handling = exception()
            try:
                if block.paused_call and await await_calls(block, exc):
                    return False
            except GeneratorExit:
                _keep_older_errors(block, handling)
                raise
        finally:
            self._end()
        __tracebackhide__ = True
        if exc is not None:
            return cast(bool, _OutcomeWhenTested(block))
        if block.latest is not None:
            # A coroutine that `throw` has resumed no longer sees what its caller is handling.
            if exception() is not handling:
                _keep_older_errors(block, handling)
            outcome(block)
        return False

    def _begin(self, frame: FrameType, awaits: bool) -> None:
        if self._open is not None:
            raise UsageError(
                f"{frame.f_code.co_qualname} entered a scope that is already open. Make a "
                "new one for each block: `with scope():`."
            )
        block = Scope(None, frame, self._boundary, None, awaits)
        block.is_block = True
        table: Any
        key: object
        entry: object
        if (flags := frame.f_code.co_flags) & CO_SUSPENDABLE:
            table, key, entry = parked, id(frame), ref(block)
            if flags & CO_ASYNC:
                block.baseline = cancel_requests()
        else:
            table, key, entry = thread_g()._defer, frame, block
        if key in table:
            block.outer = table[key]
        self._table, self._key = table, key
        self._open, table[key] = block, entry

    def _end(self) -> None:
        block = self._open
        if block is None:
            return
        try:
            if block.calls or (block.awaits and (block.paused_call or block.exception is not None)):
                unwind_leftovers(block, exception() or KeyboardInterrupt())
        finally:
            if block.outer is not None and is_open(block.outer):
                self._table[self._key] = block.outer
            else:
                self._table.pop(self._key, None)
            self._open = self._key = block.outer = None

    def __del__(self) -> None:
        if self._open is None:
            return
        if is_open(self._table.get(self._key)):
            self._end()  # Ctrl-C has made Python skip the exit. See `cover_back_edges`.
        else:  # The collector is about to close the generator, so the exit is yet to come.
            self._table.pop(self._key, None)


def _keep_older_errors(block: Scope, handling: BaseException | None) -> None:
    """Prepare to raise from an `__aexit__` that `throw` or `close` has resumed.

    Python will throw the error into the block's frame. If that frame is handling an exception,
    Python makes it the error's `__context__`, and the errors of earlier deferred calls would drop
    off the chain. So they are first linked to `handling`, which is that exception.
    """
    error = block.exception
    if handling is None or error is None or error is handling or error.__context__ is None:
        return
    if handling.__traceback__ is not None and handling.__traceback__.tb_frame is block.frame:
        keep_in_context(handling, error.__context__)
        set_context(error, handling)


class _OutcomeWhenTested:
    """What `__aexit__` returns, so that an error is raised when `async with` tests it.

    If a failed or cancelled await had resumed `__aexit__`, Python would throw its error into
    the block's frame, and replace that error's `__context__` with the body's exception.
    """

    def __init__(self, block: Scope) -> None:
        self._block = block

    def __bool__(self) -> bool:
        __tracebackhide__ = True
        outcome(self._block)
        return True
