"""The state of one scope, which the unwinder works on."""

from __future__ import annotations

from collections.abc import Awaitable
from enum import Enum
from types import FrameType
from typing import Protocol
from weakref import ref

from goerr._core.calls import Call, Site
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


class _Unfinished(Enum):
    BODY = "the body has not returned"


UNFINISHED: object = _Unfinished.BODY  # An enum's member, as open-coded functions are pickled.


class Scope:
    """The pending calls of one function or block, and what has gone wrong in it."""

    __slots__ = (
        "__weakref__",
        "awaits",
        "baseline",
        "boundary",
        "calls",
        "calls_directly",
        "exception",
        "frame",
        "is_block",
        "latest",
        "named",
        "outer",
        "record",
        "recovered",
        "result",
        "returned_error",
        "stopped",
        "unfinished",
    )

    def __init__(
        self,
        calls: list[Call],
        frame: FrameType | None,
        boundary: Boundary | None = None,
        baseline: int | None = None,
        awaits: bool = False,
        result: object = UNFINISHED,
        named: NamedResult[object] | None = None,
    ) -> None:
        self.calls = calls  # Oldest first.
        self.frame = frame  # That of the user's function. It keeps the locals alive.
        self.boundary = boundary
        self.baseline = baseline  # `Task.cancelling()` when the scope began, in async code.
        self.awaits = awaits
        self.result = result  # What the body returned.
        self.named = named
        self.exception: BaseException | None = None  # What is unwinding the scope.
        # Its record, with those that it aborted. A panic that comes alone needs none.
        self.record: PanicRecord | None = None
        self.recovered = False  # `recover()` has given `exception` to the call that is running.
        self.calls_directly = False  # That call is of a Python function, with no C in between.
        self.latest: BaseException | None = None  # What last did, even if it was recovered.
        self.stopped: BaseException | None = None  # The last failure that does not propagate.
        self.returned_error: BaseException | None = None  # The last that was found in the result.
        # A call that has been made and must be awaited: its function, kind, site and result.
        self.unfinished: tuple[object, int, Site, Awaitable[object]] | None = None
        self.is_block = False
        self.outer: Scope | ref[Scope] | None = None  # What a block hides of its frame's scopes.

    def chain(self) -> PanicRecord | None:
        """Return the record of `exception`, which is made now if it had none."""
        if self.record is None and self.exception is not None:
            self.record = PanicRecord(self.exception, None)
            self.record.recovered = self.recovered and self.record.is_panic
        return self.record

    def unwind_with(self, record: PanicRecord) -> None:
        self.record, self.recovered = record, False
        self.exception = self.latest = record.exception
