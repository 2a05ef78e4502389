"""`@boundary`, `catch` and `catch_async` turn a panic into `(None, err)`; `must` turns it back."""

import asyncio
import inspect
import sys
import types
import weakref

import pytest

from goerr import (
    Panic,
    PanicNilError,
    UsageError,
    boundary,
    catch,
    catch_async,
    defer,
    errors,
    gofunc,
    must,
    named_result,
    panic,
    raise_as,
    recover,
    runtime,
)
from tests.boundaries.edges import EmptyError, FrozenError, InnerError, PackageError, functions_in
from tests.support import contexts, fail, finish


@pytest.mark.parametrize("value", [7, None, (1, 2), (None, None), [ValueError("only data")]])
def test_a_return_gives_the_value_and_none(pair_of, value):
    assert pair_of(lambda: value) == (value, None)


@pytest.mark.parametrize("make", [InnerError, EmptyError, lambda: FrozenError(3)])
def test_the_error_keeps_its_identity_and_a_traceback_to_the_panic_site(pair_of, make):
    error = make()

    def deep():
        panic(error)

    def middle():
        deep()

    value, err = pair_of(middle)
    assert value is None and err is error
    assert functions_in(err)[-3:] == ["middle", "deep", "panic"]


def test_any_panic_becomes_an_exception(pair_of):
    _, err = pair_of(lambda: panic(0))
    assert type(err) is Panic and err.value == 0
    assert type(pair_of(lambda: panic(None))[1]) is PanicNilError
    assert type(pair_of(lambda: 1 / 0)[1]) is ZeroDivisionError


def test_a_stop_iteration_is_an_error_like_any_other():
    @boundary
    def first(items):
        return next(items)

    assert type(first(iter(()))[1]) is StopIteration
    assert type(catch(next, iter(()))[1]) is StopIteration


def test_runaway_recursion_becomes_an_error(pair_of):
    def descend():
        descend()

    assert type(pair_of(descend)[1]) is RecursionError


def test_a_converted_panic_leaves_no_state_behind(pair_of):
    @gofunc
    def two_panics():
        defer(panic, "second")
        panic("first")

    _, err = pair_of(two_panics)
    assert [link.value for link in contexts(err)] == ["second", "first"]
    assert "aborted_panics" not in functions_in(err)
    assert sys.exception() is None
    assert not runtime.getg().panics and not runtime.getg().defers


def test_a_dropped_error_frees_the_locals_of_its_frames_at_once(pair_of, no_gc):
    class Resource:
        pass

    alive = []

    def work():
        resource = Resource()
        alive.append(weakref.ref(resource))
        panic("boom")

    def ignoring():
        return pair_of(work)[0]

    ignoring()
    assert alive[0]() is None


def test_an_edge_inside_a_deferred_call_leaves_the_outer_panic_alone(pair_of):
    seen = []

    @gofunc
    def outer():
        defer(lambda: seen.append(recover()))
        defer(lambda: seen.append(pair_of(lambda: panic("inner"))[1].value))
        panic("outer")

    outer()
    assert seen == ["inner", "outer"]


def test_a_boundary_is_a_scope_whose_defers_run_before_the_conversion():
    log = []

    @boundary
    def edge():
        defer(lambda: log.append(sys.exception()))
        panic("boom")

    _, err = edge()
    assert log == [err]


async def test_an_async_boundary_awaits_its_defers():
    log = []

    async def close():
        await asyncio.sleep(0)
        log.append("closed")

    @boundary
    async def edge(broken):
        defer(close)
        await asyncio.sleep(0)
        return panic("boom") if broken else "fine"

    assert await edge(False) == ("fine", None)
    assert (await edge(True))[1].value == "boom"
    assert log == ["closed", "closed"]


def test_a_panic_that_the_function_recovers_is_not_an_error():
    @boundary
    def edge():
        result = named_result("fallback")
        defer(lambda: recover())
        result.value = "so far"
        panic("boom")

    assert edge() == ("so far", None)


def test_a_defer_that_fails_after_a_return_gives_its_error():
    error = OSError("close")

    @boundary
    def edge():
        named_result(0)
        defer(fail, error)
        return 1

    assert edge() == (None, error)


