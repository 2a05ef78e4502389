"""Turn each `return` into a jump to the one place where the deferred calls run."""

import ast
from typing import Any

from goerr._functions.opencode.fragments import assign, def_line, local
from goerr._functions.opencode.source import Doubt, Function


class ReturnRewriter(ast.NodeTransformer):
    """`return x` becomes `returned = x; break`, out of a loop around the whole body.

    A `break` runs `finally` blocks and leaves `with` blocks just as `return` does. To get
    through the user's own loops, each has a flag that every way out of it sets.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._flags: list[str] = []  # Of the loops around the current node.
        self._loops = self._returns = 0

    def rewrite(self) -> None:
        self._function.body = self._visit_all(self._function.body)

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        self._returns += 1
        value = _constant(None, node) if node.value is None else self.visit(node.value)
        return [assign("returned", value), *self._break(True, node)]

    def visit_Break(self, node: ast.Break) -> list[ast.stmt]:
        return self._break(False, node)

    def visit_For(self, node: Any) -> list[ast.stmt]:
        self._loops += 1
        flag, returns = f"returning{self._loops}", self._returns
        orelse, node.orelse = node.orelse, []
        self._flags.append(flag)
        self.generic_visit(node)
        self._flags.pop()
        has_return = self._returns > returns
        node.orelse = self._visit_all(orelse)
        if not has_return:
            return [node]
        at = def_line(self._function)
        node.orelse.insert(0, assign(flag, _constant(False, at)))
        return [node, ast.copy_location(ast.If(local(flag, at), self._break(True, at), []), at)]

    visit_AsyncFor = visit_While = visit_For

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        final, node.finalbody = node.finalbody, []
        self.generic_visit(node)
        returns = self._returns
        node.finalbody = self._visit_all(final)
        if self._returns > returns:  # It would overwrite a value that may yet be returned.
            raise Doubt("it returns from a `finally` block")
        return node

    visit_TryStar = visit_Try

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node  # The inherited method is slow.

    def _break(self, returning: bool, at: ast.AST) -> list[ast.stmt]:
        flag = [assign(name, _constant(returning, at)) for name in self._flags[-1:]]
        return [*flag, ast.copy_location(ast.Break(), at)]

    def _visit_all(self, nodes: list[Any]) -> list[Any]:
        visited = []
        for node in nodes:
            result = self.visit(node)
            visited += result if type(result) is list else [result]
        return visited


def _constant(value: bool | None, at: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Constant(value), at)
