"""What a function returns, with and without `named_result`."""

from contextlib import suppress

import pytest

from goerr import (
    NamedResult,
    UsageError,
    boundary,
    defer,
    defer_on_raise,
    gofunc,
    named_result,
    panic,
    recover,
)
from tests.core.forms import ASYNC_GENERATOR, in_all_with_a_result, in_functions
from tests.support import contexts, fail, finish, run_program


@in_all_with_a_result
def test_deferred_calls_see_and_change_what_was_returned(form):
    @form
    def doubled(number):
        result: NamedResult[int] = named_result(0)

        @defer
        def double():
            result.value *= 2

        return number

    assert doubled(21) == 42


@pytest.mark.parametrize("bare_return", [True, False])
@in_all_with_a_result
def test_returning_nothing_stores_none(form, bare_return):
    @form
    def work():
        named_result("initial")
        if bare_return:
            return

    assert work() is None


@in_all_with_a_result
def test_after_a_recovered_panic_the_named_value_is_returned(form):
    @form
    def work():
        result = named_result("initial")
        defer(lambda: recover())
        result.value = repr(result)
        panic("boom")

    assert work() == "NamedResult('initial')"


@in_all_with_a_result
def test_without_one_a_recovered_body_returns_none(form):
    @form
    def work():
        defer(lambda: recover())
        try:
            return "never arrives"
        finally:
            panic("boom")

    assert work() is None


@in_all_with_a_result
def test_a_returned_value_outlives_a_deferred_panic_that_is_recovered(form):
    @form
    def work():
        defer(lambda: recover())
        defer(panic, "boom")
        return "kept"

    assert work() == "kept"


@in_all_with_a_result
def test_a_return_that_was_abandoned_is_not_the_result(form):
    @form
    def work():
        defer(int)
        with suppress(KeyError):
            try:
                return "abandoned"
            finally:
                raise KeyError

    assert work() is None


@in_all_with_a_result
def test_one_that_was_not_reached_changes_nothing(form):
    @form
    def work(early):
        if early:
            return "plain"
        named_result(0)

    assert work(True) == "plain"


def test_coroutines_and_generators_have_named_results():
    @gofunc
    async def coroutine():
        result = named_result(0)
        defer(setattr, result, "value", 2)
        return 1

    @gofunc
    def generator():
        result = named_result(0)
        defer(setattr, result, "value", 2)
        return 1
        yield

    assert finish(coroutine()) == finish(generator()) == 2


@in_all_with_a_result
class TestABareReturn:
    """In Go it keeps the named result. In Python it would silently store `None`."""

    @pytest.mark.parametrize("ending", ["return", "return None", "the end"])
    @pytest.mark.parametrize("use", ["change", "set", "read"])
    def test_is_refused_once_the_body_has_used_the_value(self, form, ending, use):
        log = []

        @form
        def work():
            n = named_result([])
            defer_on_raise(log.append, "undone")
            if use == "change":
                n.value += [1]
            elif use == "set":
                n.value = 0
            else:
                n.value.append(1)
            if ending == "return":
                return
            if ending == "return None":
                return None

        with pytest.raises(UsageError, match=r"work used its named result.*`return n\.value`"):
            work()
        assert log == ["undone"]

    @pytest.mark.parametrize("inside", ["loop", "with", "try"])
    def test_is_refused_wherever_it_stands(self, form, inside):
        @form
        def work():
            n = named_result(0)
            n.value += 1
            for _ in range(inside == "loop"):
                return
            if inside == "with":
                with suppress(KeyError):
                    return
            try:
                return
            finally:
                id(n)

        with pytest.raises(UsageError, match=r"return n\.value"):
            work()

    def test_is_fine_over_none(self, form):
        @form
        def work():
            n = named_result(1)
            n.value = None

        assert work() is None

    def test_is_fine_if_only_deferred_calls_use_the_value(self, form):
        @form
        def work():
            n = named_result("initial")

            @defer
            def change():
                n.value = [n.value]

        assert work() == [None]

    @pytest.mark.parametrize("spelling", ["variable", "call", "condition", "or", "in a with"])
    def test_a_computed_none_is_stored(self, form, spelling):
        @form
        def work(nothing):
            n = named_result(0)
            n.value += 1
            if spelling == "variable":
                return nothing
            if spelling == "call":
                return {}.get("key")
            if spelling == "or":
                return nothing or None
            if spelling == "in a with":
                with suppress(KeyError):
                    return nothing
            return n.value if nothing else None

        assert work(None) is None


@in_functions
def test_a_boundary_does_not_convert_that_mistake(form):
    @form.under(boundary)
    def work():
        n = named_result(0)
        n.value += 1

    with pytest.raises(UsageError, match=r"return n\.value"):
        work()


def test_an_async_generator_has_no_other_way_to_end():
    seen = []

    @ASYNC_GENERATOR
    def work():  # noqa: GE007
        n = named_result(0)
        defer(lambda: seen.append(n.value))
        n.value += 1

    work()
    assert seen == [None]


@in_all_with_a_result
def test_keeping_a_returned_error_leaves_the_callers_exception_alone(form):
    returned, from_cleanup, callers = ValueError(), OSError(), KeyError()

    @form
    def work():
        defer(fail, from_cleanup)
        return None, returned

    try:
        raise callers
    except KeyError:
        with pytest.raises(OSError):
            work()
    assert contexts(from_cleanup) == [from_cleanup, returned, callers]


def test_reaching_the_end_is_noticed_where_python_gives_that_no_position():
    @gofunc
    def count():
        n = named_result(0)
        try:
            fail(KeyError())
        except* KeyError:
            n.value = -1

    with pytest.raises(UsageError, match="without returning it"):
        count()


def test_a_computed_none_is_stored_when_python_keeps_no_columns(tmp_path):
    source = """
        from goerr import gofunc, named_result

        @gofunc
        def count(ok):
            n = named_result(0)
            n.value += 1
            return n.value if ok else None

        print(count(False))
    """
    done = run_program(
        tmp_path, source, PYTHONNODEBUGRANGES="1", PYTHONPYCACHEPREFIX=str(tmp_path / "cache")
    )
    assert done.stdout == "None\n", done.stderr
