"""What `defer` runs, when, and in what order."""

import sys
import weakref
from dataclasses import dataclass

import pytest

from goerr import defer, defer_on_raise, gofunc, panic, recover, scope
from tests.core.forms import in_all_with_a_result, in_every_form, in_scopes
from tests.support import contexts, fail


class Resource:
    pass


@in_scopes
def test_calls_run_last_in_first_out_after_the_result_is_computed(form):
    log = []

    @form
    def work():
        defer(log.append, "first")
        for number in range(2):
            defer(log.append, number)
        defer(log.append, "last")
        return list(log)

    assert work() == []
    assert log == ["last", 1, 0, "first"]


@in_scopes
def test_function_and_arguments_are_evaluated_at_once(form):
    log = []

    def note(*args, **kwargs):
        log.append((args, kwargs))

    @form
    def work(fn, value):
        defer(fn, value, fn=value)
        defer(fn, *[value], **dict.fromkeys(["key"], value))
        fn, value = None, "changed"

    work(note, 1)
    assert log == [((1,), {"key": 1}), ((1,), {"fn": 1})]


@in_scopes
def test_a_deferred_closure_sees_the_latest_values(form):
    log = []

    @form
    def work():
        value = "early"

        @defer
        def note():
            log.append(value)

        value = "late"
        return note.__name__

    assert work() == "note"
    assert log == ["late"]


@pytest.mark.parametrize("taken", [True, False])
@in_scopes
def test_a_defer_under_a_condition_runs_only_if_it_was_reached(form, taken):
    log = []

    @form
    def work():
        if taken:
            defer(log.append, "inside")
        defer(log.append, "after")

    work()
    assert log == ["after", "inside"][: 1 + taken]


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt, SystemExit, GeneratorExit])
@in_scopes
def test_calls_run_however_the_scope_ends(form, kind):
    log, error = [], kind()

    @form
    def work():
        defer(log.append, "ran")
        raise error

    with pytest.raises(kind) as caught:
        work()
    assert caught.value is error
    assert log == ["ran"]


@in_scopes
def test_each_call_has_its_own_scope(form):
    log = []

    @form
    def descend(depth):
        defer(log.append, depth)
        if depth:
            descend(depth - 1)
        log.append(f"back in {depth}")

    descend(1)
    assert log == ["back in 0", 0, "back in 1", 1]


@pytest.mark.parametrize("panics", [False, True])
@in_scopes
def test_locals_are_alive_while_calls_run(form, panics):
    alive = []

    @form
    def work():
        resource = Resource()
        defer(lambda ref: alive.append((ref() is not None, recover())), weakref.ref(resource))
        if panics:
            panic("boom")

    work()
    assert alive == [(True, "boom" if panics else None)]


@in_scopes
def test_a_block_runs_its_calls_when_it_ends(form):
    log = []

    @form
    def work():
        defer(log.append, "function")
        for number in range(2):
            with scope():
                defer(log.append, f"block {number}")
                with scope():
                    defer(log.append, "inner")
        defer(log.append, "function again")

    work()
    assert log == ["inner", "block 0", "inner", "block 1", "function again", "function"]


def test_code_after_a_block_runs_once_its_panic_is_recovered():
    log = []
    with scope():
        defer(lambda: log.append(recover()))
        panic("boom")
        log.append("skipped")
    assert log == ["boom"]


def test_blocks_work_at_module_and_class_level():
    log = []
    source = "with scope():\n    [defer(log.append, n) for n in (1, 2)]\n    log.append(0)\n"
    exec(source, {"scope": scope, "defer": defer, "log": log})

    class Settings:
        with scope():
            defer(log.append, "class")

    assert log == [0, 2, 1, "class"]


def test_a_panic_from_a_blocks_deferred_call_can_be_recovered_or_escape():
    log = []
    with scope():
        defer(lambda: log.append(recover()))
        defer(panic, "first")
    with pytest.raises(KeyError), scope():
        defer(fail, KeyError())
    with pytest.raises(KeyError), scope():
        defer(fail, KeyError())
        defer(log.append, "ran")
        panic("replaced")
    assert log == ["first", "ran"]


@in_scopes
def test_no_error_is_lost_when_three_calls_raise_after_a_return(form):
    errors = [ValueError(n) for n in range(3)]

    @form
    def work():
        defer(fail, errors[0])
        defer(fail, errors[1])
        defer(fail, errors[2])

    with pytest.raises(ValueError) as caught:
        work()
    assert contexts(caught.value) == errors


