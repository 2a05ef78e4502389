"""Which class an annotation names, and where a class gets each of its attributes."""

import ast
from collections.abc import Callable

from goerr._vet.meanings import Meaning
from goerr._vet.tree import (
    Def,
    Namespace,
    index,
    inside,
    is_none,
    last_name,
    once_per_file,
    owner,
    parent,
)

_EMPTY_BASES = frozenset({"abc.ABC", "builtins.object", "typing.Generic", "typing.Protocol"})
_QUALIFIERS = frozenset({"Annotated", "ClassVar", "Final", "Optional", "Union"})

Lineage = list[ast.ClassDef | None]
"""A class and its bases in the order of lookup. `None` is a base that vet cannot read."""


class Classes:
    def __init__(self, resolve: Callable[[ast.AST], Meaning]) -> None:
        self._resolve = resolve
        self._lineages: dict[ast.ClassDef, Lineage] = {}
        self._assignments: dict[ast.ClassDef, dict[str, list[ast.AST]]] = {}
        self._annotations: dict[ast.AST, ast.ClassDef | str | None] = {}

    def named_by(self, annotation: ast.AST) -> ast.ClassDef | str | None:
        """The one class, `None` aside, that an annotation allows."""
        if annotation not in self._annotations:
            self._annotations[annotation] = None  # An alias may refer to itself.
            self._annotations[annotation] = self._named_by(annotation)
        return self._annotations[annotation]

    def bindings(self, cls: ast.ClassDef, name: str, inherited: bool = False) -> list[ast.AST]:
        """What the class and its instances bind the attribute to, nearest class first.

        A method or class variable hides those of the bases. `inherited` is for `super()`.
        """
        found: list[ast.AST] = []
        hidden = False
        for base in self.lineage(cls)[inherited:]:
            if base is None:
                break
            found += self._assigned_to_self(base).get(name, ())
            if not hidden and (bindings := inside(base).bindings.get(name)):
                # The last `def` stands for its overloads, unless a branch chooses among them.
                is_method = isinstance(bindings[-1], Def) and parent(bindings[-1]) is base
                found += bindings[-1:] if is_method else bindings
                hidden = True
        return found

    def _named_by(self, annotation: ast.AST) -> ast.ClassDef | str | None:
        meaning = self._resolve(annotation)
        if meaning is None or isinstance(meaning, (str, ast.ClassDef)):
            return meaning
        if type(meaning) is ast.Subscript:
            generic, inner = last_name(meaning.value), meaning.slice
            if generic not in _QUALIFIERS:
                return self.named_by(meaning.value)
            members = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            members = members[:1] if generic == "Annotated" else members
        elif type(meaning) is ast.BinOp:
            members = [meaning.left, meaning.right]
        elif type(meaning) is ast.Constant and isinstance(meaning.value, str):
            members = unquote(meaning)
        else:
            return None
        members = [member for member in members if not is_none(member)]
        return self.named_by(members[0]) if len(members) == 1 else None

    def lineage(self, cls: ast.ClassDef) -> Lineage:
        if cls not in self._lineages:
            self._lineages[cls] = [cls, None]  # Classes in broken code may inherit in a circle.
            every: Lineage = [cls]
            for expression in cls.bases:
                base = self.named_by(expression)
                if isinstance(base, ast.ClassDef):
                    every += self.lineage(base)
                elif base not in _EMPTY_BASES:
                    every.append(None)
            # As in Python, a base that several classes share comes after the last of them.
            last = {base: position for position, base in enumerate(every)}
            self._lineages[cls] = [
                base for position, base in enumerate(every) if not base or last[base] == position
            ]
        return self._lineages[cls]

    def _assigned_to_self(self, cls: ast.ClassDef) -> dict[str, list[ast.AST]]:
        if cls not in self._assignments:
            found = self._assignments[cls] = {}
            for method in inside(cls).nested:
                receiver = receiver_of(method.node)
                for namespace in method.within() if receiver else ():
                    for node in namespace.all(ast.Attribute):
                        if type(node.ctx) is ast.Store and _is_name(node.value, receiver):
                            found.setdefault(node.attr, []).append(node)
        return self._assignments[cls]


def class_around(method: ast.AST) -> ast.ClassDef | None:
    namespace = inside(method).outer
    cls = namespace.node if namespace else None
    return cls if type(cls) is ast.ClassDef and isinstance(method, Def) else None


def receiver_of(method: ast.AST) -> ast.arg | None:
    """The `self` or `cls` parameter, if this is a method that has one."""
    if not isinstance(method, Def) or not class_around(method):
        return None
    if "staticmethod" in map(last_name, method.decorator_list):
        return None
    parameters = method.args.posonlyargs or method.args.args
    return parameters[0] if parameters else None


@once_per_file
def declared_type(home: Namespace, name: str) -> ast.expr | None:
    return first_annotation(home.bindings[name])


def first_annotation(bindings: list[ast.AST]) -> ast.expr | None:
    return next(filter(None, map(annotation_of, bindings)), None)


def annotation_of(binding: ast.AST) -> ast.expr | None:
    """The declared type of a parameter, variable, attribute or property."""
    holder = parent(binding)
    if isinstance(binding, ast.arg):
        assert isinstance(holder, (Def, ast.Lambda))
        is_starred = binding is holder.args.vararg or binding is holder.args.kwarg
        return None if is_starred else binding.annotation
    if isinstance(holder, ast.AnnAssign):
        return holder.annotation
    return binding.returns if isinstance(binding, Def) and is_property(binding) else None


def is_property(binding: ast.AST) -> bool:
    decorators = binding.decorator_list if isinstance(binding, Def) else []
    return any(last_name(each).endswith("property") for each in decorators)


def _is_name(node: ast.expr, parameter: ast.arg | None) -> bool:
    return parameter is not None and isinstance(node, ast.Name) and node.id == parameter.arg


def unquote(quoted: ast.Constant) -> list[ast.expr]:
    """Parse an annotation in quotes, whose names may be defined further down."""
    try:
        expression = ast.parse(str(quoted.value).strip(), mode="eval")
    except (SyntaxError, ValueError, MemoryError):
        return []
    here = owner(quoted)
    # A namespace of its own keeps the new nodes out of those that the rules search.
    index(expression, [expression.body], Namespace(expression, here, here.tree))
    return [expression.body]
