"""Turn each `return` into a jump to the one place where the deferred calls run."""

import ast
from typing import TypeAlias, TypeVar

from goerr._functions.opencode.fragments import assign, constant, def_line, local
from goerr._functions.opencode.layout import Layout
from goerr._functions.opencode.source import Doubt, Function

Loop: TypeAlias = ast.For | ast.AsyncFor | ast.While
N = TypeVar("N", bound=ast.AST)


class ReturnRewriter(ast.NodeTransformer):
    """`return x` becomes `result = x; break`, out of a loop around the whole body.

    A `break` runs `finally` blocks and leaves `with` blocks just as `return` does. To get
    through the user's own loops, each has a flag that every way out of it sets.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._begin_scope()

    def _begin_scope(self) -> None:
        self._flags: list[str] = []  # Of the loops around the current node.
        self._layout = Layout()
        self._loops = 0
        self._returns: list[ast.Assign] = []  # Each `result = x` so far.

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        value = constant(None, node) if node.value is None else self.visit(node.value)
        self._returns.append(assign("result", value))
        return [self._returns[-1], *self._break(True, node)]

    def visit_Break(self, node: ast.Break) -> list[ast.stmt]:
        return self._break(False, node)

    def visit_For(self, node: Loop) -> list[ast.stmt]:
        self._loops += 1
        flag, returns = f"returning{self._loops}", len(self._returns)
        orelse, node.orelse = node.orelse, []
        self._flags.append(flag)
        self.generic_visit(node)
        self._flags.pop()
        has_return = len(self._returns) > returns
        node.orelse = self._visit_all(orelse)
        if not has_return:
            return [node]
        self._layout.temporaries.add(flag)
        at = def_line(self._function)
        node.orelse.insert(0, assign(flag, constant(False, at)))
        return [node, ast.copy_location(ast.If(local(flag, at), self._break(True, at), []), at)]

    visit_AsyncFor = visit_While = visit_For

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        final, node.finalbody, earlier = node.finalbody, [], len(self._returns)
        self.generic_visit(node)
        self._layout.may_abort_return |= len(self._returns) > earlier
        returns = len(self._returns)
        node.finalbody = self._visit_all(final)
        if len(self._returns) > returns:  # It would overwrite a value that may yet be returned.
            raise Doubt("it returns from a `finally` block")
        return node

    visit_TryStar = visit_Try

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node  # The inherited method is slow.

    def _break(self, returning: bool, at: ast.AST) -> list[ast.stmt]:
        self._layout.temporaries.update(self._flags[-1:])
        flag = [assign(name, constant(returning, at)) for name in self._flags[-1:]]
        return [*flag, ast.copy_location(ast.Break(), at)]

    def _visit_all(self, nodes: list[N]) -> list[N]:
        visited = []
        for node in nodes:
            result = self.visit(node)
            visited += result if type(result) is list else [result]
        return visited
