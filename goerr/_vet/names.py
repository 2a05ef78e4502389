"""What an expression stands for: something imported, or something this file defines."""

import ast

from goerr._vet.symbols import Symbols
from goerr._vet.tree import Def, Function, Tree

_Assignment = ast.Assign | ast.AnnAssign
_MAX_HOPS = 16  # Ends cycles such as `a = b; b = a`.


class Names:
    def __init__(self, tree: Tree, symbols: Symbols) -> None:
        self._tree = tree
        self._symbols = symbols
        self._origins: dict[ast.AST, ast.AST] = {}

    def origin(self, node: ast.AST) -> ast.AST:
        """Follow a name through plain assignments to an import, definition or other expression.

        A name that nothing binds, such as a builtin, is its own origin.
        """
        if not isinstance(node, ast.Name):
            return node
        if node not in self._origins:
            self._origins[node] = self._follow(node)
        return self._origins[node]

    def qualified(self, node: ast.AST) -> str:
        """The full name, such as `goerr.defer` or `builtins.print`, or "" if there is none.

        An instance's attribute is named after its class: `group.go` is `goerr.Group.go`.
        """
        attributes = ""
        for _ in range(_MAX_HOPS):
            node = self.origin(node)
            if isinstance(node, ast.alias):
                return self._symbols.imported[node] + attributes
            if isinstance(node, ast.Attribute):
                attributes = f".{node.attr}{attributes}"
                node = node.value
            elif attributes and (maker := self._maker(node)):
                node = maker
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                return f"builtins.{node.id}{attributes}"
            else:
                break
        return ""

    def applied(self, node: ast.AST) -> str:
        """The full name of a decorator or context manager, with or without arguments."""
        return self.qualified(self.callee(node))

    def callee(self, node: ast.AST) -> ast.AST:
        """The `f` of `f(...)`, or of a name for that call; anything else is returned as it is."""
        origin = self.origin(node)
        return origin.func if isinstance(origin, ast.Call) else node

    def function(self, node: ast.AST) -> Function | None:
        """The function or method of this file that `node` stands for."""
        node = self.origin(node)
        if isinstance(node, ast.Attribute) and (cls := self._class_of(node.value)):
            node = self._symbols.bindings.get((self._tree.inside[cls], node.attr), [node])[-1]
        return node if isinstance(node, Function) else None

    def _follow(self, node: ast.AST) -> ast.AST:
        for _ in range(_MAX_HOPS):
            if not isinstance(node, ast.Name) or not (binding := self._symbols.binding(node)):
                break
            if isinstance(binding, ast.alias) and binding.name == "*":
                member = ast.alias(node.id)
                self._symbols.imported[member] = f"goerr.{node.id}"
                return member
            assignment = self._tree.parent[binding]
            if not isinstance(assignment, _Assignment) or not assignment.value:
                return binding
            node = assignment.value
        return node

    def _maker(self, instance: ast.AST) -> ast.AST | None:
        """The expression that names the class of `C()`, `with C() as x` or a parameter `x: C`."""
        if isinstance(instance, ast.arg):
            return instance.annotation
        if isinstance(item := self._tree.parent.get(instance), ast.withitem):
            instance = self.origin(item.context_expr)
        return instance.func if isinstance(instance, ast.Call) else None

    def _class_of(self, holder: ast.AST) -> ast.ClassDef | None:
        holder = self.origin(holder)
        method = self._tree.parent.get(holder)
        if (
            isinstance(holder, ast.arg)
            and holder.arg in ("self", "cls")
            and isinstance(method, Def)
        ):
            cls = self._tree.frame(method)
        else:
            cls = self.origin(self._maker(holder) or holder)
        return cls if isinstance(cls, ast.ClassDef) else None


def last_name(node: ast.AST) -> str:
    """How an expression ends as it is written: the `close` of `self.file.close`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
