"""goerr keeps nothing alive past the call that needs it, and no old panic comes back."""

import gc
import sys
import weakref
from contextlib import nullcontext, suppress

import pytest

from goerr import (
    catch,
    defer,
    enter,
    errors,
    gofunc,
    named_result,
    panic,
    recover,
)
from goerr.runtime import getg
from tests.core.forms import in_all_with_a_result, in_every_form, in_scopes
from tests.support import fail, finish


class Value:
    pass


@pytest.fixture
def alive():
    return weakref.WeakSet()


@pytest.fixture
def make(alive):
    """Make a value that is in `alive` for as long as anything holds it."""

    def make():
        alive.add(value := Value())
        return value

    return make


@in_every_form
def test_what_enter_returned_is_freed_with_the_users_variable(form, make, alive):
    counts = []

    class Manager(nullcontext):
        def __enter__(self):
            return make()

    @form
    def work():
        value = enter(Manager())
        counts.append(len(alive))
        del value
        counts.append(len(alive))

    work()
    assert counts == [1, 0]


@in_all_with_a_result
def test_an_initial_result_is_freed_once_it_is_replaced(form, make, alive):
    @form
    def work():
        result = named_result(make())
        result.value = None
        return len(alive)

    assert work() == 0


@in_every_form
@pytest.mark.parametrize("looped", [False, True])
def test_a_kept_exception_keeps_no_deferred_argument(form, make, alive, looped):
    @form
    def work():
        defer(id, make())
        defer(dict, key=make())
        for _ in range(looped):
            defer(id, make())
        defer(fail, OSError())
        raise KeyError

    with pytest.raises(OSError) as caught:
        work()
    assert len(alive) == 0, caught


def test_a_generator_does_not_keep_the_item_that_it_yielded_or_was_sent(make, alive):
    @gofunc
    def items():
        defer(int)
        while True:
            yield make()

    @gofunc
    async def async_items():
        defer(int)
        while True:
            yield make()

    plain, asynchronous = items(), async_items()
    next(plain), finish(anext(asynchronous))
    assert len(alive) == 0
    plain.send(make()), finish(asynchronous.asend(make()))
    assert len(alive) == 0
    finish(asynchronous.aclose())


@in_scopes
def test_a_fresh_sentinel_that_replaced_a_panic_frees_its_frames(form, make, alive):
    @form
    def work():
        request, err = make(), None

        @defer
        def convert():
            nonlocal err
            panic(err := errors.new(f"failed: {recover()}"))

        raise KeyError(id(request))

    for _ in range(3):
        with suppress(Exception):
            work()
    gc.collect()  # `err` and its traceback form a cycle of the user's making.
    assert len(alive) == 0


@in_scopes
@pytest.mark.parametrize("kind", [errors.new, OSError], ids=["sentinel", "plain"])
def test_an_exit_that_a_plain_except_ended_never_comes_back(form, kind):
    def fresh_error():
        raise kind("failed")

    @form
    def work():
        defer(fresh_error)
        sys.exit(3)

    for _ in range(20):
        with suppress(Exception):
            work()
    # These take the addresses of the errors that have just died.
    kept = [catch(fresh_error) for _ in range(200)]
    assert {str(err) for _, err in kept} == {"failed"}
    assert getg().panics == ()


@in_scopes
def test_the_next_use_of_a_sentinel_frees_the_panic_that_it_once_replaced(form, make, alive):
    closed = errors.new("already closed")

    @form
    def work():
        defer(panic, closed)
        panic(make())

    for action in work, lambda: panic(closed):
        with suppress(Exception):
            action()
    assert len(alive) == 0
