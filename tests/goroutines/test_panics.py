"""`goerr.testing.panics`."""

import pytest

from goerr import Goexit, Panic, defer, goexit, gofunc, panic
from goerr.runtime import ErrorKind
from goerr.testing import panics

ERROR = KeyError("key")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("boom", "boom"),
        ([1], [1]),
        ("boom", str),
        ("boom", Panic),
        (ERROR, ERROR),
        (ERROR, LookupError),
        (ZeroDivisionError("division by zero"), ErrorKind.DIVIDE),
    ],
)
def test_it_takes_the_value_its_class_or_its_kind(value, expected):
    with panics(expected) as caught:
        panic(value)
    assert caught.value is value


def test_without_a_value_any_panic_will_do():
    with panics() as caught:
        int("x")
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("expected", ["bang", int, ErrorKind.INDEX, ERROR])
def test_another_panic_fails_and_is_the_cause(expected):
    with pytest.raises(AssertionError, match="but got 'boom'") as raised, panics(expected):
        panic("boom")
    assert raised.value.__cause__.value == "boom"


def test_no_panic_fails():
    with pytest.raises(AssertionError, match="a panic with 1, but the block ended"), panics(1):
        pass


@pytest.mark.parametrize("kind", [KeyboardInterrupt, Goexit])
def test_an_interrupt_or_goexit_passes_through(kind):
    with pytest.raises(kind), panics():
        raise kind


def test_a_goexit_under_the_panic_resumes():
    @gofunc
    def function():
        defer(panic, "boom")
        goexit()

    with pytest.raises(Goexit), panics("boom"):
        function()
