"""`scope()`: a scope for one `with` block."""

from sys import _getframe
from types import FrameType, TracebackType
from typing import Any

from goerr._core.calls import run_inline, run_inline_async
from goerr._core.cpython import guarded_from_entry
from goerr._core.exceptions import UsageError
from goerr._core.frames import CO_SUSPENDABLE
from goerr._core.g import G, this_thread, thread_g
from goerr._core.scopes import Scope
from goerr._core.unwinder import Edge

# Marks code that ends in an `OpenCodedWith`. The bit is that of `from __future__ import
# division`, which no longer means anything.
CO_OPEN_CODED_WITH = 0x20000
_NEEDS_CARE = CO_SUSPENDABLE | CO_OPEN_CODED_WITH


class OpenCodedWith(frozenset[int]):
    """The lines of `with` statements whose verbs were compiled into their function.

    It is the last constant of the code, where a block that is entered there can see it.
    """


class scope:
    """A scope for one block: `with scope():`, or `async with scope():` to await.

    After a panic is recovered in it, the code after the block runs.
    """

    __module__ = "goerr"

    _edge: Edge | None = None

    def __init__(self) -> None:
        self._open: Any = None  # The `Scope`, while the block runs.

    def __enter__(self) -> None:
        frame = _getframe(1)
        if frame.f_code.co_flags & _NEEDS_CARE or self._open is not None:
            self._check(frame)
            if frame.f_code.co_flags & CO_SUSPENDABLE:
                block = Scope()
                block.park(frame, False); self._open = block; return  # fmt: skip
        try:
            g = this_thread.g
        except AttributeError:
            g = thread_g()
        block, g.spare_block = g.spare_block, None
        if block is None:
            block = _new_block(g)
        chain = g._defer
        block.key = frame
        block.home = g
        block.outer = chain.get(frame)
        self._open = chain[frame] = block

    @guarded_from_entry
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        try:
            block = self._open
            if exc is None:
                run_inline(block.calls, None)
                if block.outer is None and block.home is not None:
                    # What `close` would do. Nothing has happened to it, so it can serve again.
                    del block.chain[block.key]; self._open = block.key = None  # fmt: skip
                    block.home.spare_block, block.home = block, None
                return False
            block.edge = self._edge
            if block.unwind(exc):
                return False
        except BaseException as failure:
            if (block := self._open) is None:
                raise
            block.edge = self._edge
            if block.unwind(failure):
                raise
        finally:
            if self._open is not None:
                self._open.close(); self._open = None  # fmt: skip
        __tracebackhide__ = True
        block.outcome()
        return True

    async def __aenter__(self) -> None:
        frame = _getframe(1)
        if frame.f_code.co_flags & CO_OPEN_CODED_WITH or self._open is not None:
            self._check(frame)
        block = Scope()
        block.edge = self._edge
        block.park(frame, True); self._open = block  # fmt: skip

    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        try:
            if exc is None:
                await run_inline_async(self._open.calls, None)
                return False
            if await self._open.unwind_async(exc):
                return False
        except BaseException as failure:
            if await self._open.unwind_async(failure):
                raise
        finally:
            block = self._open
            if block.calls:
                await block.close_async()
            block.close()
            self._open = None
        __tracebackhide__ = True
        block.outcome()
        return True

    def __del__(self) -> None:
        # Ctrl-C can make Python skip the exit: just before `__aexit__` starts, or in a loop
        # (see `cover_back_edges`). But if the collector got here before closing a generator,
        # the exit is yet to come.
        if self._open is not None and self._open.is_linked():
            self.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)

    def _check(self, frame: FrameType) -> None:
        if self._open is not None:
            raise UsageError(
                f"{frame.f_code.co_qualname} entered a scope that is already open. Make a "
                "new one for each block: `with scope():`."
            )
        last = frame.f_code.co_consts[-1:]
        if last and type(last[0]) is OpenCodedWith and frame.f_lineno in last[0]:
            raise UsageError(
                f"{frame.f_code.co_qualname} entered a scope that it got from elsewhere, so "
                "the verbs in the block are already bound to the function. Write "
                "`with scope():` in place."
            )


def _new_block(g: G) -> Scope:
    block = Scope()
    block.calls, block.chain = [], g._defer
    block.code = block.body = block.named = block.result = None
    return block
