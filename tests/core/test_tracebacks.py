"""The traceback of a deferred call that fails shows which `defer` it was."""

import asyncio
from traceback import extract_tb

import pytest

from goerr import boundary, defer, defer_on_raise, enter, enter_async, gofunc, scope
from tests.core.forms import in_async_scopes, in_every_form, in_functions, in_scopes
from tests.support import contexts, fail


def close(name, failing):
    if name in failing:
        raise OSError(name)


async def close_later(name, failing):
    await asyncio.sleep(0)
    close(name, failing)


class Closing:
    def __init__(self, *arguments):
        self.arguments = arguments

    def __enter__(self):
        pass

    def __exit__(self, *details):
        close(*self.arguments)

    async def __aenter__(self):
        pass

    async def __aexit__(self, *details):
        await close_later(*self.arguments)


def assert_well_formed(entry):
    """Tools such as Django's error page find the columns from each entry's instruction."""
    while entry is not None:
        assert entry.tb_lasti >= 0
        line, *_ = list(entry.tb_frame.f_code.co_positions())[entry.tb_lasti // 2]
        assert line == entry.tb_lineno
        entry = entry.tb_next


def raised_by(work, kind=OSError):
    with pytest.raises(kind) as caught:
        work()
    for link in contexts(caught.value):
        assert_well_formed(link.__traceback__)
    return caught.value


def line_in_work(exception):
    """Return the innermost line of `work` on the traceback, with no regard to its quotes."""
    entries = extract_tb(exception.__traceback__)
    return [entry.line for entry in entries if entry.name == "work"][-1].replace("'", '"')


LINES = {
    "slot": 'defer(close, "slot", failing)',
    "other slot": 'defer(close, "other slot", failing)',
    "exit": 'enter(Closing("exit", failing))',
    "loop": 'defer(close, "loop", failing)',
    "after the loop": 'defer(close, "after the loop", failing)',
    "block": 'defer(close, "block", failing)',
}


@in_every_form
@pytest.mark.parametrize("failing", [*([name] for name in LINES), list(LINES)], ids="+".join)
def test_each_failed_call_shows_its_own_line(form, failing):
    @form
    def work():
        defer(close, "slot", failing)
        defer(close, "other slot", failing)
        enter(Closing("exit", failing))
        if {"loop", "after the loop"}.intersection(failing):
            for _ in range(1):
                defer(close, "loop", failing)
            defer(close, "after the loop", failing)
        with scope():
            defer(close, "block", failing)

    shown = {str(error): line_in_work(error) for error in contexts(raised_by(work))}
    assert shown == {name: LINES[name] for name in failing}


@in_scopes
def test_a_rollback_shows_its_line_and_the_body_keeps_its_own(form):
    @form
    def work():
        defer_on_raise(fail, OSError())
        raise KeyError

    lines = [line_in_work(error) for error in contexts(raised_by(work))]
    assert lines == ["defer_on_raise(fail, OSError())", "raise KeyError"]


@in_async_scopes
@pytest.mark.parametrize("failing", ["call", "exit"])
@pytest.mark.parametrize("body_fails", [False, True])
def test_an_awaited_call_shows_its_line(form, failing, body_fails):
    @form
    async def work():
        defer(close_later, "call", failing)
        await enter_async(Closing("exit", failing))
        if body_fails:
            raise KeyError

    assert f'"{failing}", failing' in line_in_work(raised_by(work))


@in_scopes
def test_so_does_a_builtin_that_has_no_frame(form):
    @form
    def work():
        defer(int, "one")
        defer(int, "1")

    assert line_in_work(raised_by(work, ValueError)) == 'defer(int, "one")'


@in_scopes
def test_so_does_a_call_that_returns_its_error(form):
    @gofunc
    def returns():
        return OSError()

    @form
    def work():
        defer(returns)

    assert line_in_work(raised_by(work)) == "defer(returns)"


@in_functions
def test_the_error_of_a_boundary_shows_it_too(form):
    @form.under(boundary)
    def work():
        defer(fail, OSError())
        return 1

    assert line_in_work(work()[1]) == "defer(fail, OSError())"


@in_scopes
@pytest.mark.parametrize("body_fails", [False, True])
def test_the_failed_function_follows_its_defer_with_no_frame_of_goerr_between(form, body_fails):
    @form
    def work():
        defer(fail, OSError())
        if body_fails:
            raise KeyError

    names = [entry.name for entry in extract_tb(raised_by(work).__traceback__)]
    assert names[-2:] == ["work", "fail"]
