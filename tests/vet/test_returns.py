"""GE007 and GE009."""

from textwrap import indent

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


def test_a_bare_return_may_mean_none_while_the_named_result_is_unused():
    passes("@gofunc\ndef f() -> int | None:\n  n = named_result(0)\n  if a: return\n  return 1")
    passes("@gofunc\ndef f():\n  named_result(0)\n  if a: return\n  return 1")


def with_a_named_result(body, initial="0", mark=""):
    return f"@gofunc\ndef f():{mark}\n    n = named_result({initial})\n{indent(body, '    ')}"


@pytest.mark.parametrize(
    "body",
    [
        "n.value += 1",
        "print(n.value)",
        "n.value = 1\nif a: return n.value",
        "for x in xs:\n  n.value += x\n  if x: return n.value",
        "while True:\n  n.value += 1\n  if a: break",
        "n.value = 1\ntry: return g()\nexcept KeyError: log()",
        "n.value += 1\nyield",
        "n.value += 1\nlog.error('no')",
        "match a:\n  case 1: n.value = 1",
    ],
)
def test_a_function_that_uses_its_named_result_can_reach_its_end(body):
    flags(with_a_named_result(body, mark="  # GE007"))


@pytest.mark.parametrize(
    "ending",
    [
        *("return n.value", "raise Done", "panic(1)", "assert False", "while True: pass"),
        "if a: return 1\nelse: return 2",
        "with lock: return 1",
        "try: return g()\nexcept KeyError: raise\nfinally: log()",
        "try: g()\nfinally: return 1",
        "for x in xs: pass\nelse: return 1",
        "match a:\n  case 1: return 1\n  case 2: return 2",
        "def fail() -> NoReturn: ...\nfail()",
        "def fail(): raise Done\nfail()",
        "n.value = None",
        *("abort(404)", "flask.abort(404)", "parser.error('no')", "self.fail()"),
    ],
)
def test_endings_that_are_right_for_a_named_result(ending):
    passes(with_a_named_result(f"n.value += 1\n{ending}"))


def test_a_named_result_that_only_a_deferred_call_sets():
    handler = "@defer\ndef report(): n.value = recover()\n"
    passes(with_a_named_result(f"{handler}work()"))
    passes(with_a_named_result(f"{handler}if a: return\nprint(n.value)", initial="None"))
    passes(with_a_named_result("if a:\n  n.value = 1\n  return n.value", initial="None"))


def test_a_named_result_under_a_decorator_that_vet_cannot_trace():
    flags("def g(form):\n  @form\n  def f():  # GE007\n    n = named_result(0)\n    n.value += 1")


def test_an_async_generator_cannot_return_its_named_result():
    passes("@gofunc\nasync def f():\n  n = named_result(0)\n  n.value += 1\n  yield\n  return")


def test_returning_none_once_the_named_result_is_in_use():
    flags("""
        @gofunc
        def f():
            n = named_result(0)
            if a: return None
            if b: n.value = 1
            else: return None
            for x in xs:
                if x: return None  # GE007
            return n.value
    """)
    assert "raises UsageError" in message(with_a_named_result("n.value += 1\nreturn"))


def test_returning_none_around_a_match():
    flags("""
        @gofunc
        def f():
            n = named_result(0)
            match command:
                case "add": n.value += 1
                case "skip": return None
                case "stop":
                    n.value = 2
                    return None  # GE007
            return None  # GE007
    """)


def returning(value, setup="enter(db.transaction())", mark=""):
    return f"""
        NOT_FOUND = errors.new("not found")
        no_error = None
        class Refused(ValueError): ...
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
        *("0, err", "-1, [], err", "count, problem", "Refused()"),
    ],
)
def test_an_error_returned_from_a_block(value):
    flags(returning(value, mark="  # GE009"))
    flags(returning(value, "defer_on_raise(undo)", "  # GE009"))
    flags(returning(value, "ch = Chan(); defer(ch.close)", "  # GE009"))


@pytest.mark.parametrize(
    "value", ["", "value", "value, None", "None, no_error", "std_err", "g()", "out, err"]
)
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


def test_an_error_returned_from_a_transactions_own_block():
    flags("""
        @boundary
        def f():
            with lock:
                if a: return 0, err
            with transaction.atomic():
                if b: return 0, err  # GE009
                return 1
        @boundary
        def rolls_back_by_hand():
            with transaction.atomic():
                transaction.set_rollback(True)
                return 0, err
    """)


@pytest.mark.parametrize(
    ("parameter", "work", "mark"),
    [
        ("conn", "conn.execute(query)", "  # GE009"),
        ("conn: sqlite3.Connection", "insert(conn)", "  # GE009"),
        ("conn", "conn.recv(100)", ""),
        ("conn: socket.socket", "serve(conn)", ""),
    ],
)
def test_only_a_connection_to_a_database_commits(parameter, work, mark):
    (flags if mark else passes)(f"""
        import socket, sqlite3
        @boundary
        def f({parameter}):
            with conn:
                {work}
                return 0, err{mark}
    """)
