"""`scope()`: a scope for one `with` block."""

from sys import _getframe
from types import FrameType, TracebackType

from goerr._core.calls import run_inline
from goerr._core.exceptions import UsageError
from goerr._core.scopes import Scope
from goerr._core.unwinder import Edge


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
    _open: Scope | None = None

    def __enter__(self) -> None:
        self._begin(_getframe(1), False)

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        __tracebackhide__ = True
        try:
            block = self._open
            assert block is not None
            if exc is None:
                run_inline(block.calls, None)
                return False
            if block.unwind(exc):
                return False
        except BaseException as failure:
            block = self._open
            if block is None or block.unwind(failure):
                raise
        finally:
            self._end()
        block.outcome()
        return True

    async def __aenter__(self) -> None:
        self._begin(_getframe(1), True)

    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        __tracebackhide__ = True
        try:
            block = self._open
            assert block is not None
            if await block.unwind_async(exc):
                return False
        except BaseException as failure:
            block = self._open
            if block is None or await block.unwind_async(failure):
                raise
        finally:
            self._end()
        block.outcome()
        return True

    def __del__(self) -> None:
        # Only if an interrupt struck as `__exit__` began, before it could catch one.
        if self._open is not None:
            self._open.unlink()
            self.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)

    def _begin(self, frame: FrameType, awaits: bool) -> None:
        if self._open is not None:
            raise UsageError(
                f"{frame.f_code.co_qualname} entered a scope that is already open. Make a "
                "new one for each block: `with scope():`."
            )
        constants = frame.f_code.co_consts
        if constants and type(constants[-1]) is OpenCodedWith and frame.f_lineno in constants[-1]:
            raise UsageError(
                f"{frame.f_code.co_qualname} entered a scope that it got from elsewhere, so "
                "the verbs in the block are already bound to the function. Write "
                "`with scope():` in place."
            )
        block = self._open = Scope(self._edge, None, awaits)
        block.link(frame)

    def _end(self) -> None:
        if self._open is not None:
            self._open.unlink()
            self._open = None
