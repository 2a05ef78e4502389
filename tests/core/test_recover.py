"""What `panic` raises, and who may `recover` it."""

import asyncio
import functools
import threading
import weakref

import pytest

from goerr import (
    Goexit,
    Panic,
    PanicNilError,
    defer,
    errors,
    goexit,
    gofunc,
    panic,
    recover,
    scope,
)
from goerr.runtime import getg
from tests.core.forms import in_scopes
from tests.support import contexts, fail, python


def recovered(action):
    """Return what a deferred function recovers from `action`."""
    seen = []
    with scope():
        defer(lambda: seen.append(recover()))
        action()
    return seen[0]


def test_an_exception_or_its_class_is_raised_as_raise_would():
    error = KeyError("key")
    with pytest.raises(KeyError) as caught:
        panic(error)
    assert caught.value is error
    with pytest.raises(KeyError):
        panic(KeyError)


@pytest.mark.parametrize("value", ["text", 0, False, (), int, [1]])
def test_any_other_value_travels_in_a_panic(value):
    with pytest.raises(Panic) as caught:
        panic(value)
    assert caught.value.value is value
    assert recovered(lambda: panic(value)) is value


@pytest.mark.parametrize(
    ("godebug", "expected"),
    [("", PanicNilError), ("a=b,panicnil=1", type(None)), ("panicnil=1,panicnil=0", PanicNilError)],
)
def test_none_becomes_an_error_unless_godebug_says_otherwise(monkeypatch, godebug, expected):
    monkeypatch.setenv("GODEBUG", godebug)
    assert type(recovered(lambda: panic(None))) is expected


def test_raise_and_the_interpreter_panic_too():
    error = KeyError()
    assert recovered(lambda: fail(error)) is error
    assert type(recovered(lambda: 1 / 0)) is ZeroDivisionError


def test_with_no_panic_there_is_nothing():
    assert recovered(int) is None
    try:
        raise KeyError
    except KeyError:
        assert recover() is None


def test_at_the_top_of_a_program_there_is_nothing():
    source = "import goerr\ntry: 1 / 0\nexcept Exception: print(goerr.recover())"
    assert python("-c", source).stdout == "None\n"


@in_scopes
def test_a_panic_is_recovered_once(form):
    seen = []

    @form
    def work():
        defer(lambda: seen.append(recover()))
        defer(lambda: seen.extend([recover(), recover()]))
        panic("boom")

    work()
    assert seen == ["boom", None, None]


def impl(*ignored):
    recover()


class Handler:
    def method(self):
        recover()

    def __call__(self):
        recover()


def decorated_handler():
    defer(int)
    recover()


def defers_recover():
    defer(recover)


def defers_recover_in_a_loop():
    for _ in range(1):
        defer(recover)


def defers_recover_in_a_block():
    with scope():
        defer(recover)


def defers_recover_after_its_own_panic():
    defer(recover)
    defer(impl)
    panic("its own")


def defers_impl():
    defer(impl)


@pytest.mark.parametrize(
    ("make_handler", "recovers"),
    [
        (lambda: impl, True),
        (lambda: lambda: recover(), True),
        (lambda: Handler().method, True),
        (lambda: Handler(), True),
        (lambda: functools.partial(impl, 1), True),
        (lambda: gofunc(decorated_handler), True),
        (lambda: gofunc(defers_recover), True),
        (lambda: gofunc(defers_recover_in_a_loop), True),
        (lambda: gofunc(defers_recover_after_its_own_panic), True),
        (lambda: defers_recover_in_a_block, True),
        (lambda: recover, False),
        (lambda: lambda: impl(), False),
        (lambda: lambda: gofunc(decorated_handler)(), False),
        (lambda: gofunc(defers_impl), False),
    ],
)
@in_scopes
def test_only_a_direct_call_by_the_deferred_function_recovers(form, make_handler, recovers):
    @form
    def work():
        defer(make_handler())
        panic("boom")

    assert recovered(work) == (None if recovers else "boom")


@in_scopes
def test_an_argument_of_defer_is_evaluated_too_early_to_recover(form):
    @form
    def work():
        defer(repr, recover())
        panic("boom")

    assert recovered(work) == "boom"


@in_scopes
def test_another_thread_cannot_recover(form):
    seen = []

    def handler():
        thread = threading.Thread(target=lambda: seen.append(recover()))
        thread.start()
        thread.join()

    @form
    def work():
        defer(handler)
        panic("boom")

    assert recovered(work) == "boom"
    assert seen == [None]


@in_scopes
def test_recovering_a_later_panic_ends_the_one_it_aborted(form):
    @form
    def work():
        defer(panic, "second")
        panic("first")

    assert recovered(work) == "second"


