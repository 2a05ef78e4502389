"""What an expression stands for, in whichever module of the project that is defined."""

import ast

from goerr._vet.classes import (
    Classes,
    annotation_of,
    class_around,
    declared_type,
    first_annotation,
    is_property,
    receiver_of,
)
from goerr._vet.imports import Ambiguous, Imports, Source
from goerr._vet.meanings import Instance, Meaning
from goerr._vet.modules import Module, Modules
from goerr._vet.symbols import home_of, is_certain, latest_binding
from goerr._vet.tree import (
    Def,
    Function,
    Namespace,
    Tree,
    frame_of,
    last_name,
    owner,
    parent,
    returned_values,
)

_ENTERS = ("goerr.enter", "goerr.enter_async")
# Under these decorators, a call still gives what the function's return annotation says.
_KEEP_THE_CLASS = frozenset(
    {
        *("builtins.classmethod", "builtins.staticmethod", "goerr.gofunc", "goerr.raise_as"),
        *("functools.cache", "functools.lru_cache"),
    }
)


class Names:
    def __init__(self, modules: Modules) -> None:
        self._imports = Imports(modules)
        self.classes = Classes(self.resolve)
        self._members: dict[tuple[ast.ClassDef, str, bool], Meaning] = {}
        self._managers: dict[ast.expr, ast.ClassDef | str | None] = {}

    def resolve(self, node: ast.AST) -> Meaning:
        """Follow a name or attribute to what it stands for. Any other node stands for itself."""
        if type(node) is ast.Name:
            return owner(node).tree.settled.get(node.id) or self._name(node)
        return self._remembered(node) if type(node) is ast.Attribute else node

    def qualified(self, node: ast.AST) -> str:
        """The full name, such as `goerr.defer` or `builtins.print`, or "" if there is none.

        An instance's attribute is named after its class: `group.go` is `goerr.Group.go`.
        """
        meaning = self.resolve(node)
        return meaning if type(meaning) is str else ""

    def callee(self, node: ast.AST) -> ast.AST:
        """The `f` of `f(...)`, or of a name for that call; anything else is returned as it is."""
        meaning = self.resolve(node)
        return meaning.func if type(meaning) is ast.Call else node

    def applied(self, node: ast.AST) -> str:
        """The full name of a decorator or context manager, with or without arguments."""
        meaning = self.resolve(node)
        if type(meaning) is ast.Call:
            meaning = self.resolve(meaning.func)
        return meaning if type(meaning) is str else ""

    def function(self, node: ast.AST) -> Function | None:
        """The function or method of the project that `node` stands for."""
        meaning = self.resolve(node)
        return meaning if isinstance(meaning, Function) else None

    def class_of(self, node: ast.AST) -> ast.ClassDef | str | None:
        """The class of the object that `node` stands for."""
        return self._class_of(self.resolve(node))

    def member(self, cls: ast.ClassDef, name: str, inherited: bool = False) -> Meaning:
        """A method of the class, or an attribute that is annotated or assigned once."""
        key = cls, name, inherited
        if key not in self._members:
            bindings = self.classes.bindings(cls, name, inherited)
            if len(bindings) == 1 and not is_property(bindings[0]):
                return self._remembered(bindings[0])
            self._members[key] = self._declared(first_annotation(bindings))
        return self._members[key]

    def _name(self, name: ast.Name) -> Meaning:
        """Resolve a name that is not yet in its file's table of settled names."""
        here, spelling = owner(name), name.id
        tree = here.tree
        if spelling not in tree.unsettled:
            only = tree.top.bindings.get(spelling)
            meaning = self._remembered(only[0]) if only else self._global(tree, name, None)
            tree.settled[spelling] = meaning
            return meaning
        home = home_of(here, spelling)
        bindings = home.bindings.get(spelling, ())
        if len(bindings) == 1 and isinstance(home.node, Function):
            return self._remembered(bindings[0])
        return self._variable(name, home)

    def _global(self, tree: Tree, name: ast.Name, binding: ast.AST | None) -> Meaning:
        source = self._imports.global_source(tree, name.id, binding, name)
        return f"builtins.{name.id}" if source is None else self._follow(source)

    def _variable(self, name: ast.Name, home: Namespace) -> Meaning:
        """The meaning of a name that may depend on where it is read."""
        bindings = home.bindings.get(name.id, ())
        if len(bindings) > 1 and (declared := self._declared(declared_type(home, name.id))):
            return declared
        binding = latest_binding(name)
        if home.outer is None:
            meaning = self._global(home.tree, name, binding)
        elif binding and is_certain(binding, home.bindings[name.id], name):
            meaning = self._remembered(binding)
        else:
            return None
        # A function may run before or after any of the assignments to a variable outside it.
        may_differ = len(bindings) > 1 and home is not owner(name)
        return None if may_differ and self._is_an_object(meaning) else meaning

    def _is_an_object(self, meaning: Meaning) -> bool:
        """Whether this is an instance or a call's result. `f = boundary(f)` is still a function."""
        if isinstance(meaning, ast.Call):
            return self.applied(meaning.func) != "goerr.boundary"
        return isinstance(meaning, Instance)

    def _follow(self, source: Source) -> Meaning:
        if isinstance(source, (str, ast.FunctionDef, Module)):
            return source
        return None if isinstance(source, Ambiguous) else self._remembered(source)

    def _remembered(self, node: ast.AST) -> Meaning:
        """The meaning of a binding, or of an attribute that is read."""
        meanings: dict[ast.AST, Meaning] = owner(node).tree.meanings
        if node in meanings:
            return meanings[node]
        meanings[node] = None  # Ends circles such as `a = b; b = a`.
        try:
            meaning = meanings[node] = self._work_out(node)
        except RecursionError:
            del meanings[node]
            raise
        return meaning

    def _work_out(self, node: ast.AST) -> Meaning:
        if type(node) is ast.alias:
            return self._follow(self._imports.source(node))
        if type(node) is ast.Attribute and type(node.ctx) is ast.Load:
            return self._attribute(self.resolve(node.value), node.attr)
        if type(node) is ast.arg:
            return self._parameter(node)
        if type(node) is not ast.Name and type(node) is not ast.Attribute:
            return node
        statement = parent(node)
        if type(statement) is ast.Assign or type(statement) is ast.NamedExpr:
            return self.resolve(statement.value)
        if type(statement) is ast.AnnAssign:
            declared = self._declared(statement.annotation)
            return declared or self.resolve(statement.value or statement)
        if type(statement) is ast.withitem and (cls := self._entered(statement.context_expr)):
            return Instance(cls)
        return node

    def _parameter(self, parameter: ast.arg) -> Meaning:
        function = parent(parameter)
        if (cls := class_around(function)) and parameter is receiver_of(function):
            return cls if parameter.arg == "cls" else Instance(cls)
        return self._declared(annotation_of(parameter)) or parameter

    def _declared(self, annotation: ast.expr | None) -> Instance | None:
        """An instance of the annotated class, if that is the project's or goerr's."""
        cls = self.classes.named_by(annotation) if annotation else None
        if isinstance(cls, ast.ClassDef) or (cls and cls.startswith("goerr.")):
            return Instance(cls)
        return None

    def _attribute(self, holder: Meaning, name: str) -> Meaning:
        if type(holder) is str:
            return f"{holder}.{name}"
        if type(holder) is Module:
            return self._follow(self._imports.member(holder, name))
        cls = holder if type(holder) is ast.ClassDef else self._class_of(holder)
        if cls is None:
            return None
        if cls == "builtins.super" and isinstance(holder, ast.Call) and not holder.args:
            own = class_around(frame_of(holder))
            return self.member(own, name, inherited=True) if own else None
        if isinstance(cls, ast.ClassDef):
            return self.member(cls, name)
        return f"{cls}.{name}"

    def _class_of(self, meaning: Meaning) -> ast.ClassDef | str | None:
        if type(meaning) is Instance:
            return meaning.cls
        call = meaning.value if type(meaning) is ast.Await else meaning
        if type(call) is not ast.Call:
            return None
        made_by, is_awaited = self.resolve(call.func), call is not meaning
        if isinstance(made_by, Def):
            is_async = isinstance(made_by, ast.AsyncFunctionDef)
            return self._class_returned_by(made_by, call) if is_async == is_awaited else None
        cls = made_by if type(made_by) is str else self.classes.named_by(call.func)
        if cls in _ENTERS and call.args:
            return self._entered(call.args[0])
        return None if is_awaited else cls

    def _class_returned_by(self, function: Def, call: ast.Call) -> ast.ClassDef | str | None:
        """The class in its return annotation, unless a decorator may change the result."""
        decorators = map(self.applied, function.decorator_list)
        if not function.returns or not _KEEP_THE_CLASS.issuperset(decorators):
            return None
        if last_name(function.returns) == "Self" and isinstance(call.func, ast.Attribute):
            receiver = self.resolve(call.func.value)
            return receiver if isinstance(receiver, ast.ClassDef) else self._class_of(receiver)
        instance = self._declared(function.returns)
        return instance.cls if instance else None

    def _entered(self, manager: ast.expr) -> ast.ClassDef | str | None:
        """The class of the `x` in `with manager as x`, if `x` is the manager itself."""
        if manager not in self._managers:
            self._managers[manager] = None  # Ends circles such as `x = enter(x)`.
            cls = self.class_of(manager)
            if not isinstance(cls, ast.ClassDef) or self._enters_as_itself(cls):
                self._managers[manager] = cls
        return self._managers[manager]

    def _enters_as_itself(self, cls: ast.ClassDef) -> bool:
        method = self.member(cls, "__enter__") or self.member(cls, "__aenter__")
        if not isinstance(method, Def):
            return True
        return set(map(self.class_of, returned_values(method))) == {class_around(method)}
