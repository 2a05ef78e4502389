"""What the decorators on a function do to it."""

import ast

from goerr._vet.names import Names
from goerr._vet.tree import Def, Tree

SCOPE_DECORATORS = frozenset({"goerr.gofunc", "goerr.boundary", "goerr.raise_as"})

# These hand back the function they were given, or are ones that goerr sees through.
_TRANSPARENT = SCOPE_DECORATORS | {
    *("goerr.defer", "goerr.defer_on_raise", "builtins.staticmethod", "builtins.classmethod"),
    *("abc.abstractmethod", "functools.wraps", "click.argument", "click.option"),
    *(
        f"{module}.{mark}"
        for module in ("typing", "typing_extensions")
        for mark in ("final", "no_type_check", "overload", "override")
    ),
}


def may_wrap(decorator: ast.expr, tree: Tree, names: Names) -> bool:
    """Whether the decorator may put something else in the function's place."""
    name = names.applied(decorator)
    if name in _TRANSPARENT or name.startswith("pytest.mark."):
        return False
    definition = names.function(names.callee(decorator))
    if not isinstance(definition, Def):
        return True
    returned = _returned(definition, tree, names)
    if isinstance(decorator, ast.Call):  # A factory: what it returns is the decorator.
        returned = [
            result
            for made in returned
            for result in (_returned(made, tree, names) if isinstance(made, Def) else [made])
        ]
    return not (returned and all(isinstance(result, ast.arg) for result in returned))


def _returned(function: Def, tree: Tree, names: Names) -> list[ast.AST]:
    returns = tree.inside[function].all(ast.Return)
    return [names.origin(statement.value or statement) for statement in returns]
