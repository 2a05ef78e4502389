"""Chained scopes: those that the verbs find at run time, by the frame that calls them."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import Any
from weakref import ref

from goerr._core.callables import failure_in
from goerr._core.calls import run_inline
from goerr._core.cancellation import baseline_requests
from goerr._core.frames import CO_SUSPENDABLE
from goerr._core.g import current_g
from goerr._core.unwinder import Edge, Unwinder

# A generator or coroutine may resume in any goroutine, or never. Its scopes wait here,
# weakly, and join the `_defer` chain of whichever goroutine unwinds them.
_parked: dict[FrameType, ref[Scope]] = {}

_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")  # Frames of their own in 3.11.


class Scope(Unwinder):
    """The scope of a wrapped function's `code`, or else of a block."""

    chain: dict[FrameType, Any]  # Where it is linked: a `G._defer`, or `_parked`.
    outer: Any  # The entry that it hides there, if the frame already had a scope.

    def __init__(self, edge: Edge | None, code: CodeType | None, awaits: bool) -> None:
        self.calls = []
        self.result = self.named = self.baseline = None
        self.edge = edge
        self.code = code
        self.awaits = awaits
        self.frame: FrameType | None = None

    def link(self, frame: FrameType) -> None:
        """Become the innermost scope of `frame`."""
        entry: Any = self
        chain: Any
        if frame.f_code.co_flags & CO_SUSPENDABLE:
            chain, entry = _parked, ref(self)
            self.baseline = baseline_requests()
        else:
            chain = current_g()._defer
        self.chain, self.outer = chain, chain.get(frame)
        self.frame, chain[frame] = frame, entry

    def adopt(self, body: FrameType) -> None:
        """Become the scope of a wrapped generator or coroutine."""
        self.body = body
        self.link(body)

    def returned(self, result: object) -> bool:
        """Take the function's result. Report whether calls are pending."""
        self.result = result
        if self.named is not None:
            self.named.value = result
        return bool(self.calls)

    def leave(self, result: object) -> None:
        """End a sync function that has returned `result`."""
        if self.returned(result):
            if failure_in(result) is None:
                run_inline(self.calls, self.named)
            if self.calls:
                self.unwind(None)
        self.unlink()

    def close(self) -> None:
        """Unlink, after running any calls that an interrupt kept from the unwinder."""
        try:
            if self.calls:
                self.unwind(sys.exception())
        finally:
            self.unlink()

    async def close_async(self) -> None:
        try:
            if self.calls:
                await self.unwind_async(sys.exception())
        finally:
            self.unlink()

    def unlink(self) -> None:
        frame = self.frame
        if frame is not None:
            if self.outer is None:
                del self.chain[frame]; self.frame = self.body = None  # fmt: skip
            else:
                self.chain[frame], self.frame, self.body = self.outer, None, None


def scope_of(frame: FrameType) -> Scope | None:
    """Return the innermost scope of the very function that `frame` belongs to."""
    code = frame.f_code
    scope: Any
    if code.co_flags & CO_SUSPENDABLE:
        scope = _parked.get(frame)
        scope = scope and scope()
    else:
        chain = current_g()._defer
        scope = chain.get(frame)
        if scope is None:
            # A plain function's scope is linked to its wrapper, one frame up.
            scope = chain.get(frame.f_back)  # type: ignore[arg-type]
            if type(scope) is Scope and scope.code is code:
                scope.body = frame  # Keeps the locals alive for the deferred calls.
                return scope
            scope = None
    if type(scope) is Scope:
        return scope
    return scope_of(frame.f_back) if code.co_name in _COMPREHENSIONS and frame.f_back else None


def scopes_at(frame: FrameType) -> list[Unwinder]:
    """Return the scopes that are linked to `frame`, innermost first."""
    scopes = []
    entry: Any = _parked.get(frame) or current_g()._defer.get(frame)
    while (scope := entry() if isinstance(entry, ref) else entry) is not None:
        scopes.append(scope)
        entry = scope.outer if isinstance(scope, Scope) and scope.frame is frame else None
    return scopes
