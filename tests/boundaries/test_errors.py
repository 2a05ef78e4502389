"""`goerr.errors` on what only Python has. `test_errors_against_go` covers the rest."""

import pickle
from traceback import format_exception

import pytest

from goerr import Panic, catch, errors, panic
from tests.boundaries.edges import EmptyError, FrozenError
from tests.support import fail
from tests.support import path as path

LONG = 100_000


def test_none_gives_none():
    assert errors.wrap(None, "load") is None
    assert errors.unwrap(None) is None
    assert errors.from_panic(None) is None
    assert errors.as_(None, Exception) is None
    assert errors.join() is errors.join(None, None) is None
    assert errors.is_(None, None)
    assert not errors.is_(None, object) and not errors.is_(KeyError(), None)


def test_a_wrapped_error_is_a_cause_that_tracebacks_print():
    _, cause = catch(fail, OSError("disk"))
    err = errors.wrap(cause, "load")
    assert err.__cause__ is cause
    assert repr(err) == "WrappedError('load: disk')"
    assert ", in fail\n" in "".join(format_exception(err))


def test_raise_from_wraps_but_a_mere_context_does_not():
    cause, outer = KeyError(), RuntimeError()
    outer.__context__ = cause
    assert errors.unwrap(outer) is None and not errors.is_(outer, cause)
    outer.__cause__ = cause
    assert errors.unwrap(outer) is cause and errors.is_(outer, cause)


def test_raising_a_wrapped_error_from_none_does_not_unwrap_it():
    cause = KeyError()
    with pytest.raises(Exception, match="load") as caught:
        raise errors.wrap(cause, "load") from None
    assert errors.is_(caught.value, cause)


def test_classes_match_their_subclasses():
    cause = FileNotFoundError()
    err = errors.wrap(cause, "load")
    assert errors.is_(err, OSError) and not errors.is_(err, PermissionError)
    assert errors.as_(err, OSError) is errors.as_(err, (KeyError, OSError)) is cause


def test_an_error_can_define_equality():
    err = errors.wrap(FrozenError(404), "load")
    assert errors.is_(err, FrozenError(404)) and not errors.is_(err, FrozenError(500))


def test_an_error_that_is_false_is_still_an_error():
    empty = EmptyError()
    err = errors.join(errors.wrap(empty, "load"), empty)
    assert len(err.exceptions) == 2
    assert errors.is_(err, EmptyError) and errors.as_(err, EmptyError) is empty


def test_any_group_is_searched_members_first_and_then_its_cause():
    member, cause = KeyError("member"), KeyError("cause")
    group = BaseExceptionGroup("tasks", [KeyboardInterrupt(), member])
    group.__cause__ = cause
    assert errors.as_(group, KeyError) is member
    assert errors.is_(group, cause) and errors.is_(group, KeyboardInterrupt)


def test_except_star_splits_a_join():
    messages = []
    try:
        panic(errors.join(OSError("a"), ValueError("b"), OSError("c")))
    except* OSError as group:
        messages.append(str(group))
    except* ValueError as group:
        messages.append(str(group))
    assert messages == ["a\nc", "b"]


def test_from_panic_gives_an_exception_for_anything_that_recover_returns():
    error, interrupt = KeyError(), KeyboardInterrupt()
    assert errors.from_panic(error) is error
    plain = errors.from_panic(0)
    assert type(plain) is Panic and plain.value == 0
    interrupted = errors.from_panic(interrupt)
    assert isinstance(interrupted, Exception) and errors.unwrap(interrupted) is interrupt
    assert str(interrupted) == "interrupted by KeyboardInterrupt"


def test_a_search_ends_on_a_cycle():
    leaf, inside = OSError("leaf"), KeyError("inside")
    err = errors.wrap(errors.join(leaf, inside), "load")
    leaf.__cause__ = err
    inside.__cause__ = inside
    assert errors.as_(leaf, KeyError) is inside
    assert not errors.is_(err, ValueError) and not errors.is_(err, ValueError())
    assert str(err) == "load: leaf\n'inside'"


def test_a_search_visits_a_shared_branch_once():
    err = errors.new("leaf")
    for _ in range(200):
        err = errors.join(err, err)
    assert not errors.is_(err, KeyError)


@pytest.mark.parametrize(
    ("grow", "message"),
    [
        (lambda err: errors.wrap(err, "w"), "w: " * LONG + "root"),
        (lambda err: errors.join(err, None), "root"),
    ],
    ids=["wrap", "join"],
)
def test_a_chain_of_100_000_can_be_searched_printed_and_pickled(grow, message):
    err = root = OSError("root")
    for _ in range(LONG):
        err = grow(err)
    assert errors.is_(err, root) and errors.as_(err, OSError) is root
    assert not errors.is_(err, KeyError)
    assert str(err) == str(pickle.loads(pickle.dumps(err))) == message
