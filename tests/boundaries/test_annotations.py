"""At run time a boundary's annotations say `Result[T]`, and decorating evaluates none."""

import functools
import inspect
import sys
from typing import Any, get_type_hints

import pytest

from goerr import Result, boundary, gofunc, raise_as
from tests.support import run_program


def parse(text: str, *, base: int = 10) -> int:
    return int(text, base)


async def fetch(text: str, *, base: int = 10) -> int:
    return int(text, base)


def quoted(text: "str", *, base: "int" = 10) -> "int":
    return int(text, base)


def logged(fn):
    @functools.wraps(fn)
    def wrapper(*args, **kwargs):
        return fn(*args, **kwargs)

    return wrapper


DECORATORS = {
    "boundary": boundary,
    "only": boundary(only=ValueError),
    "above gofunc": lambda fn: boundary(gofunc(fn)),
    "twice": lambda fn: boundary(boundary(fn)),
    "above another": lambda fn: boundary(logged(gofunc(fn))),
    "below another": lambda fn: logged(boundary(fn)),
    "above raise_as": lambda fn: boundary(raise_as(KeyError)(fn)),
}


@pytest.mark.may_chain  # The outer of two boundaries has no source.
@pytest.mark.parametrize("decorate", DECORATORS.values(), ids=DECORATORS)
@pytest.mark.parametrize("fn", [parse, fetch, quoted])
def test_the_hints_and_the_signature_say_result(decorate, fn):
    decorated = decorate(fn)
    assert get_type_hints(decorated) == {"text": str, "base": int, "return": Result[int]}
    signature = inspect.signature(decorated, eval_str=True)
    assert signature.return_annotation == Result[int]
    assert signature.parameters == inspect.signature(parse).parameters
    assert get_type_hints(fn)["return"] is int


@pytest.mark.parametrize("decorate", [gofunc, raise_as(KeyError)])
def test_other_decorators_leave_them_alone(decorate):
    assert inspect.signature(decorate(parse)) == inspect.signature(parse)


def test_a_method_that_returns_nothing_says_result_of_none():
    class Store:
        @boundary
        def save(self, row: int) -> None:
            pass

    assert get_type_hints(Store().save) == {"row": int, "return": Result[None]}


def test_no_annotation_is_made_up():
    @boundary
    def save(row: int):
        pass

    assert save.__annotations__ == {"row": int}


def test_a_remark_that_is_no_type_gives_result_of_any():
    @boundary
    def save() -> "the number of rows":  # noqa: F722
        return 1

    assert get_type_hints(save) == {"return": Result[Any]}


@pytest.mark.parametrize(
    "header",
    [
        "from __future__ import annotations",
        pytest.param("", marks=pytest.mark.skipif(sys.version_info < (3, 14), reason="eager")),
    ],
)
def test_a_type_may_be_defined_further_down(tmp_path, header):
    source = f"""
        {header}
        import inspect, typing
        from goerr import Result, boundary

        @boundary
        def load(like: Row) -> Row | None:
            return like

        class Row: pass

        print(typing.get_type_hints(load) == {{"like": Row, "return": Result[Row | None]}})
        print(inspect.signature(load, eval_str=True).return_annotation == Result[Row | None])
    """
    finished = run_program(tmp_path, source)
    assert finished.stdout == "True\nTrue\n", finished.stderr


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotationlib is new in 3.14")
def test_a_type_that_only_checkers_import_can_be_shown():
    from annotationlib import Format, get_annotations

    @boundary
    def load() -> Missing:  # noqa: F821
        pass

    assert get_annotations(load, format=Format.STRING) == {"return": "Result[Missing]"}
    assert "Missing" in repr(get_annotations(load, format=Format.FORWARDREF)["return"])
