"""A run-time type checker above a boundary sees `Result[T]`, and one below it sees `T`."""

import pytest
from beartype import beartype
from beartype.roar import BeartypeCallHintParamViolation, BeartypeCallHintReturnViolation

from goerr import boundary
from tests.support import finish


class Row:
    pass


def plain(make: object, count: int = 1) -> Row:
    return make()


async def coroutine(make: object, count: int = 1) -> Row:
    return make()


def quoted(make: "object", count: "int" = 1) -> "Row":
    return make()


each_function = pytest.mark.parametrize("fn", [plain, coroutine, quoted])


def call(fn, *args):
    result = fn(*args)
    return result if isinstance(result, tuple) else finish(result)


@each_function
def test_above_it_accepts_a_success_and_each_kind_of_failure(fn):
    load, row, error = beartype(boundary(fn)), Row(), OSError()
    assert call(load, lambda: row) == (row, None)
    assert call(load, lambda: error) == (None, error)
    assert call(load, lambda: (0, error)) == (0, error)
    assert type(call(load, lambda: 1 / 0)[1]) is ZeroDivisionError


@each_function
def test_above_it_still_rejects_a_wrong_argument_or_value(fn):
    load = beartype(boundary(fn))
    with pytest.raises(BeartypeCallHintParamViolation):
        call(load, Row, "one")
    with pytest.raises(BeartypeCallHintReturnViolation):
        call(load, str)


@pytest.mark.may_chain  # The checker's wrapper has no source.
@each_function
def test_below_it_checks_the_value_and_a_violation_is_the_error(fn):
    load = boundary(beartype(fn))
    assert type(call(load, Row)[0]) is Row
    assert type(call(load, str)[1]) is BeartypeCallHintReturnViolation
