"""Recognise the decorators and context managers that act on an exception."""

import ast
import re
from enum import Enum

from goerr._vet.decorators import MANAGER_DECORATORS
from goerr._vet.flow import is_caught
from goerr._vet.names import Names
from goerr._vet.program import Program
from goerr._vet.symbols import assigned_name, reads
from goerr._vet.tree import (
    Def,
    Namespace,
    frame_of,
    inside,
    last_name,
    once_per_file,
    open_items,
    owner,
    parent,
)

_TRANSACTION = re.compile(
    r"atomic|transaction(al)?|(in|with)_transaction|begin(_nested)?|savepoint|db_session"
)
# `with db:` commits or rolls back. `with conn:` does too, unless that is a socket or a pipe.
_DATABASE = re.compile(r"_?db")
_CONNECTION = re.compile(r"_?(conn|connection)")
_DATABASE_METHODS = frozenset({"cursor", "execute", "executemany", "executescript"})
_RETRY = re.compile(r"a?retry(ing|able)?|retry_(on|if)\w*|with_retr(y|ies)|on_exception|circuit")


class Need(Enum):
    """Why something must see exceptions. The value is what goes wrong when it does not."""

    TRANSACTION = "it commits"
    RETRY = "it never retries"
    HANDLER = "its handler never runs"


def need_of_decorator(program: Program, decorator: ast.expr) -> Need | None:
    """A decorator of the project is judged by its code, and any other by its name."""
    names = program.names
    callee = names.callee(decorator)
    meaning = names.resolve(callee)
    if isinstance(meaning, Def):
        wraps = program.decorators.may_wrap(decorator)
        return _need_of_function(program, meaning) if wraps else None
    if isinstance(meaning, ast.ClassDef):
        return _need_of_class(program, meaning)
    name = _final_name(names, callee)
    if _TRANSACTION.fullmatch(name):
        return Need.TRANSACTION
    if not _RETRY.fullmatch(name):
        return None
    call = names.resolve(decorator)
    reads_results = isinstance(call, ast.Call) and "result" in ast.unparse(call)
    return None if reads_results else Need.RETRY  # As tenacity's `retry_if_result` does.


def is_transaction(names: Names, manager: ast.expr) -> bool:
    if _TRANSACTION.fullmatch(_final_name(names, names.callee(manager))):
        return True
    name = last_name(manager)
    if names.applied(manager) == "sqlite3.connect" or _DATABASE.fullmatch(name):
        return True
    if not _CONNECTION.fullmatch(name):
        return False
    meaning = names.resolve(manager)
    annotation = meaning.annotation if isinstance(meaning, ast.arg) else None
    if annotation and names.qualified(annotation) == "sqlite3.Connection":
        return True
    return name in _used_as_databases(owner(manager))


@once_per_file
def _used_as_databases(function: Namespace) -> set[str]:
    methods = (each for each in function.all(ast.Attribute) if each.attr in _DATABASE_METHODS)
    return {last_name(method.value) for method in methods}


def _final_name(names: Names, node: ast.AST) -> str:
    """The last part of the name, seen through any import alias."""
    return names.qualified(node).rpartition(".")[2] or last_name(node)


def _need_of_function(program: Program, definition: Def) -> Need | None:
    names = program.names
    if not MANAGER_DECORATORS.isdisjoint(program.decorators.on(definition).names):
        places: list[ast.expr] = [*inside(definition).all(ast.Yield)]
    else:
        places = [
            call
            for namespace in inside(definition).within()[1:]
            for call in namespace.all(ast.Call)
            if isinstance(call.func, ast.Name)
            and isinstance(parameter := names.resolve(call.func), ast.arg)
            and owner(parameter) is not namespace
            and _only_passes_on(call)
        ]
    return next(filter(None, (_need_at(names, place) for place in places)), None)


def _need_of_class(program: Program, cls: ast.ClassDef) -> Need | None:
    """Judge it by its `__call__`, or if it is a context manager, by what its exit looks at."""
    leave = program.names.member(cls, "__exit__") or program.names.member(cls, "__aexit__")
    if not isinstance(leave, Def):
        decorate = program.names.member(cls, "__call__")
        if not isinstance(decorate, Def) or program.decorators.hands_back_its_argument(decorate):
            return None
        return _need_of_function(program, decorate)
    parameters = [*leave.args.posonlyargs, *leave.args.args][1:]
    tests = [each.test for each in inside(leave).all(ast.If)]
    tested = {last_name(node) for test in tests for node in ast.walk(test)}
    if tested.isdisjoint(parameter.arg for parameter in parameters):
        return None
    return Need.TRANSACTION if rolls_back(inside(leave)) else Need.HANDLER


@once_per_file
def rolls_back(function: Namespace) -> bool:
    """Whether the function calls something like `db.rollback()` or `set_rollback(True)`."""
    return any("rollback" in last_name(call.func) for call in function.all(ast.Call))


def _need_at(names: Names, place: ast.expr) -> Need | None:
    """What the statements around `place` do when it raises."""
    frame = frame_of(place)
    if any(is_transaction(names, item.context_expr) for item in open_items(place, frame)):
        return Need.TRANSACTION
    if is_caught(place):
        return Need.TRANSACTION if rolls_back(inside(frame)) else Need.HANDLER
    return None


def _only_passes_on(call: ast.Call) -> bool:
    """Whether a wrapper returns this result unread. One that reads it may know about pairs."""
    value = holder if isinstance(holder := parent(call), ast.Await) else call
    target = assigned_name(value)
    uses = reads(owner(target), target.id) if target else [value]
    return all(isinstance(parent(use), (ast.Return, ast.Expr)) for use in uses)