@in_scopes
def test_a_panic_recovered_inside_a_deferred_call_leaves_the_outer_one_alone(form):
    seen = []

    @form
    def work():
        defer(lambda: seen.append(recovered(lambda: panic("inner"))))
        panic("outer")

    assert recovered(work) == "outer"
    assert seen == ["inner"]


class TestGoexit:
    @pytest.fixture
    def failing_exit(self, form):
        @form
        def failing_exit():
            defer(fail, KeyError())
            goexit()

        return failing_exit

    @in_scopes
    def test_recover_neither_sees_nor_stops_it(self, form):
        seen = []

        @form
        def work():
            defer(lambda: seen.append(recover()))
            goexit()

        with pytest.raises(Goexit):
            work()
        assert seen == [None]

    def test_nor_when_a_task_group_has_wrapped_it(self):
        seen = []
        with pytest.raises(BaseExceptionGroup), scope():
            defer(lambda: seen.append(recover()))
            raise BaseExceptionGroup("tasks", [Goexit()])
        assert seen == [None]

    @in_scopes
    def test_it_ends_a_panic(self, form):
        seen = []

        @form
        def work():
            defer(lambda: seen.append(recover()))
            defer(goexit)
            panic("boom")

        with pytest.raises(Goexit):
            work()
        assert seen == [None]

    @in_scopes
    def test_it_resumes_when_an_outer_scope_recovers_the_panic_that_aborted_it(self, failing_exit):
        @gofunc
        def between():
            defer(int)
            try:
                failing_exit()
            except KeyError:
                raise

        with pytest.raises(Goexit):
            recovered(between)

    @in_scopes
    def test_a_plain_except_ends_it_along_with_the_panic(self, failing_exit):
        def raise_again(how):
            try:
                failing_exit()
            except KeyError as error:
                how(error)

        def raise_here():
            try:
                failing_exit()
            except KeyError as error:
                raise error

        assert recovered(lambda: raise_again(id)) is None
        for action in (raise_here, lambda: raise_again(fail), lambda: raise_again(panic)):
            assert type(recovered(action)) is KeyError
        assert getg().panics == ()

    def test_a_sentinel_does_not_revive_it(self):
        sentinel = errors.new("sentinel")
        with pytest.raises(Exception, match="sentinel"), scope():
            defer(panic, sentinel)
            goexit()
        assert recovered(lambda: panic(sentinel)) is sentinel

    @in_scopes
    def test_a_kept_exception_does_not_revive_it(self, failing_exit):
        with pytest.raises(KeyError) as caught:
            failing_exit()
        traceback = caught.value.__traceback__
        assert recovered(lambda: fail(caught.value.with_traceback(None))) is caught.value
        assert traceback is not None  # The old traceback was alive all along.


class Local:
    pass


@pytest.mark.parametrize("cleanup_fails", [False, True])
@pytest.mark.parametrize("ended_by", ["recover", "except"])
@in_scopes
def test_a_panics_frames_die_at_once(form, no_gc, cleanup_fails, ended_by):
    refs = []

    def hold_and_panic():
        local = Local()
        refs.append(weakref.ref(local))
        panic(ValueError())

    @form
    def work():
        local = Local()
        refs.append(weakref.ref(local))
        if ended_by == "recover":
            defer(lambda: recover())
        if cleanup_fails:
            defer(hold_and_panic)
            defer(hold_and_panic)
        hold_and_panic()

    try:
        work()
    except ValueError as error:
        assert len(contexts(error)) == len(refs) - 1
    assert [ref() for ref in refs] == [None] * len(refs)


@in_scopes
def test_a_deferred_recover_stops_no_panic_of_an_outer_scope_while_its_own_lasts(form):
    @gofunc
    def handler():
        defer(lambda: recover())
        defer(recover)
        panic("inner")

    @form
    def work():
        defer(handler)
        panic("outer")

    assert recovered(work) == "outer"


@in_scopes
def test_an_interrupt_stays_with_the_goroutine_that_it_struck(form):
    @form
    def work():
        defer(fail, KeyError())
        goexit()

    async def in_a_task():
        work()

    async def waits():
        with scope():
            defer(lambda: seen.append(type(recover())))
            await asyncio.create_task(in_a_task())

    seen = []
    asyncio.run(waits())
    assert seen == [KeyError]


@in_scopes
def test_an_error_that_is_thrown_in_again_brings_no_goexit_that_an_except_ended(form):
    @form
    def work():
        defer(fail, KeyError())
        goexit()

    def throws_again():
        try:
            work()
        except KeyError as error:
            finished.throw(error)

    def idle():
        yield

    finished = idle()
    finished.close()  # With no frame left, it raises what it is given and adds no entry.
    assert type(recovered(throws_again)) is KeyError
