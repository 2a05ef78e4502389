"""What the names in a function mean: which are goerr's verbs, and which never change."""

import ast
from collections import Counter
from functools import cached_property
from types import FunctionType, ModuleType

from goerr._core.cpython import lazy_import_target
from goerr._functions import verbs
from goerr._functions.blocks import scope

VERBS = ("defer", "defer_on_raise", "enter", "enter_async", "named_result")

_VERB_NAMES = {getattr(verbs, name): name for name in VERBS}


class _Unbound(str):
    """The name of something that will be imported later, or defined further down."""


class Resolver:
    """Guesses which verb an expression names.

    A guess is enough: each rewritten site checks the name when it runs, and calls whatever
    else it finds there.
    """

    def __init__(self, fn: FunctionType, nodes: list[ast.AST]) -> None:
        code = fn.__code__
        self._nodes = nodes
        self.locals = {*code.co_varnames, *code.co_cellvars}
        self._cells = dict(zip(code.co_freevars, fn.__closure__ or (), strict=True))
        self._globals = fn.__globals__

    @cached_property
    def bound_once(self) -> set[str]:
        return _bound_once(self._nodes)

    def is_scope(self, node: ast.AST) -> bool:
        return self._value(node) is scope

    def verb(self, node: ast.AST) -> str | None:
        value = self._value(node)
        if type(value) is _Unbound:
            return str(value) if value in VERBS else None
        return _VERB_NAMES.get(value) if type(value) is FunctionType else None

    def _value(self, node: ast.AST) -> object:
        if isinstance(node, ast.Attribute):
            owner = self._value(node.value)
            if type(owner) is ModuleType:
                return _look_up(vars(owner), node.attr)
            return _Unbound(node.attr) if type(owner) is _Unbound else None
        if not isinstance(node, ast.Name) or node.id in self.locals:
            return None
        if node.id not in self._cells:
            return _look_up(self._globals, node.id)
        try:
            return self._cells[node.id].cell_contents
        except ValueError:
            return _Unbound(node.id)


def _look_up(namespace: dict[str, object], name: str) -> object:
    if name not in namespace:
        return _Unbound(name)
    target = lazy_import_target(value := namespace[name])
    return value if target is None else _Unbound(target.rpartition(".")[2])


def _bound_once(nodes: list[ast.AST]) -> set[str]:
    """Return the names that only one of `nodes` binds. Those of inner scopes count too."""
    bindings: list[str | None] = []
    for node in nodes:
        if type(node) is ast.Name:
            if type(node.ctx) is not ast.Load:
                bindings.append(node.id)
        elif type(node) is ast.arg:
            bindings.append(node.arg)
        elif type(node) is ast.alias:
            bindings.append(node.asname or node.name.partition(".")[0])
        elif type(node) is ast.Global or type(node) is ast.Nonlocal:
            bindings += node.names * 2
        elif type(node) is ast.MatchMapping:
            bindings.append(node.rest)
        elif "name" in node._fields:  # A `def`, a `class`, an `except ... as` or a pattern.
            bindings.append(vars(node)["name"])
    return {name for name, count in Counter(bindings).items() if name and count == 1}
