"""Turn generated text into syntax, and give it its way to goerr.

Generated code names one of goerr's objects, or a builtin, as `$name`. That compiles to a
placeholder string, which `bind_helpers` swaps for the object itself. As constants, they
cannot be shadowed, need no global or cell, and load faster than either. Each pickles by
reference.
"""

import ast
import builtins
import re
import sys
import types
from types import CodeType

from goerr._core import (
    awaiting,
    call_results,
    callables,
    calls,
    cpython,
    endings,
    results,
    scope,
    unwinder,
)
from goerr._core.scope import Boundary
from goerr._functions import blocks, managers, verbs
from goerr._functions.opencode import helpers
from goerr._functions.opencode.source import positioned_nodes

_MARK = "\0goerr "
_NAMES = {
    builtins: "BaseException GeneratorExit RecursionError callable issubclass type",
    object: "__setattr__",
    sys: "_getframe exc_info exception",
    types: "CoroutineType",
    awaiting: "await_calls unwind_leftovers",
    blocks: "scope",
    call_results: "check_result to_await",
    callables: "reject_uncallable",
    calls: "CallStack",
    cpython: "cancel_requests",
    endings: "failure_of_lone_panic",
    helpers: "NO_BLOCK bare_return blame has_room hide_def_line reject_newest require_room "
    "returning",
    managers: "entered entered_async",
    results: "ERROR_SHAPES BoundaryFailure NamedResult as_pair error_in",
    scope: "UNFINISHED Scope",
    unwinder: "outcome unwind",
    verbs: "defer defer_on_raise enter enter_async named_result "
    "push_async_exit push_call push_exit reject_second_result",
}
_HELPERS: dict[object, object] = {
    _MARK + name: getattr(home, name) for home, names in _NAMES.items() for name in names.split()
}
_HELPERS[_MARK + "boundary"] = Boundary  # `decorate` puts the function's own in its place.


def fragment(text: str, at: ast.stmt | ast.expr) -> list[ast.stmt]:
    """Return the statements of `text`, placed at the node `at`.

    In `text`, `@name` is a generated local. It never holds a string of the user's.
    """
    # The compiler warns when a string is called or compared by `is`. Behind `0 or`, which it
    # then optimizes away, it does not notice.
    text = re.sub(r"\$(\w+)", r"(0 or '\\0goerr \1')", text.replace("@", "_goerr_"))
    tree = ast.parse(text)
    place = {name: getattr(at, name) for name in ast.stmt._attributes}
    for node in positioned_nodes(tree):
        node.__dict__.update(place)
    return tree.body


def placeholder(name: str, at: ast.AST) -> ast.expr:
    """Return the syntax of `$name`."""
    parts: list[ast.expr] = [constant(0, at), constant(_MARK + name, at)]
    return ast.copy_location(ast.BoolOp(ast.Or(), parts), at)


def constant(value: str | int | None, at: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Constant(value), at)


def local(name: str, at: ast.AST, context: type[ast.expr_context] = ast.Load) -> ast.Name:
    return ast.copy_location(ast.Name(f"_goerr_{name}", context()), at)


def assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.copy_location(ast.Assign([local(name, value, ast.Store)], value), value)


def remember(name: str, value: ast.expr) -> ast.expr:
    """Return the syntax of `(@name := value)`."""
    return ast.copy_location(ast.NamedExpr(local(name, value, ast.Store), value), value)


def rename_locals(statements: list[ast.stmt], suffix: str) -> None:
    """Add `suffix` to the name of each generated variable."""
    for node in set(positioned_nodes(ast.Module(statements, []))):  # Some stand in two places.
        if type(node) is ast.Name and node.id.startswith("_goerr_"):
            node.id += suffix
        elif type(node) is ast.ExceptHandler and str(node.name).startswith("_goerr_"):
            node.name = f"{node.name}{suffix}"


def call(helper: str, arguments: list[ast.expr], at: ast.AST) -> ast.Call:
    return ast.copy_location(ast.Call(placeholder(helper, at), arguments, []), at)


def def_line(function: ast.stmt) -> ast.stmt:
    """Return the place of the code that leaves a function.

    On any line of the body, a debugger would stop there a second time.
    """
    line, column = function.lineno, function.col_offset
    return ast.Pass(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)


def bind_helpers(code: CodeType) -> CodeType:
    constants = [
        bind_helpers(item) if type(item) is CodeType else _HELPERS.get(item, item)
        for item in code.co_consts
    ]
    return code.replace(co_consts=tuple(constants))
