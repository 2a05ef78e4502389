"""The state of one scope, which the unwinder works on."""

from __future__ import annotations

from collections.abc import Awaitable
from enum import Enum
from types import FrameType
from typing import Protocol, TypeAlias
from weakref import ref

from goerr._core.calls import Call, CallStack, Site
from goerr._core.records import PanicRecord
from goerr._core.results import Failure, NamedResult


class Boundary(Protocol):
    """What `@boundary`, `catch` and `raise_as` do once all deferred calls have run."""

    @property
    def failure(self) -> type[Failure] | None:
        """The type of a failed pair, if the caller gets `(value, err)` pairs."""

    def stops(self, exception: Exception) -> bool:
        """Report whether this boundary recovers the panic."""

    def convert(self, exception: Exception) -> BaseException | Failure:
        """Return the exception to raise instead, or else the scope's result."""


# A failure that no longer unwinds the scope but that no exit has suppressed, and those before it.
Stopped: TypeAlias = tuple[BaseException, "Stopped | None"]


class _Unfinished(Enum):
    BODY = "the body has not returned"


UNFINISHED: object = _Unfinished.BODY  # An enum's member, as open-coded functions are pickled.


class Scope(CallStack):
    """The pending calls of one function or block, and what has gone wrong in it."""

    __slots__ = (
        "__weakref__",
        "awaits",
        "baseline",
        "boundary",
        "calls_directly",
        "exception",
        "frame",
        "is_block",
        "latest",
        "named",
        "outer",
        "paused_call",
        "record",
        "recovered",
        "result",
        "returned_error",
        "stopped",
    )

    def __init__(
        self,
        calls: Call | None,
        frame: FrameType | None,
        boundary: Boundary | None = None,
        baseline: int | None = None,
        awaits: bool = False,
        result: object = UNFINISHED,
        named: NamedResult[object] | None = None,
    ) -> None:
        self.calls = calls
        self.frame = frame  # That of the user's function. It keeps the locals alive.
        self.boundary = boundary
        self.baseline = baseline  # `Task.cancelling()` when the scope began, in async code.
        self.awaits = awaits
        self.result = result  # What the body returned.
        self.named = named

        # What is unwinding the scope, and its record with those that it aborted. A panic that
        # comes alone needs no record.
        self.exception: BaseException | None = None
        self.record: PanicRecord | None = None
        # What later calls must still know once that has been recovered or suppressed.
        self.latest: BaseException | None = None  # The last `exception`, for `sys.exception()`.
        self.stopped: Stopped | None = None  # The failures to show the exit of an `enter`.
        self.returned_error: BaseException | None = None  # The last error found in the result.

        # About the call that is running.
        self.recovered = False  # `recover()` has given it `exception`.
        self.calls_directly = False  # It is a Python function, so it cannot be an eager task.
        # Its function, kind, site and result, while that result has yet to be awaited.
        self.paused_call: tuple[object, int, Site, Awaitable[object]] | None = None

        self.is_block = False
        self.outer: Scope | ref[Scope] | None = None  # The scope around a block, in its frame.

    def chain(self) -> PanicRecord | None:
        """Return the record of `exception`, which is made now if it had none."""
        if self.record is None and self.exception is not None:
            self.record = PanicRecord(self.exception, None)
            self.record.recovered = self.recovered and self.record.is_panic
        return self.record

    def unwind_with(self, record: PanicRecord) -> None:
        self.record, self.recovered = record, False
        self.exception = self.latest = record.exception