@in_scopes
def test_the_callers_exception_stays_at_the_end_of_the_chain(form):
    body, cleanup, ambient = KeyError(), ValueError(), OSError()

    @form
    def work():
        defer(fail, cleanup)
        raise body

    try:
        raise ambient
    except OSError:
        with pytest.raises(ValueError) as caught:
            work()
    assert contexts(caught.value) == [cleanup, body, ambient]


@pytest.mark.parametrize("again", range(3))
@in_scopes
def test_raising_an_error_that_is_already_on_the_chain_loses_none(form, again):
    errors = [ValueError(n) for n in range(3)]

    @form
    def work():
        defer(fail, errors[again])
        defer(fail, errors[2])
        defer(fail, errors[1])
        raise errors[0]

    with pytest.raises(ValueError) as caught:
        work()
    assert caught.value is errors[again]
    assert set(contexts(caught.value)) == set(errors)


@in_all_with_a_result
def test_a_returned_error_is_on_the_chain_of_a_later_one(form):
    returned, cleanup = KeyError(), ValueError()

    @form
    def work():
        defer(fail, cleanup)
        return None, returned

    with pytest.raises(ValueError) as caught:
        work()
    assert contexts(caught.value) == [cleanup, returned]


@in_scopes
def test_a_frozen_exception_arrives_as_it_is(form):
    @dataclass(frozen=True)
    class Frozen(Exception):
        code: int

    first, second = Frozen(1), Frozen(2)

    @form
    def work():
        defer(fail, second)
        with scope():
            defer(int)
            raise first

    with pytest.raises(Frozen) as caught:
        work()
    assert [id(link) for link in contexts(caught.value)] == [id(second), id(first)]
    assert vars(second) == {"code": 2}


def test_stop_iteration_leaves_a_scope_intact():
    log = []

    class Countdown:
        left = 2

        def __iter__(self):
            return self

        @gofunc
        def __next__(self):
            defer(log.append, self.left)
            if not self.left:
                raise StopIteration
            self.left -= 1
            return self.left

    @gofunc
    def from_a_deferred_call():
        defer(next, iter(()))
        panic("first")

    assert list(Countdown()) == [1, 0]
    assert log == [2, 1, 0]
    with pytest.raises(StopIteration):
        from_a_deferred_call()


@in_scopes
def test_sys_exception_is_the_panic_that_started_the_call(form):
    seen, first, second = [], KeyError(), ValueError()

    @form
    def work():
        defer(lambda: (seen.append(sys.exception()), recover()))
        defer(fail, second)
        defer(lambda: seen.append(sys.exception()))
        raise first

    work()
    assert seen == [first, second]


@in_scopes
def test_a_call_that_follows_a_failed_one_gets_its_arguments_and_that_failure(form):
    seen, error = [], OSError()

    @form
    def work():
        def note(*args, **kwargs):
            seen.append((args, kwargs, sys.exception(), recover()))

        defer(note, 1, key=2)
        defer(fail, error)
        raise KeyError

    work()
    assert seen == [((1,), {"key": 2}, error, error)]


@in_every_form
def test_sys_exception_stays_the_last_panic_once_that_is_recovered(form):
    seen, error = [], OSError()

    @form
    def work():
        defer(lambda: seen.append(sys.exception()))
        defer(lambda: recover())
        defer(fail, error)

    work()
    assert seen == [error]


class TestDeferOnRaise:
    @in_scopes
    def test_is_skipped_after_a_success(self, form):
        log = []

        @form
        def work():
            defer_on_raise(log.append, "slot")
            for _ in range(1):
                defer_on_raise(log.append, "stack")
            return 1, None

        assert work() == (1, None)
        assert log == []

    @in_scopes
    def test_runs_after_a_panic_that_was_recovered(self, form):
        log = []

        @form
        def work():
            defer_on_raise(log.append, "undone")
            defer(lambda: recover())
            panic("boom")

        work()
        assert log == ["undone"]

    @in_scopes
    def test_runs_only_for_failures_before_its_turn(self, form):
        log = []

        @form
        def work():
            defer_on_raise(log.append, "after the failure")
            defer(fail, KeyError())

            @defer_on_raise
            def before_the_failure():
                log.append("before the failure")

        with pytest.raises(KeyError):
            work()
        assert log == ["after the failure"]

    @in_all_with_a_result
    def test_runs_for_a_returned_error_which_stays_the_result(self, form):
        log, error = [], KeyError()

        @form
        def work():
            defer_on_raise(log.append, "undone")
            defer(lambda: log.append(recover()))
            return None, error

        assert work() == (None, error)
        assert log == [None, "undone"]

    def test_a_block_cannot_see_a_returned_error(self):
        log = []

        def work():
            with scope():
                defer_on_raise(log.append, "undone")
                return None, KeyError()

        work()
        assert log == []
