# The public API, written by stubs/generate.py. Review each change to it.
from types import TracebackType
from typing import Any, Self

class panics:
    value: Any

    def __init__(self, expected: object = ..., /) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool: ...

__all__ = ["panics"]
