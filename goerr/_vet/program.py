"""A file as goerr sees it: its scopes, its uses of goerr, what they defer and its pairs."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from goerr._vet.decorators import SCOPE_DECORATORS, Decorators
from goerr._vet.meanings import Meaning
from goerr._vet.names import Names
from goerr._vet.symbols import reads
from goerr._vet.tree import (
    Def,
    Function,
    Tree,
    frame_of,
    inside,
    last_name,
    open_items,
    owner,
    parent,
)

DEFERS = ("defer", "defer_on_raise")
ENTERS = ("enter", "enter_async")
STARTS = ("go", "Group.go", "run", "catch", "catch_async")

_VERBS = frozenset({*DEFERS, *ENTERS, "named_result"})
_SCOPE_BLOCKS = frozenset({"goerr.scope", "goerr.raise_as"})

Problems = Iterator[tuple[ast.expr | ast.stmt, str]]
"""What a rule yields: where each mistake is, and how to mend it."""


@dataclass(slots=True, eq=False)
class Use:
    """A call of one of goerr's names, or its use as a bare decorator."""

    name: str
    node: ast.expr
    subject: ast.AST | None  # The first argument, or the decorated function.
    frame: ast.AST  # The function, class or module that runs it.
    scope: ast.AST | None = None  # For a verb, the `with` block or function that it binds to.


def block_for(use: Use) -> str:
    """Spell the block that would give this verb a scope. Only an async one can await cleanup."""
    return "`async with scope():`" if type(use.frame) is ast.AsyncFunctionDef else "`with scope():`"


@dataclass(slots=True, eq=False)
class Deferral:
    use: Use
    target: ast.AST  # What is deferred, without any `functools.partial` around it.
    function: Function | None  # Its definition, if the project has it.
    called: ast.AST  # The `f` if the target is `lambda: f(x)`, and otherwise the target.
    callee: Meaning  # What `called` stands for.


class Pair(NamedTuple):
    """Where a `(value, err)` pair comes from."""

    name: str  # The boundary, `catch` or `catch_async`.
    function: Function | None  # Whose result it holds, if the project has the definition.


