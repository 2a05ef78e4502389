"""Turn generated text into syntax, and give it its way to the runtime.

Generated code names a runtime object as `$name`. That compiles to a placeholder string,
which `bind_runtime` swaps for the object itself. As constants, they cannot be shadowed,
need no global or cell, and load faster than either. Each pickles by reference.
"""

import ast
import builtins
import re
import sys
import types
from functools import lru_cache
from types import CodeType
from typing import Any

from goerr._core import callables, calls, cancellation, handover, unwinder
from goerr._functions import managers, verbs
from goerr._functions.opencode.source import positioned_nodes

_MARK = "\0goerr "
_NAMES = {
    builtins: "BaseException callable tuple type",
    object: "__setattr__",
    sys: "exc_info exception",
    types: "CoroutineType MethodType",
    callables: "failure_in is_callable reject_uncallable",
    calls: "NamedResult check_result run_inline run_inline_async to_await",
    cancellation: "baseline_requests",
    handover: "Panicked hand_over",
    managers: "entered entered_async",
    unwinder: "Unwinder",
    verbs: "defer defer_on_raise enter enter_async named_result "
    "push_async_exit push_call push_exit reject_second_result",
}
_RUNTIME: dict[object, object] = {
    _MARK + name: getattr(home, name) for home, names in _NAMES.items() for name in names.split()
}


def placeholder(name: str, at: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Constant(_MARK + name), at)


def local(name: str, at: ast.AST, context: type[ast.expr_context] = ast.Load) -> ast.Name:
    return ast.copy_location(ast.Name(f"_goerr_{name}", context()), at)


def def_line(function: ast.stmt) -> ast.AST:
    """Return the place of the code that leaves a function.

    On any line of the body it would hit breakpoints that the user's code does not reach.
    """
    line, column = function.lineno, function.col_offset
    return ast.Pass(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)


def assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Assign([local(name, value, ast.Store)], value), value)


def fragment(text: str, at: Any) -> list[ast.stmt]:
    """Return the statements of `text`, placed at the node `at`.

    In `text`, `@name` is a generated local. The nodes are shared, so a function may use
    the same text in one place only.
    """
    statements, nodes = _parse(text)
    place = {name: getattr(at, name) for name in ast.stmt._attributes}
    for node in nodes:
        node.update(place)
    return list(statements)


@lru_cache(maxsize=512)
def _parse(text: str) -> tuple[list[ast.stmt], list[dict[str, object]]]:
    text = re.sub(r"\$(\w+)", lambda name: repr(_MARK + name[1]), text.replace("@", "_goerr_"))
    tree = ast.parse(text)
    return tree.body, [vars(node) for node in positioned_nodes(tree)]


def bind_runtime(code: CodeType) -> CodeType:
    constants = [
        bind_runtime(item) if type(item) is CodeType else _RUNTIME.get(item, item)
        for item in code.co_consts
    ]
    return code.replace(co_consts=tuple(constants))
