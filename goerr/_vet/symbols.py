"""Which variable a name refers to, by Python's scoping rules, and where it is bound and read."""

import ast
from bisect import bisect_right
from collections import defaultdict
from typing import Any

from goerr._vet.tree import Comprehension, Namespace, Tree, end, start

# The public names that the rules ask about.
GOERR_NAMES = {
    *("gofunc", "scope", "defer", "defer_on_raise", "enter", "enter_async", "named_result"),
    *("panic", "recover", "goexit", "go", "run", "Group"),
    *("boundary", "raise_as", "catch", "catch_async", "must", "errors"),
}
_BINDER_FIELDS = {
    ast.arg: "arg",
    ast.FunctionDef: "name",
    ast.AsyncFunctionDef: "name",
    ast.ClassDef: "name",
    ast.ExceptHandler: "name",
    ast.MatchAs: "name",
    ast.MatchStar: "name",
    ast.MatchMapping: "rest",
}

Variable = tuple[Namespace, str]


class Symbols:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.imported: dict[ast.AST, str] = {}  # From each `alias` to the dotted name it binds.
        self.bindings: dict[Variable, list[ast.AST]] = {}
        self._redirected: dict[Variable, Namespace] = {}  # By `global` and `nonlocal`.
        self._spellings: dict[Namespace, defaultdict[str, list[ast.Name]]] = {}
        for namespace in tree.inside.values():
            self._declare(namespace)
        for bindings in self.bindings.values():
            if len(bindings) > 1:
                bindings.sort(key=self._takes_effect)

    def variable(self, name: ast.Name) -> Variable:
        """The variable that `name` refers to. A builtin is a global that nothing binds."""
        return self._home(self._tree.owner[name], name.id), name.id

    def binding(self, name: ast.Name) -> ast.AST | None:
        """The binding that `name` sees: the latest before it, or the last if it runs later."""
        here = self._tree.owner[name]
        home = self._home(here, name.id)
        bindings = self.bindings.get((home, name.id), ())
        seen = len(bindings)
        if home is here:
            seen = bisect_right(bindings, start(name), key=self._takes_effect)
        return bindings[seen - 1] if seen else None

    def reads(self, namespace: Namespace, name: str) -> list[ast.Name]:
        """Every read, closures included, of the variable that `name` is in `namespace`."""
        home = self._home(namespace, name)
        if home not in self._spellings:
            spellings = self._spellings[home] = defaultdict[str, list[ast.Name]](list)
            for inner in self._tree.within(home):
                for node in inner.by_kind.get(ast.Name, ()):
                    spellings[node.id].append(node)
        return [
            node
            for node in self._spellings[home][name]
            if type(node.ctx) is ast.Load and self.variable(node) == (home, name)
        ]

    def _home(self, namespace: Namespace, name: str) -> Namespace:
        home = namespace
        while home.outer is not None:
            if home is namespace or type(home.node) is not ast.ClassDef:
                if (home, name) in self.bindings:
                    break
                if self._redirected and (home, name) in self._redirected:
                    return self._redirected[home, name]
            home = home.outer
        return home

    def _takes_effect(self, binding: ast.AST) -> tuple[int, int]:
        parent = self._tree.parent[binding]
        if isinstance(parent, ast.Assign):  # `f = gofunc(f)` reads the old `f`.
            return end(parent)
        return start(parent if isinstance(parent, Comprehension) else binding)

    def _declare(self, namespace: Namespace) -> None:
        nodes = namespace.by_kind
        for statement in nodes.get(ast.Global, ()):
            for name in statement.names:
                self._redirected[namespace, name] = self._tree.top
        for statement in nodes.get(ast.Nonlocal, ()):
            for name in statement.names:
                self._redirected[namespace, name] = self._home(namespace, name)
        for node in nodes.get(ast.Name, ()):
            if type(node.ctx) is not ast.Load:
                self._bind(namespace, node.id, node)
        for kind in nodes.keys() & _BINDER_FIELDS.keys():
            for node in nodes[kind]:
                self._bind(namespace, getattr(node, _BINDER_FIELDS[kind]), node)
        for alias in nodes.get(ast.alias, ()):
            self._import(namespace, alias, self._tree.parent[alias])

    def _import(self, namespace: Namespace, alias: ast.alias, statement: Any) -> None:
        if isinstance(statement, ast.Import):
            package = alias.name.partition(".")[0]
            self.imported[alias] = alias.name if alias.asname else package
            self._bind(namespace, alias.asname or package, alias)
            return
        module = "." * statement.level + (statement.module or "")
        self.imported[alias] = f"{module}.{alias.name}"
        star = self.imported[alias] == "goerr.*"
        for name in GOERR_NAMES if star else [alias.asname or alias.name]:
            self._bind(namespace, name, alias)

    def _bind(self, namespace: Namespace, name: str, binding: ast.AST) -> None:
        if type(self._tree.parent[binding]) is ast.NamedExpr:
            while isinstance(namespace.node, Comprehension):
                namespace = self._tree.owner[namespace.node]
        if self._redirected:
            namespace = self._redirected.get((namespace, name), namespace)
        self.bindings.setdefault((namespace, name), []).append(binding)
