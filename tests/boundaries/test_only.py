"""`only=` converts a package's own panics and lets bugs through."""

from dataclasses import dataclass

import pytest

from goerr import Panic, errors, panic
from tests.boundaries.edges import InnerError, PackageError, functions_in
from tests.support import fail


@dataclass
class Abort:
    reason: str


class SpecificError(InnerError):
    pass


def raised_from(cause):
    error = RuntimeError("outer")
    error.__cause__ = cause
    return error


MATCHES = {
    "the type": (InnerError, InnerError),
    "a subclass": (SpecificError, InnerError),
    "one of a tuple": (InnerError, (KeyError, InnerError)),
    "wrapped": (lambda: errors.wrap(errors.wrap(InnerError(), "a"), "b"), InnerError),
    "raised from": (lambda: raised_from(InnerError()), InnerError),
    "joined": (lambda: errors.join(KeyError(), InnerError()), InnerError),
    "a plain value": (lambda: Panic(Abort("no")), Abort),
    "a wrapped plain value": (lambda: errors.wrap(errors.from_panic(Abort("no")), "a"), Abort),
    "any plain value": (lambda: Panic("text"), Panic),
}
OTHERS = {
    "another type": (KeyError, InnerError),
    "a base class": (InnerError, SpecificError),
    "another plain value": (lambda: Panic("text"), Abort),
    "an empty tuple": (InnerError, ()),
}


@pytest.mark.parametrize(("make", "only"), MATCHES.values(), ids=MATCHES)
def test_a_boundary_converts_a_match(under_boundary, make, only):
    error = make()
    assert under_boundary(lambda: panic(error), only=only) == (None, error)


@pytest.mark.parametrize(("make", "only"), OTHERS.values(), ids=OTHERS)
def test_a_boundary_lets_the_rest_through(under_boundary, make, only):
    error = make()
    with pytest.raises(type(error)) as caught:
        under_boundary(lambda: panic(error), only=only)
    assert caught.value is error


def test_raise_as_converts_a_match(under_raise_as):
    for make, only in MATCHES.values():
        error = make()
        with pytest.raises(PackageError) as caught:
            under_raise_as(lambda error=error: panic(error), only=only)
        assert caught.value.__cause__ is error


def typo():
    return "text".uper()


def assert_untouched(bug):
    assert functions_in(bug)[-1] == "typo"
    assert (bug.__cause__, bug.__context__, vars(bug)) == (None, None, {})


def test_a_typo_passes_a_boundary_untouched(under_boundary):
    with pytest.raises(AttributeError) as caught:
        under_boundary(typo, only=InnerError)
    assert_untouched(caught.value)


def test_a_typo_passes_raise_as_untouched(under_raise_as):
    with pytest.raises(AttributeError) as caught:
        under_raise_as(typo, only=InnerError)
    assert_untouched(caught.value)


def test_a_bug_in_the_handler_of_a_match_is_still_a_bug(under_boundary):
    def work():
        try:
            fail(InnerError())
        except InnerError:
            typo()

    with pytest.raises(AttributeError):
        under_boundary(work, only=InnerError)


def test_a_returned_failure_is_the_result_whatever_only_says(under_boundary):
    error = KeyError()
    assert under_boundary(lambda: (None, error), only=InnerError) == (None, error)
