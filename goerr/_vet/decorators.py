"""What the decorators on a function do to it."""

import ast
from dataclasses import dataclass

from goerr._vet.names import Names
from goerr._vet.tree import Def, Function, inside

SCOPE_DECORATORS = frozenset({"goerr.gofunc", "goerr.boundary", "goerr.raise_as"})
MANAGER_DECORATORS = frozenset({"contextlib.contextmanager", "contextlib.asynccontextmanager"})

# These hand back the function they were given, or are ones that goerr sees through.
_TRANSPARENT = SCOPE_DECORATORS | {
    *("goerr.defer", "goerr.defer_on_raise", "builtins.staticmethod", "builtins.classmethod"),
    *("abc.abstractmethod", "functools.wraps", "types.coroutine"),
    *("click.argument", "click.option"),
    *(
        f"{module}.{mark}"
        for module in ("typing", "typing_extensions")
        for mark in ("final", "no_type_check", "overload", "override")
    ),
}
# These wrap the function, but its callers still get what it returns.
_KEEP_THE_RESULT = frozenset(
    {
        *("functools.cache", "functools.lru_cache", "beartype.beartype", "typeguard.typechecked"),
        *("django.db.transaction.atomic", "stamina.retry", "tenacity.retry"),
    }
)


@dataclass(slots=True)
class Decoration:
    names: list[str]  # The full name of each decorator, from the top down, or "".
    is_scoped: bool
    is_boundary: bool
    is_plain: bool  # Calling its name runs the function as it is written.
    gives_pair: bool  # It is a boundary, and no decorator above that changes the result.


_UNDECORATED = Decoration([], is_scoped=False, is_boundary=False, is_plain=True, gives_pair=False)


class Decorators:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._decorations: dict[Def, Decoration] = {}

    def on(self, function: Function) -> Decoration:
        if isinstance(function, ast.Lambda) or not function.decorator_list:
            return _UNDECORATED
        if function not in self._decorations:
            self._decorations[function] = self._work_out(function)
        return self._decorations[function]

    def may_wrap(self, decorator: ast.expr) -> bool:
        """Whether the decorator may put something else in the function's place."""
        name = self._names.applied(decorator)
        if name in _TRANSPARENT or name.startswith("pytest.mark."):
            return False
        definition = self._names.function(self._names.callee(decorator))
        if not isinstance(definition, Def):
            return True
        returned = self._returned(definition)
        if isinstance(self._names.resolve(decorator), ast.Call):
            # It is a factory, and what it returns is the decorator.
            returned = [
                result
                for made in returned
                for result in (self._returned(made) if isinstance(made, Def) else [made])
            ]
        return not _are_parameters(returned)

    def hands_back_its_argument(self, function: Def) -> bool:
        return _are_parameters(self._returned(function))

    def _work_out(self, function: Def) -> Decoration:
        names: list[str] = []
        is_plain = keeps_result = True
        gives_pair = False
        for decorator in function.decorator_list:
            names.append(name := self._names.applied(decorator))
            if name == "goerr.boundary":
                gives_pair = gives_pair or keeps_result
            elif name not in _TRANSPARENT and self.may_wrap(decorator):
                is_plain = False
                keeps_result = keeps_result and name in _KEEP_THE_RESULT
        is_scoped = not SCOPE_DECORATORS.isdisjoint(names)
        return Decoration(names, is_scoped, "goerr.boundary" in names, is_plain, gives_pair)

    def _returned(self, function: Def) -> list[object]:
        returns = inside(function).all(ast.Return)
        return [self._names.resolve(statement.value or statement) for statement in returns]


def _are_parameters(returned: list[object]) -> bool:
    return bool(returned) and all(isinstance(result, ast.arg) for result in returned)
