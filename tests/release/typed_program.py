"""Only type checkers read this. Each must object to the marked lines, and no other."""

import asyncio
import io
import json
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from typing import Any, Generic, NoReturn, TypeVar, assert_type

from goerr import (
    Group,
    NamedResult,
    Result,
    boundary,
    catch,
    catch_async,
    defer,
    defer_on_raise,
    enter,
    enter_async,
    errors,
    go,
    gofunc,
    must,
    named_result,
    panic,
    raise_as,
    recover,
    run,
    runtime,
    scope,
    set_crash_handler,
)
from goerr.testing import panics

T = TypeVar("T")


def plain(number: int, *, unit: str = "") -> str:
    return f"{number}{unit}"


async def later(number: int) -> str:
    return str(number)


def crashes() -> NoReturn:
    panic("always")


@gofunc
def first(items: list[T], /, *, strict: bool = False) -> T:
    return items[0]


@gofunc
def numbers() -> Iterator[int]:
    yield 1


@raise_as(KeyError, only=(OSError, str))
async def stream() -> AsyncIterator[int]:
    yield 1


@boundary
def parse(text: str) -> int:
    return int(text)


@boundary(only=ValueError)
async def fetch(text: str) -> int:
    return int(text)


@boundary
def rest(items: list[T]) -> list[T]:
    return items[1:]


@boundary
def last(items: list[T]) -> T:
    return items[-1]


class Box(Generic[T]):
    def __init__(self, item: T) -> None:
        self.item = item

    @gofunc
    def get(self) -> T:
        return self.item

    @boundary
    def checked(self, strict: bool) -> T:
        return self.item

    @classmethod
    @gofunc
    def of(cls, item: T) -> "Box[T]":
        return cls(item)

    @gofunc
    @staticmethod
    def size() -> int:
        return 1

    @gofunc
    @classmethod
    def name(cls) -> str:
        return cls.__name__


def decorators_keep_signatures(box: Box[int]) -> None:
    assert_type(first(["a"], strict=True), str)
    assert_type(numbers(), Iterator[int])
    assert_type(stream(), AsyncIterator[int])
    assert_type(box.get(), int)
    assert_type(box.size(), int)
    assert_type(box.name(), str)
    assert_type(must(box.checked(True)), int)
    assert_type(must(rest(["a"])), list[str])
    must(last(["a"])).upper()  # For mypy this is `Any`.
    assert_type(parse("1"), Result[int])
    first(["a"], strict="yes")  # rejected
    parse(1)  # rejected
    box.get(1)  # rejected
    box.checked()  # rejected
    gofunc(1)  # rejected
    raise_as(int)  # rejected


@gofunc
async def verbs_check_their_arguments(lock: asyncio.Lock) -> int:
    defer(plain, 1, unit="s")
    defer_on_raise(later, 1)
    assert_type(enter(io.StringIO()), io.StringIO)
    assert_type(await enter_async(lock), None)
    result = named_result(int("0"))
    assert_type(result, NamedResult[int])

    @defer
    def handler() -> None:
        assert_type(recover(), object)

    defer(plain, "one")  # rejected
    defer(plain)  # rejected
    defer(plain(1))  # rejected
    defer_on_raise(plain, 1, units="s")  # rejected
    enter(lock)  # rejected
    result.value = "one"  # rejected
    crashes()


def a_checked_value_needs_no_cast() -> int:
    value, err = parse("1")
    if err is not None:
        assert_type(err, Exception)
        panic(err)
    return value + 1


def a_scope_may_end_a_function() -> int:
    with scope():
        return 1


async def so_may_an_async_one() -> int:
    async with scope():
        return 1


def so_may_raise_as() -> int:
    with raise_as(KeyError):
        return 1


async def so_may_an_async_raise_as() -> int:
    async with raise_as(KeyError):
        return 1


def so_may_a_group() -> str:
    with Group() as group:
        return group.go(plain, 1).result()


async def so_may_an_async_group() -> str:
    async with Group() as group:
        return await group.go(later, 1)


def but_not_without_a_return() -> int:  # rejected
    with scope():
        plain(1)


def recover_gives_the_type_that_it_was_asked_for() -> None:
    assert_type(recover(KeyError), KeyError | None)
    assert_type(recover(str), str | None)
    assert_type(recover((KeyError, str)), KeyError | str | None)
    if (err := recover((KeyError, OSError, ValueError))) is not None:
        err.add_note("what they have in common")
    recover(KeyError())  # rejected
    recover("text")  # rejected


def count(text: str) -> int | Exception:
    return len(text) or ValueError("empty")


async def count_later(text: str) -> int | Exception:
    return count(text)


@boundary
def save(user: str) -> Exception | None:
    return None if user else ValueError("no name")


async def a_returned_error_is_no_part_of_the_value() -> None:
    assert_type(boundary(count)("a"), Result[int])
    assert_type(boundary(only=OSError)(count)("a"), Result[int])
    assert_type(await boundary(count_later)("a"), Result[int])
    assert_type(await boundary(only=OSError)(count_later)("a"), Result[int])
    assert_type(catch(count, "a"), Result[int])
    assert_type(await catch_async(count_later, "a"), Result[int])
    assert_type(must(save("a")), None)


def a_failure_can_be_false() -> None:
    """A checker says nothing of a branch that it takes to be unreachable."""
    if save("a"):
        plain("in the true branch")  # rejected
    else:
        plain("in the false branch")  # rejected
    if not catch(plain, 1):
        plain("in the false branch")  # rejected
    if not catch(json.loads, "of any type"):
        plain("in the false branch")  # rejected


def a_result_may_be_written_by_hand(ok: bool) -> Result[int]:
    return (1, None) if ok else (None, OSError())


def and_passed_on_as_a_plain_pair() -> tuple[int | None, Exception | None]:
    return parse("1")


async def errors_are_values() -> None:
    assert_type(await fetch("1"), Result[int])
    assert_type(catch(plain, 1), Result[str])
    assert_type(await catch_async(later, 1), Result[str])
    assert_type(errors.as_(errors.new("x"), OSError), OSError | None)
    assert_type(errors.as_(errors.new("x"), (OSError, KeyError)), OSError | KeyError | None)
    assert_type(errors.wrap(errors.new("x"), "y"), Exception)
    assert_type(errors.from_panic(recover()), Exception | None)
    catch(plain, "one")  # rejected
    await catch_async(later)  # rejected
    must(1)  # rejected
    errors.wrap("x", "y")  # rejected


async def goroutines_have_typed_handles() -> None:
    assert_type(go(plain, 1), Future[str])
    assert_type(go(later, 1), asyncio.Task[str])
    assert_type(go(crashes), Future[Any])
    assert_type(run(later, 1), str)
    assert_type(run(plain, 1), str)
    async with Group(limit=2, on_error=print) as group:
        assert_type(group.go(plain, 1), Future[str])
        assert_type(group.go(later, 1), asyncio.Task[str])
        group.go(later, "one")  # rejected
    go(plain)  # rejected
    go(later(1))  # rejected
    run(plain, "one")  # rejected
    set_crash_handler(plain)  # rejected


def the_rest() -> None:
    assert_type(runtime.index(["a"], 0), str)
    assert_type(runtime.subslice(b"ab", 0, 1), bytes)
    assert_type(runtime.error_kind(recover()), runtime.ErrorKind | None)
    assert_type(runtime.getg().panics[0].recovered, bool)
    assert_type(runtime.defer_mode(parse).reason, str | None)
    with panics(KeyError):
        runtime.getg().id = 1  # rejected
