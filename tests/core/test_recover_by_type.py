"""`recover(Type)` stops only the panics that it names, and leaves the rest as they were."""

import asyncio

import pytest

from goerr import Goexit, Panic, UsageError, defer, errors, panic, recover
from goerr.runtime import getg
from tests.core.forms import in_scopes
from tests.support import fail

pytestmark = in_scopes


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (KeyError(), KeyError),
        (KeyError(), LookupError),
        (KeyError(), (OSError, KeyError)),
        ("text", str),
        (0, int),
    ],
)
def test_a_match_is_stopped_and_returned_once(form, value, kind):
    seen = []

    @form
    def work():
        @defer
        def handler():
            seen.extend([recover(kind), recover(kind), recover()])

        panic(value)

    work()
    assert seen == [value, None, None]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (KeyError(), OSError),
        (KeyError(), ()),
        ("text", Exception),
        ("text", Panic),
        (errors.wrap(KeyError(), "load"), KeyError),
    ],
)
def test_any_other_panic_is_left_as_it_was(form, value, kind):
    seen = []

    @form
    def work():
        defer(lambda: seen.append(recover()))

        @defer
        def handler():
            seen.extend([recover(kind), getg().panics[0].recovered])

        panic(value)

    work()
    assert seen == [None, False, value]


@pytest.mark.parametrize("stop", [KeyboardInterrupt, asyncio.CancelledError, Goexit])
def test_it_never_returns_an_interrupt(form, stop):
    seen = []

    @form
    def work():
        @defer
        def handler():
            seen.extend([recover(stop), recover(BaseException), recover(object)])

        raise stop

    with pytest.raises(stop):
        work()
    assert seen == [None] * 3


def test_it_finds_the_panic_under_an_interrupt(form):
    seen, error = [], KeyError()

    @form
    def work():
        @defer
        def handler():
            seen.extend([recover(OSError), recover(KeyError), recover(KeyError)])

        defer(fail, KeyboardInterrupt())
        raise error

    with pytest.raises(KeyboardInterrupt):
        work()
    assert seen == [None, error, None]


def test_only_a_direct_call_recovers(form):
    def helper():
        return recover(KeyError)

    @form
    def work():
        defer(lambda: helper())
        raise KeyError

    with pytest.raises(KeyError):
        work()


def test_what_is_no_type_is_refused_even_with_no_panic(form):
    @form
    def work():
        defer(lambda: recover(errors.new("a sentinel")))

    with pytest.raises(UsageError, match=r"needs a type .* `recover\(KeyError\)`"):
        work()
