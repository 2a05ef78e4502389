"""Error trackers print the variables of every frame, and hide secrets by name.

So a deferred argument must appear under no name but the one that the user gave it.
"""

import asyncio
import sys
from functools import partial
from traceback import walk_stack, walk_tb

import pytest

from goerr import (
    UsageError,
    boundary,
    catch,
    catch_async,
    defer,
    defer_on_raise,
    enter,
    enter_async,
    goexit,
    gofunc,
    raise_as,
    recover,
)
from tests.core.forms import (
    BLOCK,
    FUNCTION,
    drive,
    in_async_scopes,
    in_every_form,
    in_forms,
    in_functions,
    in_scopes,
)
from tests.support import contexts


class Secret:
    def __repr__(self):
        return "<hunter2>"


def log_out(password, error=None):
    if error is not None:
        raise error


async def log_out_later(password, error=None):
    await asyncio.sleep(0)
    log_out(password, error)


class Session:
    """A manager that shows the secret in its `repr`, as a dataclass would."""

    def __init__(self, password, fails_in=None):
        self.password, self.fails_in = password, fails_in

    def __repr__(self):
        return f"Session({self.password!r})"

    def __enter__(password):
        if password.fails_in == "enter":
            raise OSError

    def __exit__(password, *details):
        if password.fails_in == "exit":
            raise OSError

    async def __aenter__(password):
        password.__enter__()

    async def __aexit__(password, *details):
        password.__exit__()


def frames_of(exception):
    """Return the frames of its traceback, and of all that it replaced."""
    return [frame for link in contexts(exception) for frame, _ in walk_tb(link.__traceback__)]


def leaks(frames):
    """Name each variable that shows the secret, but for those that a tracker knows to hide."""
    return {
        f"{frame.f_code.co_name}: {name}"
        for frame in frames
        for name, value in list(frame.f_locals.items())
        if name != "password" and "<hunter2>" in repr(value)
    }


def assert_clean(exception):
    frames = frames_of(exception)
    # A debugger or a tracker may also walk from a frame to its callers.
    frames += [caller for frame in frames for caller, _ in walk_stack(frame)]
    helpers = {name for frame in frames for name in frame.f_locals if name.startswith("_goerr_")}
    assert helpers == set()
    assert leaks(frames) == set()
    assert "<hunter2>" not in str(exception)


def raised_by(work, kind=OSError):
    with pytest.raises(kind) as caught:
        work()
    return caught.value


def test_the_search_finds_a_secret_under_another_name():
    def work():
        copy = [Secret()]
        raise OSError(len(copy))

    assert leaks(frames_of(raised_by(work))) == {"work: copy"}


@in_every_form
@pytest.mark.parametrize("failing", ["body", "slot", "keyword", "loop", "all"])
def test_no_frame_shows_an_argument_after_an_exception(form, failing):
    def error(where):
        return OSError() if failing in (where, "all") else None

    @form
    def work():
        password = Secret()
        defer(log_out, password, error("slot"))
        defer(log_out, password=Secret(), error=error("keyword"))
        defer_on_raise(partial(log_out, password))
        enter(Session(password))
        for _ in range(failing in ("loop", "all")):
            defer(log_out, password, error("loop"))
        log_out(None, error("body"))

    assert_clean(raised_by(work))


@in_async_scopes
@pytest.mark.parametrize("body_fails", [False, True])
def test_nor_after_an_awaited_call_has_failed(form, body_fails):
    @form
    def work():
        defer(partial(log_out_later, Secret(), OSError()))
        defer(log_out_later, Secret(), OSError())
        if body_fails:
            raise KeyError

    assert_clean(raised_by(work))


@in_scopes
@pytest.mark.parametrize("fails_in", ["enter", "exit"])
def test_nor_after_a_manager_has_failed(form, fails_in):
    @form
    def work():
        defer(log_out, Secret())
        enter(Session(Secret(), fails_in))

    assert_clean(raised_by(work))


@in_async_scopes
@pytest.mark.parametrize("fails_in", ["enter", "exit"])
def test_nor_after_an_async_manager_has_failed(form, fails_in):
    @form
    async def work():
        defer(log_out, Secret())
        await enter_async(Session(Secret(), fails_in))

    assert_clean(raised_by(work))


@in_scopes
@pytest.mark.parametrize("stop", [goexit, sys.exit], ids=["goexit", "exit"])
def test_nor_after_an_interrupt(form, stop):
    @form
    def work():
        defer(log_out, Secret())
        defer(lambda: recover())
        defer(log_out, Secret(), OSError())
        stop()

    assert_clean(raised_by(work, BaseException))


@in_scopes
@pytest.mark.parametrize("looped", [False, True])
def test_nor_after_a_mistake(form, looped):
    @form
    def work():
        for _ in range(looped):
            defer(None, Secret())
        defer(None, Secret())

    assert_clean(raised_by(work, UsageError))


def log_out_lazily(password):
    yield


@in_forms(FUNCTION, BLOCK)
@pytest.mark.parametrize("fn", [log_out_later, log_out_lazily])
def test_a_refusal_names_the_function_of_a_partial_and_not_its_arguments(form, fn):
    @form
    def work():
        defer(partial(fn, Secret()))

    assert_clean(refusal := raised_by(work, UsageError))
    assert f"deferred {fn.__name__}," in str(refusal)


def test_so_does_that_of_catch():
    assert_clean(raised_by(lambda: catch(partial(log_out_later, Secret())), UsageError))


@in_scopes
def test_nor_after_a_deferred_call_has_returned_its_error(form):
    @gofunc
    def close(password):
        return OSError()

    @form
    def work():
        defer(partial(close, Secret()))
        raise KeyError

    assert_clean(raised_by(work))


@in_scopes
def test_nor_after_a_deferred_boundary_has_failed(form):
    close = boundary(log_out)

    @form
    def work():
        defer(partial(close, Secret()), OSError())

    assert_clean(raised_by(work))


@in_functions
def test_a_wrapper_does_not_show_the_functions_own_arguments(form):
    def work(password):
        defer(log_out, password)
        raise OSError

    def call(decorator):
        started = form.define(work, decorator)(Secret())
        return drive(started) if form.is_async else started

    assert_clean(raised_by(partial(call, gofunc)))
    assert_clean(raised_by(partial(call, raise_as(KeyError)), KeyError))
    assert_clean(call(boundary)[1])


def test_catch_does_not_show_the_arguments_that_it_passed_on():
    assert_clean(catch(log_out, Secret(), OSError())[1])
    assert_clean(drive(catch_async(log_out_later, Secret(), OSError()))[1])


@in_every_form
@pytest.mark.parametrize("failing", ["body", "slot", "loop"])
def test_a_handler_that_logs_the_panic_shows_no_argument(form, failing):
    found = []

    @form
    def work():
        defer(log_out, Secret())

        @defer
        def log_it():
            found.append(leaks(frames_of(recover())))

        defer(log_out, Secret(), OSError() if failing == "slot" else None)
        for _ in range(failing == "loop"):
            defer(log_out, Secret(), OSError())
        if failing == "body":
            raise OSError

    work()
    assert found == [set()]
