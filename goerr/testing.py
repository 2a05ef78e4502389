"""Assertions for code that panics."""

from types import TracebackType
from typing import Any, Self

from goerr._core.calls import ALWAYS
from goerr._core.exceptions import panic_value
from goerr._core.scope import Scope
from goerr._core.unwinder import outcome, recover, unwind
from goerr._crash.runtime_errors import ErrorKind, error_kind

__all__ = ["panics"]

_ANY: Any = ...


class panics:
    """Assert that the block panics, and recover: `with panics("boom"):`.

    `expected` is the value, its class or an `ErrorKind`; without it any panic will do.
    Afterwards `.value` is what `recover()` would have returned.
    """

    value: Any

    def __init__(self, expected: object = _ANY, /) -> None:
        self._expected = expected

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        __tracebackhide__ = True
        wanted = "a panic" if self._expected is _ANY else f"a panic with {self._expected!r}"
        if exc is None:
            raise AssertionError(f"expected {wanted}, but the block ended normally")
        if not isinstance(exc, Exception):
            return False
        self.value = panic_value(exc)
        if not self._matches(exc):
            raise AssertionError(f"expected {wanted}, but got {self.value!r}") from exc
        # Through the unwinder, so that a Goexit or interrupt under the panic resumes.
        scope = Scope((lambda: recover(), (), None, ALWAYS, 0, None), None)
        unwind(scope, exc)
        outcome(scope)
        return True

    def _matches(self, exception: Exception) -> bool:
        expected, value = self._expected, self.value
        if expected is _ANY or value is expected:
            return True
        if isinstance(expected, ErrorKind):
            return error_kind(value) is expected
        if isinstance(expected, type):
            return isinstance(value, expected) or isinstance(exception, expected)
        return bool(value == expected)
