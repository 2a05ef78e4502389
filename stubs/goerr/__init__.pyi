# The public API, written by stubs/generate.py. Review each change to it.
# mypy: disable-error-code="overload-overlap"

from asyncio import Task
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
)
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from types import TracebackType
from typing import (
    Any,
    Generic,
    Literal,
    Never,
    NoReturn,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    overload,
)

from goerr import errors, runtime

_T = TypeVar("_T")

class Chan(Generic[_T]):
    def __init__(self, size: int = 0) -> None: ...
    def send(self, item: _T, /, timeout: float | None = None) -> None: ...
    async def send_async(self, item: _T, /, timeout: float | None = None) -> None: ...
    def recv(self, timeout: float | None = None) -> _T: ...
    async def recv_async(self, timeout: float | None = None) -> _T: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> _T: ...
    def __aiter__(self) -> Self: ...
    async def __anext__(self) -> _T: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> None: ...
    def __len__(self) -> int: ...
    def __bool__(self) -> bool: ...

class ChanBroken(Exception): ...
class ChanClosed(Exception): ...
class Goexit(BaseException): ...

_P = ParamSpec("_P")
_S = TypeVar("_S")

class Group:
    def __init__(
        self, limit: int | None = None, on_error: Callable[[Exception], object] | None = None
    ) -> None: ...
    @overload
    def go(
        self, fn: Callable[_P, Never], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> Future[Any]: ...
    @overload
    def go(
        self, fn: Callable[_P, Coroutine[Any, Any, _T]], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> Task[_T]: ...
    @overload
    def go(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]: ...
    def map(self, fn: Callable[[_S], _T], items: Iterable[_S], /) -> Iterator[_T]: ...
    @overload
    def map_async(
        self,
        fn: Callable[[_S], Coroutine[Any, Any, _T]],
        items: Iterable[_S] | AsyncIterable[_S],
        /,
    ) -> AsyncIterator[_T]: ...
    @overload
    def map_async(
        self, fn: Callable[[_S], _T], items: Iterable[_S] | AsyncIterable[_S], /
    ) -> AsyncIterator[_T]: ...
    @property
    def cancelled(self) -> bool: ...
    def cancel(self) -> None: ...
    def on_cancel(
        self, fn: Callable[_P, object], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> None: ...
    def check(self) -> None: ...
    def sleep(self, seconds: float) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None: ...
    async def __aenter__(self) -> Self: ...
    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None: ...

class NamedResult(Generic[_T]):
    def __init__(self, initial: _T) -> None: ...
    @property
    def value(self) -> _T: ...
    @value.setter
    def value(self, value: _T) -> None: ...

class Panic(Exception):
    value: Any

    def __init__(self, value: object) -> None: ...

class PanicNilError(Exception): ...
class _NoValue(Any):  # type: ignore[misc]
    ...

class _Failed(tuple[_NoValue, Exception]):
    def __bool__(self) -> Literal[False]: ...

Result: TypeAlias = tuple[_T, None] | tuple[Any, Exception] | _Failed

class UsageError(Exception): ...

class _BoundaryDecorator(Protocol):
    @overload
    def __call__(self, fn: Callable[..., Never], /) -> Callable[..., Result[Any]]: ...
    @overload
    def __call__(
        self, fn: Callable[_P, Coroutine[Any, Any, _T | Exception]], /
    ) -> Callable[_P, Coroutine[Any, Any, Result[_T]]]: ...
    @overload
    def __call__(self, fn: Callable[_P, _T | Exception], /) -> Callable[_P, Result[_T]]: ...

_Only: TypeAlias = type | tuple[type, ...] | None

@overload
def boundary(fn: Callable[..., Never], /) -> Callable[..., Result[Any]]: ...
@overload
def boundary(
    fn: Callable[_P, Coroutine[Any, Any, _T | Exception]], /
) -> Callable[_P, Coroutine[Any, Any, Result[_T]]]: ...
@overload
def boundary(fn: Callable[_P, _T | Exception], /) -> Callable[_P, Result[_T]]: ...
@overload
def boundary(*, only: _Only = None) -> _BoundaryDecorator: ...
def catch(
    fn: Callable[_P, _T | Exception], /, *args: _P.args, **kwargs: _P.kwargs
) -> Result[_T]: ...
@overload
async def catch_async(
    fn: Callable[_P, Awaitable[_T | Exception]], /, *args: _P.args, **kwargs: _P.kwargs
) -> Result[_T]: ...
@overload
async def catch_async(
    fn: Callable[_P, _T | Exception], /, *args: _P.args, **kwargs: _P.kwargs
) -> Result[_T]: ...
def defer(fn: Callable[_P, object], /, *args: _P.args, **kwargs: _P.kwargs) -> Any: ...
def defer_on_raise(fn: Callable[_P, object], /, *args: _P.args, **kwargs: _P.kwargs) -> Any: ...
def enter(manager: AbstractContextManager[_T, Any], /) -> _T: ...
async def enter_async(manager: AbstractAsyncContextManager[_T, Any], /) -> _T: ...
@overload
def go(fn: Callable[_P, Never], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[Any]: ...
@overload
def go(
    fn: Callable[_P, Coroutine[Any, Any, _T]], /, *args: _P.args, **kwargs: _P.kwargs
) -> Task[_T]: ...
@overload
def go(fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]: ...
def goexit() -> NoReturn: ...

_F = TypeVar("_F", bound=Callable[..., object])

def gofunc(fn: _F, /) -> _F: ...
def must(result: Result[_T], /) -> _T: ...
def named_result(initial: _T, /) -> NamedResult[_T]: ...
def panic(value: object) -> NoReturn: ...

class scope:
    def __init__(self) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None: ...
    async def __aenter__(self) -> None: ...
    async def __aexit__(
        self,
        exc_type: type[BaseException] | None,
        exc: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool | None: ...
    def __del__(self) -> None: ...

class raise_as(scope):
    def __init__(self, error_type: type[Exception], /, *, only: _Only = None) -> None: ...
    def __call__(self, fn: _F, /) -> _F: ...

_U = TypeVar("_U")

@overload
def recover(kind: None = None, /) -> object: ...
@overload
def recover(kind: type[_T], /) -> _T | None: ...
@overload
def recover(kind: tuple[type[_T], type[_U]], /) -> _T | _U | None: ...
@overload
def recover(kind: tuple[type[_T], ...], /) -> _T | None: ...
@overload
def run(
    main: Callable[_P, Coroutine[Any, Any, _T]], /, *args: _P.args, **kwargs: _P.kwargs
) -> _T: ...
@overload
def run(main: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T: ...

_CrashHandler: TypeAlias = Callable[[BaseException, str], object]

def set_crash_handler(handler: _CrashHandler | None, /) -> _CrashHandler | None: ...

__all__ = [
    "Chan",
    "ChanBroken",
    "ChanClosed",
    "Goexit",
    "Group",
    "NamedResult",
    "Panic",
    "PanicNilError",
    "Result",
    "UsageError",
    "boundary",
    "catch",
    "catch_async",
    "defer",
    "defer_on_raise",
    "enter",
    "enter_async",
    "errors",
    "go",
    "goexit",
    "gofunc",
    "must",
    "named_result",
    "panic",
    "raise_as",
    "recover",
    "run",
    "runtime",
    "scope",
    "set_crash_handler",
]
