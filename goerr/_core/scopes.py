"""Chained scopes: those that the verbs find at run time, by the frame that calls them.

A plain function cannot leave its thread, so its scope is on that thread's `_defer` chain.
A generator or coroutine may resume in any goroutine, or never, so its scope is parked
with its frame. Either joins the chain of the goroutine that unwinds it.
"""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any
from weakref import ref

from goerr._core.callables import failure_in
from goerr._core.cancellation import baseline_requests
from goerr._core.cpython import guarded_from_entry
from goerr._core.g import G, current_g, this_thread, thread_g
from goerr._core.unwinder import Unwinder

# By id of the frame, and weakly: nothing here may keep an abandoned generator alive.
_parked: dict[int, ref[Scope]] = {}

_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")  # Frames of their own in 3.11.


class _Link(ref["Scope"]):
    """An entry of `_parked`. It removes itself if its scope dies without being closed."""

    __slots__ = ("key",)

    key: int

    def forget(self) -> None:
        if _parked.get(self.key) is self:
            del _parked[self.key]


class Scope(Unwinder):
    """The scope of a wrapped function's `code`, or else of a block."""

    # Slots and no `__init__`, which would cost a tenth of a chained call. So its owner
    # sets them, or `park` does.
    __slots__ = ("body", "calls", "chain", "code", "home", "key", "named", "outer", "result")
    if TYPE_CHECKING:

        def __init__(self) -> None: ...
    else:
        __init__ = object.__init__

    code: CodeType | None
    chain: dict[Any, Any]  # Where `close` finds it: a `G._defer`, or `_parked`.
    home: G | None  # The thread whose chain an open block is on.
    key: object  # Its key there, or `None` if `close` has nothing to unlink.
    outer: Any  # The entry that a block hides, if its frame already had a scope.

    def park(self, frame: FrameType, awaits: bool) -> None:
        """Become the innermost scope of a generator's or coroutine's `frame`."""
        self.calls = []
        self.code = self.body = self.named = self.result = self.key = self.home = None
        self.awaits = awaits
        self.baseline = baseline_requests()
        self.chain, key = _parked, id(frame)
        self.outer = _parked.get(key)
        link = _Link(self, _Link.forget)  # The collector clears it before it runs finalizers.
        self.key = link.key = key; _parked[key] = link  # fmt: skip

    def is_linked(self) -> bool:
        """Report whether verbs can find it. They cannot once its frame is being collected."""
        entry = self.chain.get(self.key)
        return entry is self or (isinstance(entry, ref) and entry() is self)

    def returned(self, result: object) -> bool:
        """Take the function's result. Report whether its calls may run inline."""
        self.result = result
        if self.named is not None:
            self.named.value = result
        return failure_in(result) is None

    @guarded_from_entry
    def close(self) -> None:
        """Unlink, after running any calls that an interrupt kept from the unwinder."""
        try:
            if self.calls:
                self.unwind(sys.exception())
        finally:
            if self.outer is not None:
                self.chain[self.key], self.key, self.outer = self.outer, None, None
            elif self.key is not None:
                self.chain.pop(self.key, None); self.key = self.body = None  # fmt: skip

    async def close_async(self) -> None:
        try:
            if self.calls:
                await self.unwind_async(sys.exception())
        finally:
            self.close()


def scope_of(frame: FrameType) -> Scope | None:
    """Return the innermost scope of the very function that `frame` belongs to."""
    try:
        chain = this_thread.g._defer
    except AttributeError:
        chain = thread_g()._defer
    scope: Scope | None
    if frame in chain:
        scope = chain[frame]
        return scope if type(scope) is Scope else None
    if chain:
        # A plain function's own scope is linked to its wrapper, one frame up.
        scope = chain.get(frame.f_back)
        if type(scope) is Scope and scope.code is frame.f_code:
            scope.body = frame  # Keeps the locals alive for the deferred calls.
            return scope
    if (link := _parked.get(id(frame))) is not None and (scope := link()) is not None:
        return scope
    if frame.f_code.co_name in _COMPREHENSIONS and frame.f_back is not None:
        return scope_of(frame.f_back)
    return None


def scopes_at(frame: FrameType) -> list[Unwinder]:
    """Return the scopes that are linked to `frame`, innermost first."""
    scopes = []
    link = _parked.get(id(frame))
    entry: Any = (link and link()) or current_g()._defer.get(frame) or thread_g()._defer.get(frame)
    while (scope := entry() if isinstance(entry, ref) else entry) is not None:
        scopes.append(Unwinder(scope) if type(scope) is list else scope)
        entry = getattr(scope, "outer", None)
    return scopes
