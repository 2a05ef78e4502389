"""`raise_as` lets a panic leave as the package's own exception."""

import asyncio
import inspect

import pytest

from goerr import Panic, UsageError, defer, enter, errors, panic, raise_as, recover
from tests.boundaries.edges import FrozenError, InnerError, PackageError, functions_in
from tests.support import contexts, fail


def test_a_value_passes_as_it_is(under_raise_as):
    assert under_raise_as(lambda: 7) == 7


def test_a_panic_leaves_as_the_given_type_raised_from_the_original(under_raise_as):
    error = InnerError("disk on fire")

    def deep():
        panic(error)

    with pytest.raises(PackageError) as caught:
        under_raise_as(deep)
    assert caught.value.args == ("disk on fire",)
    assert caught.value.__cause__ is error
    assert contexts(caught.value) == [caught.value, error]
    assert functions_in(error)[-2:] == ["deep", "panic"]


def test_a_plain_value_gives_its_text(under_raise_as):
    with pytest.raises(PackageError, match=r"^404$") as caught:
        under_raise_as(lambda: panic(404))
    assert errors.as_(caught.value, Panic).value == 404


def test_the_given_type_and_its_subclasses_pass_unchanged(under_raise_as):
    class Specific(PackageError):
        pass

    error = Specific("already public")
    with pytest.raises(Specific) as caught:
        under_raise_as(lambda: fail(error))
    assert caught.value is error and error.__cause__ is None


def test_a_frozen_type_can_be_raised(under_raise_as):
    with pytest.raises(FrozenError) as caught:
        under_raise_as(lambda: panic("boom"), FrozenError)
    assert caught.value.code == "boom" and caught.value.__cause__.value == "boom"


def test_a_type_that_needs_more_than_a_message_is_a_usage_error(under_raise_as):
    error = InnerError("boom")
    with pytest.raises(UsageError, match="cannot build a UnicodeDecodeError from one") as caught:
        under_raise_as(lambda: panic(error), UnicodeDecodeError)
    assert caught.value.__cause__ is error


def test_a_panic_whose_text_fails_is_still_converted(under_raise_as):
    class Mute(Exception):
        def __str__(self):
            raise RuntimeError

    with pytest.raises(PackageError, match=r"Mute object: str\(\) raised RuntimeError"):
        under_raise_as(lambda: panic(Mute()))


def test_ctrl_c_while_the_text_is_taken_is_not_swallowed(under_raise_as):
    class Slow(Exception):
        def __str__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        under_raise_as(lambda: panic(Slow()))
    assert Slow in map(type, contexts(caught.value))


def test_it_is_a_scope_whose_defers_see_the_original_and_may_recover():
    seen = []

    @raise_as(PackageError)
    def function():
        defer(lambda: seen.append(recover()))
        panic("in a function")

    function()
    with raise_as(PackageError):
        defer(lambda: seen.append(recover()))
        panic("in a block")
    assert seen == ["in a function", "in a block"]


def test_a_failing_defer_is_converted_too():
    @raise_as(PackageError)
    def function():
        defer(fail, OSError("close"))
        return 1

    def block():
        with raise_as(PackageError):
            defer(fail, OSError("close"))
            return 1

    for edge in (function, block):
        with pytest.raises(PackageError, match=r"^close$"):
            edge()


async def test_an_async_block_awaits_its_defers_and_converts_their_panics():
    async def close():
        await asyncio.sleep(0)
        panic("close")

    with pytest.raises(PackageError, match=r"^close$"):
        async with raise_as(PackageError):
            defer(close)


def test_a_block_inside_a_function_ends_only_its_own_defers():
    log = []

    @raise_as(PackageError)
    def function():
        defer(log.append, "function")
        enter(pytest.raises(LookupError, match=r"^boom$"))
        with raise_as(LookupError):
            defer(log.append, "block")
            panic("boom")

    function()
    assert log == ["block", "function"]


def test_a_generator_keeps_its_protocol():
    @raise_as(PackageError)
    def echo():
        received = yield "ready"
        return received

    assert inspect.isgeneratorfunction(echo)
    generator = echo()
    assert next(generator) == "ready"
    with pytest.raises(StopIteration, match="sent"):
        generator.send("sent")


def test_closing_a_generator_is_no_panic_and_its_consumer_is_outside_the_edge():
    log = []

    @raise_as(PackageError)
    def rows():
        defer(log.append, "closed")
        yield 1

    generator = rows()
    with pytest.raises(InnerError):
        for _ in generator:
            raise InnerError
    generator.close()
    assert log == ["closed"]


async def test_closing_an_async_generator_is_no_panic():
    log = []

    @raise_as(PackageError)
    async def rows():
        defer(log.append, "closed")
        yield 1

    generator = rows()
    assert await anext(generator) == 1
    await generator.aclose()
    assert log == ["closed"]


def test_a_defer_that_fails_as_a_generator_closes_reaches_the_closer():
    @raise_as(PackageError)
    def rows():
        defer(fail, OSError("close"))
        yield 1

    generator = rows()
    next(generator)
    with pytest.raises(PackageError, match=r"^close$"):
        generator.close()


async def test_a_defer_that_fails_as_an_async_generator_closes_reaches_the_closer():
    @raise_as(PackageError)
    async def rows():
        defer(fail, OSError("close"))
        yield 1

    generator = rows()
    await anext(generator)
    with pytest.raises(PackageError, match=r"^close$"):
        await generator.aclose()


def test_one_decorator_serves_many_functions_and_recursion():
    public = raise_as(PackageError)

    @public
    def descend(depth):
        return descend(depth - 1) if depth else panic("bottom")

    @public
    def other():
        return descend(3)

    with pytest.raises(PackageError) as caught:
        other()
    assert type(caught.value.__cause__) is Panic
