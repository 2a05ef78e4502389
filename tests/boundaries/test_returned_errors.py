"""An error that a deferred call or a group's child returns is raised there."""

import asyncio
from functools import partial

import pytest

from goerr import (
    Group,
    boundary,
    catch,
    defer,
    errors,
    go,
    gofunc,
    named_result,
    panic,
    recover,
)
from tests.core.forms import in_async_scopes, in_scopes
from tests.support import contexts, fail


def returns(result):
    return result


async def returns_later(result):
    await asyncio.sleep(0)
    return result


class Store:
    def save(self, result):
        return result


def method(error):
    return partial(gofunc(Store().save), error)


def callable_object(error):
    return partial(type("Saver", (), {"__call__": gofunc(Store.save)})(), error)


FAILING = {
    "gofunc, err": lambda error: partial(gofunc(returns), error),
    "gofunc, pair": lambda error: partial(gofunc(returns), (0, error)),
    "method": method,
    "object": callable_object,
    "boundary": lambda error: partial(boundary(returns), error),
    "lambda of a boundary": lambda error: lambda: boundary(fail)(error),
    "lambda of a boundary's pair": lambda error: lambda: boundary(returns)((0, error)),
}
FAILING_LATER = {
    "async gofunc": lambda error: partial(gofunc(returns_later), error),
    "async boundary": lambda error: partial(boundary(returns_later), error),
    "lambda of an async boundary": lambda error: lambda: boundary(returns_later)(error),
}
JUST_VALUES = {
    "undecorated, err": lambda error: partial(returns, error),
    "undecorated, pair": lambda error: lambda: (None, error),
    "builtin": lambda error: partial({"key": error}.pop, "key"),
    "catch": lambda error: lambda: catch(fail, error),
    "catch of a boundary": lambda error: partial(catch, boundary(fail), error),
    "gofunc, list": lambda error: partial(gofunc(returns), [error]),
}


def each_of(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


def assert_raised_by_a_deferred_call(form, make, body_fails):
    error, first = OSError(), KeyError()

    @form
    def work():
        defer(make(error))
        if body_fails:
            raise first

    with pytest.raises(OSError) as caught:
        work()
    assert contexts(caught.value) == [error, first][: 1 + body_fails]


@in_scopes
@each_of(FAILING)
@pytest.mark.parametrize("body_fails", [False, True])
def test_a_deferred_call_raises_it(form, make, body_fails):
    assert_raised_by_a_deferred_call(form, make, body_fails)


@in_async_scopes
@each_of(FAILING_LATER)
@pytest.mark.parametrize("body_fails", [False, True])
def test_so_does_one_that_is_awaited(form, make, body_fails):
    assert_raised_by_a_deferred_call(form, make, body_fails)


@in_scopes
@each_of(JUST_VALUES)
def test_any_other_result_of_a_deferred_call_is_dropped(form, make):
    @form
    def work():
        defer(make(OSError()))
        return "done"

    assert work() == "done"


def in_threads(child):
    with Group() as group:
        handle = group.go(child)
    return handle.result()


def in_tasks(child):
    async def main():
        async with Group() as group:
            handle = group.go(child)
        return handle.result()

    return asyncio.run(main())


@pytest.mark.parametrize("in_group", [in_threads, in_tasks])
@each_of(FAILING)
def test_a_child_fails_its_group(in_group, make):
    error = OSError()
    assert catch(in_group, make(error)) == (None, error)
    assert error.__traceback__ is not None  # It was raised, not returned.


@pytest.mark.parametrize("decorator", [gofunc, boundary])
def test_so_does_an_async_child(decorator):
    with pytest.raises(OSError):
        in_tasks(partial(decorator(returns_later), OSError()))


@pytest.mark.parametrize("in_group", [in_threads, in_tasks])
@each_of(JUST_VALUES)
def test_any_other_result_of_a_child_is_its_value(in_group, make):
    error = OSError()
    result = in_group(make(error))
    assert result is error or error in result


def by_sentinel():
    panic(errors.new("already closed"))


def by_group():
    with Group() as group:
        group.go(int, "one")


@in_scopes
@pytest.mark.parametrize("cleanup", [by_sentinel, by_group])
@pytest.mark.parametrize("decorator", [returns, boundary])
def test_the_bodys_panic_stays_on_the_chain_however_the_cleanup_fails(form, cleanup, decorator):
    first = KeyError("the real bug")

    @form
    def work():
        defer(decorator(cleanup))
        raise first

    assert contexts(catch(work)[1])[1:] == [first]


@pytest.mark.parametrize("result", [None, 0, False, "", (), 1])
def test_a_success_is_true_whatever_its_value_and_a_failure_is_false(pair_of, result):
    assert pair_of(lambda: result)
    assert not pair_of(lambda: panic(result))


@pytest.mark.parametrize("decorator", [gofunc, boundary])
@pytest.mark.parametrize("spelling", ["err", "pair", "named"])
class TestACancellationThatCutsADeferredAwait:
    """The function was about to return an error, and now returns nothing at all."""

    @pytest.fixture
    def error(self):
        return OSError("not saved")

    @pytest.fixture
    def work(self, decorator, spelling, error):
        async def cancel_and_wait():
            asyncio.current_task().cancel()
            await asyncio.Event().wait()

        @decorator
        async def work():
            defer(cancel_and_wait)
            if spelling == "named":
                n = named_result(None)
                defer(setattr, n, "value", error)
                return "fine"
            return error if spelling == "err" else (None, error)

        return work

    async def test_the_error_fails_its_group(self, work, error):
        with pytest.raises(OSError) as caught:
            async with Group() as group:
                group.go(work)
        assert caught.value is error

    async def test_it_is_printed_when_a_goroutine_ends(self, work, capfd):
        await asyncio.wait([handle := go(work)])
        assert handle.cancelled()
        assert "not saved" in capfd.readouterr().err

    async def test_it_is_logged_when_a_plain_task_ends(self, work, error):
        logged = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: logged.append(context))
        await asyncio.wait([task := asyncio.create_task(work())])
        await asyncio.sleep(0)
        assert task.cancelled()
        assert [context["exception"] for context in logged] == [error]


async def test_a_handlers_account_of_one_cancellation_is_no_failure_under_a_second():
    async def cancel_and_wait():
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    @gofunc
    async def work():
        n = named_result(None)
        defer(cancel_and_wait)
        defer(lambda: setattr(n, "value", errors.from_panic(recover())))
        await cancel_and_wait()

    async with Group() as group:
        handle = group.go(work)
    assert handle.cancelled()


async def test_a_timeout_that_cuts_one_has_the_returned_error_on_its_chain():
    error = OSError()

    @gofunc
    async def work():
        defer(asyncio.Event().wait)
        return None, error

    with pytest.raises(TimeoutError) as caught:
        async with asyncio.timeout(0):
            await work()
    assert contexts(caught.value)[-1] is error
