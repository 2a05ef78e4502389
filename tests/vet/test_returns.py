"""GE007 and GE009."""

import pytest

from tests.vet.marked import flags, message, passes

TYPES = """
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Optional, Union
from elsewhere import Json
class User: ...
Maybe = int | None
"""


def recovering(annotation, mark=""):
    return f"{TYPES}@gofunc\ndef f() -> {annotation}:{mark}\n    defer(lambda: recover())"


@pytest.mark.parametrize(
    "annotation",
    [
        *("int", "list[int | None]", "int | str", "User", "Path", "'User'", "'int'"),
        *("Union[int, str]", "Literal[1]", "Annotated[int, None]"),
    ],
)
def test_a_recovering_function_that_promises_a_value(annotation):
    flags(recovering(annotation, "  # GE007"))


@pytest.mark.parametrize(
    "annotation",
    [
        *("None", "int | None", "Optional[int]", "Union[int, None]", "Literal[1, None]", "Any"),
        *("object", "Hashable", "Maybe", "'Maybe'", "'int | None'", "Json", "T"),
        "Annotated[int | None, 1]",
    ],
)
def test_a_recovering_function_that_may_return_none(annotation):
    passes(recovering(annotation))


def test_functions_whose_recovery_returns_no_none():
    passes("""
        def handler(): recover()
        @gofunc
        def named() -> int:
            result = named_result(0)
            defer(handler)
        @gofunc
        def repanics() -> int:
            @defer
            def roll_back():
                if (value := recover()) is not None:
                    panic(value)
        @gofunc
        def in_a_block() -> int:
            with scope():
                defer(handler)
            return 1
        @gofunc
        def generator() -> list:
            defer(handler)
            yield
        @gofunc
        def unannotated():
            defer(handler)
        @gofunc
        def no_recovery() -> int:
            defer(lambda: print())
    """)


def test_bare_return():
    flags("""
        @gofunc
        def f():
            if early: return
            total = named_result(0)
            def inner(): return
            if a: return  # GE007
            if b: return None
            return total.value
    """)
    source = "@gofunc\ndef f():\n  total = named_result(0)\n  return"
    assert message(source).endswith("write `return total.value`")


def returning(value, setup="enter(db.transaction())", mark=""):
    return f"""
        NOT_FOUND = errors.new("not found")
        no_error = None
        first_error = validate()
        @boundary
        def save(): ...
        @gofunc
        def f():
            with scope():
                {setup}
                try:
                    work()
                except KeyError as problem:
                    return {value}{mark}
    """


@pytest.mark.parametrize(
    "value",
    [
        *("None, err", "err", "None, problem", "None, ValueError('x')", "None, NOT_FOUND"),
        *("errors.wrap(problem, 'x')", "save()", "None, first_error"),
    ],
)
def test_an_error_returned_from_a_block(value):
    flags(returning(value, mark="  # GE009"))
    flags(returning(value, "defer_on_raise(undo)", "  # GE009"))


@pytest.mark.parametrize("value", ["", "value", "value, None", "None, no_error", "std_err", "g()"])
def test_other_values_returned_from_a_block(value):
    passes(returning(value))


@pytest.mark.parametrize(
    "setup", ["defer(g)", "enter(open(path))", "enter(self._lock)", "f = open(path); enter(f)"]
)
def test_a_block_with_nothing_to_roll_back(setup):
    passes(returning("None, err", setup))


def test_only_a_block_that_is_open_and_armed():
    flags("""
        @gofunc
        def f():
            enter(transaction)
            with scope():
                if early: return None, err
                enter(transaction)
                with scope():
                    if inner: return None, err  # GE009
            return None, err
    """)
