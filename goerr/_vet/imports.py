"""Follow an import to the binding in another module that it takes its value from."""

import ast

from goerr._vet.modules import Module, Modules
from goerr._vet.symbols import is_certain, mentions
from goerr._vet.tree import Tree, owner, parent, start

# What `from goerr import *` brings, of the names that the rules ask about.
GOERR_NAMES = frozenset(
    {
        *("gofunc", "scope", "defer", "defer_on_raise", "enter", "enter_async", "named_result"),
        *("panic", "recover", "goexit", "go", "run", "Group", "Chan"),
        *("boundary", "raise_as", "catch", "catch_async", "must", "errors", "runtime"),
    }
)


class Ambiguous:
    """The answer for a name that is bound in more than one way, depending on what runs."""


AMBIGUOUS = Ambiguous()

Source = ast.AST | Module | str | Ambiguous
"""A binding that is still to be followed, a module, or a full name outside the project."""


class Imports:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._listed: dict[Tree, frozenset[str] | None] = {}
        self._starred: dict[tuple[Tree, str, ast.AST | None], Source | None] = {}

    def source(self, alias: ast.alias) -> Source:
        """What an import binds its name to."""
        statement = parent(alias)
        if not isinstance(statement, ast.ImportFrom):
            dotted = alias.name if alias.asname else alias.name.partition(".")[0]
            return self._modules.find(owner(alias).tree, 0, dotted)
        module = self._module(statement)
        if isinstance(module, str):
            return f"{module}.{alias.name}"
        return self.member(module, alias.name, asker=alias)

    def member(self, module: Module, name: str, asker: ast.alias | None = None) -> Source:
        """What `module.name` is: a global of the module, or else a submodule."""
        if tree := self._modules.tree_of(module):
            found = self.global_source(tree, name, _last_binding(tree, name), None)
            # In a package's `__init__.py`, `from . import x` does not mean its own `x`.
            if found is not None and found is not asker:
                return found
        return self._modules.child(module, name) or module.prefix + name

    def global_source(
        self, tree: Tree, name: str, binding: ast.AST | None, use: ast.Name | None
    ) -> Source | None:
        """What a global is: its `binding`, unless a later `import *` brings the same name."""
        if tree.star_imports:
            key = tree, name, binding
            if key not in self._starred:
                self._starred[key] = self._search_star_imports(tree, name, binding)
            if self._starred[key] is not None:
                return self._starred[key]
        if binding is None or is_certain(binding, tree.top.bindings[name], use):
            return binding
        return AMBIGUOUS

    def _search_star_imports(self, tree: Tree, name: str, own: ast.AST | None) -> Source | None:
        """Search depth first and latest first. Modules may import each other in a circle."""
        seen = {tree}
        pending = _stars_after(own, tree, certain=True)
        while pending:
            node, certain = pending.pop()
            if not isinstance(node, ast.ImportFrom):
                certain = certain and is_certain(node, owner(node).tree.top.bindings[name], None)
                return node if certain else AMBIGUOUS
            module = self._module(node)
            if module == "goerr" and name in GOERR_NAMES:
                return f"goerr.{name}"
            other = None if isinstance(module, str) else self._modules.tree_of(module)
            if other is None or other in seen or not self._exports(other, name):
                continue
            seen.add(other)
            assert isinstance(module, Module)
            if binding := _last_binding(other, name):
                pending.append((binding, certain))
            elif self._listed[other] and (submodule := self._modules.child(module, name)):
                return submodule
            # Skip the module's own `import *` lines if an earlier search found nothing in them.
            if (other, name, binding) not in self._starred or self._starred[other, name, binding]:
                pending += _stars_after(binding, other, certain)
        if own is None:  # Nothing that was searched has the name, so none need be searched again.
            self._starred.update(dict.fromkeys((each, name, None) for each in seen))
        return None

    def _module(self, statement: ast.ImportFrom) -> Module | str:
        return self._modules.find(owner(statement).tree, statement.level, statement.module or "")

    def _exports(self, tree: Tree, name: str) -> bool:
        if tree not in self._listed:
            self._listed[tree] = _names_in_all(tree)
        listed = self._listed[tree]
        return not name.startswith("_") if listed is None else name in listed


def _last_binding(tree: Tree, name: str) -> ast.AST | None:
    bindings = tree.top.bindings.get(name)
    return bindings[-1] if bindings else None


def _stars_after(binding: ast.AST | None, tree: Tree, certain: bool) -> list[tuple[ast.AST, bool]]:
    """The `import *` statements that could replace `binding`, and whether each is sure to run."""
    return [
        (statement, certain and parent(statement) is tree.top.node)
        for statement in sorted(map(parent, tree.star_imports), key=start)
        if binding is None or start(statement) > start(binding)
    ]


def _names_in_all(tree: Tree) -> frozenset[str] | None:
    """The names in `__all__`, or `None` if the module has none or computes it."""
    if "__all__" not in tree.top.bindings:
        return None
    names = set()
    for mention in mentions(tree.top, "__all__"):
        value = getattr(parent(mention), "value", None)
        if not isinstance(value, (ast.List, ast.Tuple)):
            return None
        for item in value.elts:
            if not isinstance(item, ast.Constant):
                return None
            names.add(str(item.value))
    return frozenset(names)
