"""A failure never turns into a success."""

import asyncio
from contextlib import contextmanager
from functools import partial

import pytest

from goerr import (
    Group,
    boundary,
    catch,
    catch_async,
    defer,
    defer_on_raise,
    enter,
    errors,
    gofunc,
    named_result,
    panic,
    recover,
    scope,
)
from tests.boundaries.edges import EmptyError, InnerError
from tests.support import contexts, fail


def raises(error):
    panic(error)


def returns(error):
    return None, error


async def raises_later(error):
    await asyncio.sleep(0)
    panic(error)


async def returns_later(error):
    await asyncio.sleep(0)
    return None, error


either = pytest.mark.parametrize("body", [raises, returns])
either_later = pytest.mark.parametrize("body", [raises_later, returns_later])


@pytest.mark.parametrize("kind", [InnerError, EmptyError])
def test_a_returned_failure_is_the_result(pair_of, kind):
    error = kind()
    assert pair_of(lambda: (None, error)) == (None, error)


@either
def test_a_failed_boundary_stays_failed_behind_another_edge(pair_of, body):
    error = InnerError()
    assert pair_of(partial(boundary(body), error)) == (None, error)


def test_a_returned_failure_rolls_back():
    log, error = [], InnerError()

    @contextmanager
    def transaction():
        try:
            yield
        except InnerError as shown:
            log.append(shown)

    @boundary
    def edge():
        enter(transaction())
        defer_on_raise(log.append, "undone")
        defer(lambda: log.append(recover()))
        return None, error

    assert edge() == (None, error)
    assert log == [None, "undone", error]


def test_a_failure_that_a_defer_stores_is_the_result():
    @boundary
    def edge():
        result = named_result(None)

        @defer
        def explain():
            result.value = None, errors.wrap(errors.from_panic(recover()), "load")

        panic("boom")

    value, err = edge()
    assert (value, str(err)) == (None, "load: boom")


@pytest.mark.parametrize("kind", [InnerError, EmptyError])
def test_a_defer_that_fails_after_a_returned_failure_loses_neither(kind):
    returned, closing = kind(), OSError()

    @boundary
    def edge():
        defer(fail, closing)
        return None, returned

    _, err = edge()
    assert contexts(err) == [closing, returned]


@either
def test_a_deferred_boundary_raises_its_error(body):
    close, error = boundary(body), InnerError()

    @gofunc
    def once():
        defer(close, error)

    @gofunc
    def in_a_loop():
        for _ in range(1):
            defer(partial(close, error))

    @gofunc
    def on_raise():
        defer_on_raise(close, error)
        panic("first")

    @gofunc
    def in_a_generator():
        defer(close, error)
        yield

    def in_a_block():
        with scope():
            defer(close, error)

    for work in (once, in_a_loop, on_raise, in_a_block, lambda: list(in_a_generator())):
        with pytest.raises(InnerError) as caught:
            work()
        assert caught.value is error


def test_a_deferred_boundary_method_raises_its_error():
    class File:
        @boundary
        def close(self):
            panic(InnerError("flush"))

    @gofunc
    def work():
        defer(File().close)

    with pytest.raises(InnerError, match="flush"):
        work()


@pytest.mark.parametrize("body", [raises, returns, raises_later, returns_later])
async def test_a_boundary_deferred_in_an_async_scope_raises_its_error(body):
    close, error = boundary(body), InnerError()

    @gofunc
    async def function():
        defer(close, error)

    async def block():
        async with scope():
            defer(close, error)

    assert await catch_async(function) == (None, error)
    assert await catch_async(block) == (None, error)


@either
def test_deferring_catch_ignores_the_error(body):
    @gofunc
    def work():
        defer(catch, boundary(body), InnerError())
        defer(catch, fail, OSError())
        return "done"

    assert work() == "done"


@either_later
async def test_deferring_catch_async_ignores_the_error(body):
    @gofunc
    async def work():
        defer(catch_async, boundary(body), InnerError())
        return "done"

    assert await work() == "done"


def test_a_deferred_boundary_that_succeeds_raises_nothing():
    log = []

    @boundary
    def close():
        log.append("closed")

    with scope():
        defer(close)
    assert log == ["closed"]


@either
def test_a_boundary_in_a_group_of_threads_fails_the_group(body):
    error = InnerError()
    with pytest.raises(InnerError) as caught, Group() as group:
        group.go(boundary(body), error)
    assert caught.value is error


@pytest.mark.parametrize("body", [raises, returns, raises_later, returns_later])
async def test_a_boundary_in_a_group_of_tasks_fails_the_group(body):
    error = InnerError()
    with pytest.raises(InnerError) as caught:
        async with Group() as group:
            group.go(asyncio.Event().wait)
            group.go(boundary(body), error)
    assert caught.value is error


@either_later
async def test_on_error_gets_the_error_of_a_boundary(body):
    seen, error = [], InnerError()
    async with Group(on_error=seen.append) as group:
        group.go(boundary(body), error)
    assert seen == [error]
