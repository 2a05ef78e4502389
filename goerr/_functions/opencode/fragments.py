"""Turn generated text into syntax, and give it its way to the runtime.

Generated code names a runtime object as `$name`. That compiles to a placeholder string,
which `bind_runtime` swaps for the object itself. As constants, they cannot be shadowed,
need no global or cell, and load faster than either. Each pickles by reference.
"""

import ast
import re
import sys
from functools import lru_cache
from types import CodeType, CoroutineType
from typing import Any

from goerr._core import callables, calls, cancellation, handover, unwinder
from goerr._functions import managers, verbs
from goerr._functions.opencode.source import positioned_nodes


def is_callable(fn: object) -> bool:
    """As `callable`, but it proves that the stack has room to call a Python function."""
    return callable(fn)


_MARK = "\0goerr "
_RUNTIME: dict[object, object] = {
    _MARK + item.__name__: item
    for item in (
        *(BaseException, CoroutineType, callable, tuple, type),
        *(object.__setattr__, sys.exc_info, sys.exception),
        *(
            handover.Panicked,
            handover.hand_over,
            is_callable,
            unwinder.Unwinder,
            cancellation.baseline_requests,
        ),
        *(callables.failure_in, callables.reject_uncallable),
        *(calls.NamedResult, calls.check_result, calls.run_inline, calls.to_await),
        *(managers.entered, managers.entered_async),
        *(verbs.defer, verbs.defer_on_raise, verbs.enter, verbs.enter_async),
        *(verbs.named_result, verbs.reject_second_result),
        *(verbs.push_call, verbs.push_exit, verbs.push_async_exit),
    )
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