def test_a_boundary_keeps_the_name_signature_and_kind():
    @boundary
    async def fetch(key: str, /, *, retries: int = 3) -> bytes:
        """Fetch a key."""
        return key.encode()

    assert (fetch.__name__, fetch.__doc__) == ("fetch", "Fetch a key.")
    assert list(inspect.signature(fetch).parameters) == ["key", "retries"]
    assert inspect.iscoroutinefunction(fetch)


def test_a_boundary_goes_on_either_side_of_staticmethod_and_classmethod():
    class Package:
        @boundary
        @staticmethod
        def above(x):
            return 1 / x

        @classmethod
        @boundary
        def below(cls):
            return cls

    assert Package().above(2) == (0.5, None)
    assert type(Package.above(0)[1]) is ZeroDivisionError
    assert Package.below() == (Package, None)


def test_gofunc_or_a_second_boundary_adds_nothing():
    log = []

    @gofunc
    @boundary
    @boundary
    @gofunc
    def edge():
        defer(log.append, "once")
        return 1

    assert edge() == (1, None)
    assert log == ["once"]


def test_making_a_boundary_from_a_gofunc_leaves_the_gofunc_as_it_was():
    @gofunc
    def plain():
        panic("boom")

    assert boundary(plain)()[1].value == "boom"
    with pytest.raises(Panic):
        plain()


@pytest.mark.may_chain
def test_a_boundary_above_raise_as_returns_the_public_error():
    log = []

    @boundary(only=PackageError)
    @raise_as(PackageError)
    def edge():
        defer(log.append, "once")
        panic(InnerError("boom"))

    _, err = edge()
    assert type(err) is PackageError and type(err.__cause__) is InnerError
    assert log == ["once"]


def test_catch_passes_any_arguments_on():
    assert catch(dict, [("a", 1)], fn=2) == ({"a": 1, "fn": 2}, None)
    assert finish(catch_async(dict, [("a", 1)], fn=2)) == ({"a": 1, "fn": 2}, None)


async def test_catch_async_awaits_whatever_can_be_awaited():
    @types.coroutine
    def old_style():
        yield
        return "generator"

    future = asyncio.get_running_loop().create_future()
    future.set_exception(error := InnerError())
    assert await catch_async(lambda: future) == (None, error)
    assert await catch_async(old_style) == ("generator", None)
    assert await catch_async(asyncio.sleep, 0, "slept") == ("slept", None)


async def test_catch_async_returns_what_only_looks_awaitable():
    class Proxy:
        def __getattr__(self, name):
            return self

    for value in (Proxy(), asyncio.Future):
        assert await catch_async(lambda value=value: value) == (value, None)


def test_must_returns_the_value():
    assert must((0, None)) == 0
    assert must(catch(print, end="")) is None


@pytest.mark.parametrize("make", [InnerError, EmptyError, lambda: FrozenError(3)])
def test_must_panics_with_the_error_and_keeps_its_traceback(make):
    error = make()
    _, err = catch(must, catch(fail, error))
    assert err is error
    assert functions_in(err)[-1] == "fail"


def test_must_panics_even_when_a_value_came_with_the_error():
    with pytest.raises(EOFError):
        must((b"partial", EOFError()))


def test_recover_gets_the_first_value_after_a_boundary_and_must():
    seen = []

    @gofunc
    def caller():
        defer(lambda: seen.append(recover()))
        must(catch(panic, 42))

    caller()
    assert seen == [42]


def test_usage_errors_pass_every_edge(across_edge):
    with pytest.raises(UsageError, match="found no scope"):
        across_edge(lambda: defer(print))


def test_only_cannot_ask_for_usage_errors(under_boundary):
    with pytest.raises(UsageError, match="needs a message"):
        under_boundary(lambda: errors.new(None), only=UsageError)


def test_wrong_arguments_are_the_callers_error_and_a_type_error_inside_is_a_failure():
    @boundary
    def size(thing):
        return len(thing)

    with pytest.raises(TypeError, match="missing 1 required"):
        size()
    assert type(size(None)[1]) is TypeError