class Program:
    def __init__(self, tree: Tree, names: Names, decorators: Decorators) -> None:
        self.tree = tree
        self.names = names
        self.decorators = decorators
        self.decorated: list[Def] = []
        self.scoped: set[ast.AST] = set()  # The functions whose calls get a scope.
        self.boundaries: set[Def] = set()
        self.calls: list[tuple[ast.Call, Def]] = []  # Of functions that the project defines.
        self.pairs: dict[ast.expr, Pair] = {}
        self.unawaited_pairs: list[ast.Call] = []
        self.verbs: list[Use] = []  # The uses that need a scope, such as `defer` and `enter`.
        self.deferrals: list[Deferral] = []
        self.deferred: set[Function] = set()
        self.scope_items: set[ast.withitem] = set()  # Those that open a scope.
        self._uses: dict[str, list[Use]] = {}
        self._callers: set[tuple[ast.AST, str]] = set()  # The frame and name of each use.
        self._handed_on: dict[tuple[Def, tuple[str, ...]], bool] = {}
        for namespace in tree.namespaces:
            self._note_calls(namespace.all(ast.Call))
            if isinstance(function := namespace.node, Def) and function.decorator_list:
                self._note_decorators(function)
        if self._uses:
            self._note_scopes()

    def uses(self, *names: str) -> list[Use]:
        found: list[Use] = []
        for name in names:
            if name in self._uses:
                found += self._uses[name]
        return found

    def scope_of(self, use: Use) -> ast.AST | None:
        """The innermost `with` block or function around the use that has a scope."""
        if self.scope_items:
            for item in open_items(use.node, use.frame):
                if item in self.scope_items:
                    return parent(item)
        return use.frame if use.frame in self.scoped else None

    def needs_scope(self, function: Def) -> bool:
        return function in self._scopes_in_use

    def calls_verb(self, function: Function, verb: str) -> bool:
        """Whether a function, of any module, itself calls goerr's `verb`."""
        namespace = inside(function)
        if namespace.tree is self.tree:
            return (function, verb) in self._callers
        # The text is searched first, as resolving a call may load yet another module.
        return verb in namespace.tree.source and any(
            self.names.qualified(call.func) == f"goerr.{verb}" for call in namespace.all(ast.Call)
        )

    def references(self, function: Def) -> Sequence[ast.expr]:
        """Where this file may name one of its own functions."""
        home = owner(function)
        if isinstance(home.node, ast.ClassDef):
            return self._attributes.get(function.name, [])
        return reads(home, function.name)

    def hands_on(self, function: Def, but_to: tuple[str, ...]) -> bool:
        """Whether the file uses the function as a value, other than as what these verbs call."""
        if (function, but_to) not in self._handed_on:
            references = self.references(function)
            answer = not all(self._is_only_called(each, but_to) for each in references)
            self._handed_on[function, but_to] = answer
        return self._handed_on[function, but_to]

    def _is_only_called(self, reference: ast.expr, verbs: tuple[str, ...]) -> bool:
        call = parent(reference)
        if not isinstance(call, ast.Call):
            return False
        verb = self.names.qualified(call.func).removeprefix("goerr.")
        return reference is call.func or (verb in verbs and [reference] == call.args[:1])

    @cached_property
    def subjects(self) -> set[ast.AST | None]:
        """What is passed to `defer`, `go` and the like, for them to call."""
        return {use.subject for use in self.uses(*DEFERS, *STARTS)}

    @cached_property
    def callees(self) -> set[Def]:
        return {callee for _, callee in self.calls}

    @cached_property
    def _scopes_in_use(self) -> set[ast.AST | None]:
        return {use.scope for use in self.verbs}

    @cached_property
    def _attributes(self) -> dict[str, list[ast.Attribute]]:
        attributes: dict[str, list[ast.Attribute]] = {}
        for attribute in self.tree.all(ast.Attribute):
            attributes.setdefault(attribute.attr, []).append(attribute)
        return attributes

    def _note_calls(self, calls: Sequence[ast.Call]) -> None:
        # Inner calls come first, so that resolving `a().b().c()` does not recurse down the chain.
        for call in reversed(calls):
            callee = self.names.resolve(call.func)
            if type(callee) is str:
                if callee.startswith("goerr."):
                    self._note_use(callee, call, call.args[0] if call.args else None)
            elif isinstance(callee, Def):
                self.calls.append((call, callee))
                if self.decorators.on(callee).gives_pair:
                    self._note_pair(call, Pair(callee.name, callee), _is_async(callee))
            elif type(callee) is ast.Call:
                self._note_call_of_a_result(call, callee)

    def _note_call_of_a_result(self, call: ast.Call, made: ast.Call) -> None:
        """Note `raise_as(E)(f)`, and a call of `save` after `save = boundary(f)`."""
        maker = self.names.applied(made.func)
        if maker not in SCOPE_DECORATORS:
            return
        function = self.names.function(made.args[0]) if made.args else None
        if function is None:
            if call.args:
                self._note_scoped(call.args[0])
        elif maker == "goerr.boundary":
            pair = Pair(last_name(call.func) or "boundary", function)
            self._note_pair(call, pair, _is_async(function))

    def _note_decorators(self, function: Def) -> None:
        self.decorated.append(function)
        decoration = self.decorators.on(function)
        if decoration.is_scoped:
            self.scoped.add(function)
        if decoration.is_boundary:
            self.boundaries.add(function)
        for decorator, name in zip(function.decorator_list, decoration.names, strict=True):
            if name.startswith("goerr.defer") and not isinstance(decorator, ast.Call):
                self._note_use(name, decorator, function)

    def _note_use(self, qualified: str, node: ast.expr, subject: ast.AST | None) -> None:
        name = qualified.removeprefix("goerr.")
        use = Use(name, node, subject, frame_of(node))
        self._uses.setdefault(name, []).append(use)
        self._callers.add((use.frame, name))
        if name in _VERBS:
            self.verbs.append(use)
        if subject is None:
            return
        if name in DEFERS:
            self._note_deferral(use, subject)
        elif name in ("catch", "catch_async") and isinstance(node, ast.Call):
            self._note_pair(node, Pair(name, self.names.function(subject)), name == "catch_async")
        elif name in ("gofunc", "boundary"):  # `gofunc(f)`, without `@`.
            self._note_scoped(subject)

    def _note_scopes(self) -> None:
        """Bind each verb to its scope. This comes last, as `gofunc(f)` may stand below `f`."""
        for item in self.tree.all(ast.withitem):
            if self.names.applied(item.context_expr) in _SCOPE_BLOCKS:
                self.scope_items.add(item)
        for use in self.verbs:
            use.scope = self.scope_of(use)

    def _note_scoped(self, subject: ast.AST) -> None:
        function = self.names.function(subject)
        if function and inside(function).tree is self.tree:
            self.scoped.add(function)

    def _note_deferral(self, use: Use, target: ast.AST) -> None:
        meaning = self.names.resolve(target)
        if (
            type(meaning) is ast.Call
            and meaning.args
            and self.names.applied(meaning) == "functools.partial"
        ):
            target = meaning.args[0]
            meaning = self.names.resolve(target)
        called, function = target, None
        if isinstance(meaning, Function):
            function = meaning
            self.deferred.add(function)
            if type(function.body) is ast.Call:
                called = function.body.func
                meaning = self.names.resolve(called)
        self.deferrals.append(Deferral(use, target, function, called, meaning))

    def _note_pair(self, call: ast.Call, pair: Pair, is_async: bool) -> None:
        if not is_async:
            self.pairs[call] = pair
        elif isinstance(awaited := parent(call), ast.Await):
            self.pairs[awaited] = pair
        else:
            self.unawaited_pairs.append(call)


def _is_async(function: Function) -> bool:
    return isinstance(function, ast.AsyncFunctionDef)
