"""A file as goerr sees it: its scopes, its uses of goerr and what they defer."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from goerr._vet.decorators import SCOPE_DECORATORS, may_wrap
from goerr._vet.names import Names, last_name
from goerr._vet.symbols import GOERR_NAMES, Symbols
from goerr._vet.tree import Def, Function, Tree, With

DEFERS = ("defer", "defer_on_raise")
ENTERS = ("enter", "enter_async")
STARTS = ("go", "Group.go", "run", "catch", "catch_async")

_SCOPE_BLOCKS = frozenset({"goerr.scope", "goerr.raise_as"})
_NEVER_RETURN = frozenset(
    {"goerr.panic", "goerr.goexit", "goerr.runtime.fatal", "sys.exit", "os._exit", "builtins.exit"}
)

Problems = Iterator[tuple[ast.expr | ast.stmt, str]]
"""What a rule yields: where each mistake is, and how to mend it."""


class Use(NamedTuple):
    """A call of one of goerr's names, or its use as a bare decorator."""

    name: str
    node: ast.expr
    subject: ast.AST | None  # The first argument, or the decorated function.


class Deferral(NamedTuple):
    use: Use
    target: ast.AST  # What will be called, without any `functools.partial` around it.
    function: Function | None  # Its definition, if this file has it.


class Program:
    def __init__(self, module: ast.Module) -> None:
        self.tree = Tree(module)
        self.symbols = Symbols(self.tree)
        self.names = Names(self.tree, self.symbols)
        self.scoped: set[ast.AST] = set()  # The functions whose calls get a scope.
        self.boundaries: set[Def] = set()
        self._uses: defaultdict[str, list[Use]] = defaultdict(list)
        self._calls: defaultdict[str, list[ast.Call]] = defaultdict(list)
        self._scopes: dict[ast.AST, ast.AST | None] = {}
        for call in self.tree.all(ast.Call):
            self._note_call(call)
        for holder in self.tree.inside:
            if isinstance(holder, Def):
                for decorator in holder.decorator_list:
                    self._note_decorator(decorator, holder)

    def uses(self, *names: str) -> list[Use]:
        return [use for name in names for use in self._uses.get(name, ())]

    def calls_of(self, functions: Collection[Def]) -> Iterator[tuple[ast.Call, Def]]:
        """The calls of these functions that no foreign decorator stands in the way of."""
        for name in {function.name for function in functions}:
            for call in self._calls.get(name, ()):
                callee = self.names.function(call.func)
                if isinstance(callee, Def) and callee in functions and self.is_plain(callee):
                    yield call, callee

    @cached_property
    def deferrals(self) -> list[Deferral]:
        deferrals = []
        for use in self.uses(*DEFERS):
            if target := use.subject:
                call = self.names.origin(target)
                if isinstance(call, ast.Call) and self.names.applied(call) == "functools.partial":
                    target = call.args[0] if call.args else target
                deferrals.append(Deferral(use, target, self.names.function(target)))
        return deferrals

    @cached_property
    def deferred(self) -> set[ast.AST]:
        """The functions that this file defers."""
        return {deferral.function for deferral in self.deferrals if deferral.function}

    @cached_property
    def pairs(self) -> dict[ast.expr, str]:
        """Each expression that gives a `(value, err)` pair, with the name of what it calls."""
        calls = [
            (use.node, use.name, use.name == "catch_async")
            for use in self.uses("catch", "catch_async")
        ]
        calls += [
            (call, boundary.name, isinstance(boundary, ast.AsyncFunctionDef))
            for call, boundary in self.calls_of(self.boundaries)
        ]
        pairs = {}
        for call, name, is_async in calls:
            if not is_async:
                pairs[call] = name
            elif isinstance(awaited := self.tree.parent[call], ast.Await):
                pairs[awaited] = name
        return pairs

    @cached_property
    def attributes(self) -> dict[str, list[ast.Attribute]]:
        attributes = defaultdict(list)
        for attribute in self.tree.all(ast.Attribute):
            attributes[attribute.attr].append(attribute)
        return attributes

    @cached_property
    def recovering(self) -> set[ast.AST]:
        """The frames that call `recover()` themselves."""
        return {self.tree.frame(use.node) for use in self.uses("recover")}

    def scope_of(self, node: ast.AST) -> ast.AST | None:
        """The `with` block or function that a scope verb at `node` would bind to."""
        if node not in self._scopes:
            frame = self.tree.frame(node)
            blocks = self.scope_blocks(node, frame)
            self._scopes[node] = blocks[0] if blocks else frame if frame in self.scoped else None
        return self._scopes[node]

    def scope_blocks(self, node: ast.AST, frame: ast.AST) -> list[With]:
        """The scope blocks that are open at `node`, innermost first."""
        if ast.withitem not in self.tree.inside[frame].by_kind:
            return []
        return [
            block
            for block, manager in self.managers(node, frame)
            if self.names.applied(manager) in _SCOPE_BLOCKS
        ]

    def managers(self, node: ast.AST, frame: ast.AST) -> Iterator[tuple[With, ast.expr]]:
        """The context managers that `frame` has entered on reaching `node`."""
        for ancestor, child in self.tree.climb(node, frame):
            if isinstance(ancestor, With):
                for item in ancestor.items:
                    if item is child:
                        break
                    yield ancestor, item.context_expr

    def is_plain(self, function: Function) -> bool:
        """Whether calling the function's name runs the function as it is written."""
        return isinstance(function, ast.Lambda) or not any(
            may_wrap(decorator, self.tree, self.names) for decorator in function.decorator_list
        )

    def raises(self, node: ast.AST) -> bool:
        """Whether this is a `raise`, or a call that never returns."""
        if isinstance(node, ast.Call):
            return self.names.qualified(node.func) in _NEVER_RETURN
        return isinstance(node, ast.Raise)

    def _note_call(self, call: ast.Call) -> None:
        spelling = last_name(call.func)
        self._calls[spelling].append(call)
        if spelling not in GOERR_NAMES and isinstance(call.func, ast.Attribute):
            return  # Most calls are of this kind, and need not be resolved.
        subject = call.args[0] if call.args else None
        name = self.names.qualified(call.func)
        if name.startswith("goerr."):
            self._note_use(name, call, subject)
        if subject and (name or self.names.applied(call.func)) in SCOPE_DECORATORS:
            self.scoped.add(self.names.function(subject) or subject)  # `gofunc(f)`, without `@`.

    def _note_decorator(self, decorator: ast.expr, function: Def) -> None:
        name = self.names.applied(decorator)
        if name in SCOPE_DECORATORS:
            self.scoped.add(function)
            if name == "goerr.boundary":
                self.boundaries.add(function)
        elif name.startswith("goerr.") and not isinstance(decorator, ast.Call):
            self._note_use(name, decorator, function)

    def _note_use(self, qualified: str, node: ast.expr, subject: ast.AST | None) -> None:
        name = qualified.removeprefix("goerr.")
        self._uses[name].append(Use(name, node, subject))
