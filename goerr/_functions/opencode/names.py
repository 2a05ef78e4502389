"""Guess which of goerr's verbs an expression names.

A guess is enough: each rewritten site checks the name when it runs, and calls whatever
else it finds there.
"""

import ast
import sys
from types import FunctionType, ModuleType

from goerr._functions import verbs
from goerr._functions.blocks import scope

VERBS = ("defer", "defer_on_raise", "enter", "enter_async", "named_result")
BLOCKS = ("scope", "raise_as")

_NAMES = {id(getattr(verbs, name)): name for name in VERBS}


class Resolver:
    def __init__(self, fn: FunctionType) -> None:
        code = fn.__code__
        self._locals = {*code.co_varnames, *code.co_cellvars}
        self._cells = dict(zip(code.co_freevars, fn.__closure__ or (), strict=True))
        self._globals = fn.__globals__

    def verb(self, node: ast.expr) -> str | None:
        """Return the name of the verb, or "scope" for any kind of block."""
        value = self._value(node)
        if issubclass(type(value), type) and issubclass(value, scope):  # type: ignore[arg-type]
            return "scope"
        return _NAMES.get(id(value))

    def _value(self, node: ast.expr) -> object:
        if isinstance(node, ast.Attribute):
            module = self._value(node.value)
            return vars(module).get(node.attr) if type(module) is ModuleType else None
        if not isinstance(node, ast.Name) or node.id in self._locals:
            return None
        name = node.id
        try:
            return self._cells[name].cell_contents if name in self._cells else self._globals[name]
        except (KeyError, ValueError):  # It may be imported further down.
            goerr = sys.modules["goerr"]
            return goerr if name == "goerr" else vars(goerr).get(name)
