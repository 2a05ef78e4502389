"""Index a syntax tree in one walk, so that rules can start from the few nodes they care about."""

import ast
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar, TypeVarTuple

Def = ast.FunctionDef | ast.AsyncFunctionDef
Function = Def | ast.Lambda
InlineComprehension = ast.ListComp | ast.SetComp | ast.DictComp
Comprehension = InlineComprehension | ast.GeneratorExp
Loop = ast.For | ast.AsyncFor | ast.While
With = ast.With | ast.AsyncWith
Position = tuple[int, int]

_Node = TypeVar("_Node", bound=ast.AST)
_Answer = TypeVar("_Answer")
_Rest = TypeVarTuple("_Rest")

_INLINE = frozenset(InlineComprehension.__args__)
_OPENS_NAMESPACE = frozenset((Function | Comprehension | ast.ClassDef).__args__)
_LEAVES = frozenset({ast.Constant, ast.arg, ast.alias})
_UNVISITED_FIELDS = frozenset({"arg", "ctx", "level", "module", "op", "ops", "type_comment"})
# The fields that may hold children, for each kind of node.
_FIELDS = {
    kind: [field for field in kind._fields if field not in _UNVISITED_FIELDS]
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
# The field that holds the name which a node binds.
_BINDERS: dict[type, str] = {
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), "name"),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar), "name"),
    ast.MatchMapping: "rest",
}


class Namespace:
    """The nodes that a module, class, function or comprehension runs, without nested ones."""

    __slots__ = (
        "bindings", "by_kind", "frame", "names", "nested", "node", "outer", "redirected", "tree",
    )  # fmt: skip

    def __init__(self, node: ast.AST, outer: "Namespace | None", tree: "Tree") -> None:
        self.node = node
        self.outer = outer
        self.tree = tree
        self.frame: ast.AST = outer.frame if outer and type(node) in _INLINE else node
        self.nested: list[Namespace] = []
        self.by_kind: dict[type, list[Any]] = {}  # All but names and `_LEAVES`.
        self.names: list[ast.Name] = []
        self.bindings: dict[str, list[ast.AST]] = {}
        self.redirected: dict[str, Namespace] = {}  # By `global` and `nonlocal`.

    def all(self, kind: type[_Node]) -> Sequence[_Node]:
        """The nodes of this kind, in no particular order."""
        return self.by_kind.get(kind, ())

    def within(self) -> list["Namespace"]:
        """This namespace and all that are nested in it."""
        found = [self]
        for outer in found:
            found += outer.nested
        return found


class Tree:
    """A module whose nodes know their parent and the namespace they are evaluated in."""

    def __init__(self, path: str, source: str) -> None:
        module = ast.parse(source)
        self.path = path
        self.source = source
        self.top = Namespace(module, None, self)
        self.star_imports: list[ast.alias] = []
        self.unsettled: set[str] = set()  # The names whose meaning may vary within the file.
        # What names stand for, as far as that is known yet. The values are of type `Meaning`.
        self.settled: dict[str, Any] = {}  # For all other names, by spelling.
        self.meanings: dict[ast.AST, Any] = {}  # By binding or attribute.
        self.answers: dict[object, Any] = {}  # For `once_per_file`.
        # Outer namespaces come first.
        self.namespaces = [self.top, *index(module, list(module.body), self.top)]

    def all(self, kind: type[_Node]) -> list[_Node]:
        """The nodes of this kind in every namespace."""
        found: list[_Node] = []
        for namespace in self.namespaces:
            if kind in namespace.by_kind:
                found += namespace.by_kind[kind]
        return found


# The walk stores these on the nodes, so they work on a node of any module.
parent: Callable[[ast.AST], ast.AST] = attrgetter("parent")
owner: Callable[[ast.AST], Namespace] = attrgetter("owner")
inside: Callable[[ast.AST], Namespace] = attrgetter("inside")
# The function, generator expression, class or module that evaluates a node.
frame_of: Callable[[ast.AST], ast.AST] = attrgetter("owner.frame")

start: Callable[[ast.AST], Position] = attrgetter("lineno", "col_offset")
end: Callable[[ast.AST], Position] = attrgetter("end_lineno", "end_col_offset")


def once_per_file(
    question: Callable[[Namespace, *_Rest], _Answer],
) -> Callable[[Namespace, *_Rest], _Answer]:
    """Remember answers while a file is checked, or a long function would take quadratic time."""

    def ask(namespace: Namespace, *rest: *_Rest) -> _Answer:
        answers: dict[object, _Answer] = namespace.tree.answers
        key = question, namespace, rest
        if key not in answers:
            answers[key] = question(namespace, *rest)
        return answers[key]

    return ask


def index(holder: ast.AST, children: list[Any], outermost: Namespace) -> list[Namespace]:
    """Index the children of `holder` and all below them, and return the namespaces they open."""
    # Loops, not recursion: a long `a + b + ...` or `elif` chain is a deep tree.
    vars(holder)["inside"] = outermost
    pending = [(outermost, children)]
    for namespace, nodes in pending:
        _walk(namespace, nodes, pending)
    return [namespace for namespace, _ in pending[1:]]


def _walk(
    namespace: Namespace, nodes: list[Any], nested: list[tuple[Namespace, list[Any]]]
) -> None:
    """Index one namespace. Much of vet's time goes here, so common kinds have their own branch."""
    by_kind, names, bindings = namespace.by_kind, namespace.names, namespace.bindings
    holder = namespace.node
    for node in nodes:
        node.parent = holder
    for node in nodes:  # The list grows as children are found.
        node.owner = namespace
        kind = type(node)
        if kind is ast.Name:
            names.append(node)
            if type(node.ctx) is not ast.Load:
                bindings.setdefault(node.id, []).append(node)
            continue
        if kind in _LEAVES:
            if kind is ast.arg:
                bindings[node.arg] = [node]
            elif kind is ast.alias and node.name == "*":
                namespace.tree.star_imports.append(node)
            elif kind is ast.alias:
                bindings.setdefault(node.asname or node.name.partition(".")[0], []).append(node)
            continue
        by_kind.setdefault(kind, []).append(node)
        if kind is ast.Call:
            for child in (node.func, *node.args, *node.keywords):
                child.parent = node
                nodes.append(child)
            continue
        if kind is ast.Attribute or kind is ast.Expr:
            child = node.value
            child.parent = node
            nodes.append(child)
            continue
        if kind in _OPENS_NAMESPACE:
            outer_children, inner_children = _split(node)
            for child in filter(None, outer_children):
                child.parent = node
                nodes.append(child)
            node.inside = inner = Namespace(node, namespace, namespace.tree)
            namespace.nested.append(inner)
            nested.append((inner, inner_children))
        else:
            for field in _FIELDS[kind]:
                value = getattr(node, field)
                if type(value) is list:
                    for child in value:
                        if type(child) in _FIELDS:  # It may also be `None` or a string.
                            child.parent = node
                            nodes.append(child)
                elif type(value) in _FIELDS:
                    value.parent = node
                    nodes.append(value)
        if kind in _BINDERS:
            bindings.setdefault(getattr(node, _BINDERS[kind]), []).append(node)


def climb(node: ast.AST, stop: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """Each `(ancestor, its child on the way)`, from `node` up to but without `stop`."""
    path = []
    while (ancestor := parent(node)) is not stop:
        path.append((ancestor, node))
        node = ancestor
    return path


def open_items(node: ast.AST, frame: ast.AST) -> list[ast.withitem]:
    """The context managers that `frame` has entered on reaching `node`, innermost first."""
    found: list[ast.withitem] = []
    if ast.withitem in inside(frame).by_kind:
        while (holder := parent(node)) is not frame:
            if type(holder) is ast.With or type(holder) is ast.AsyncWith:
                items = holder.items
                entered = items[: items.index(node)] if type(node) is ast.withitem else items
                found += entered[::-1]
            node = holder
    return found


def statement_of(node: ast.AST) -> ast.stmt:
    while not isinstance(node, ast.stmt):
        node = parent(node)
    return node


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    """The list of statements that this one is in."""
    holder: Any = parent(statement)
    block: list[ast.stmt] = holder.body
    if start(block[-1]) < start(statement):
        block = holder.orelse
        if not block or start(block[-1]) < start(statement):
            block = holder.finalbody
    return block


def run_by(statement: ast.AST, *kinds: type[_Node]) -> Iterator[_Node]:
    """The nodes of these kinds in a statement, other than those of a nested function."""
    for node in ast.walk(statement):
        if isinstance(node, kinds) and getattr(node, "owner", None) is owner(statement):
            yield node


def contains(outer: ast.AST, inner: ast.AST) -> bool:
    return start(outer) <= start(inner) < end(outer)


def is_generator(function: ast.AST) -> bool:
    by_kind = inside(function).by_kind
    return ast.Yield in by_kind or ast.YieldFrom in by_kind


def is_none(node: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def last_name(node: ast.AST) -> str:
    """How an expression ends as it is written: the `close` of `self.file.close`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def verb_for(block: ast.AST) -> str:
    """The verb that enters a context manager as this `with` or `async with` does."""
    return "await enter_async" if isinstance(block, ast.AsyncWith) else "enter"


def as_arguments(call: ast.Call) -> str:
    """Spell `f(x, y=1)` as `defer` and `go` take it: `f, x, y=1`."""
    return ", ".join(map(ast.unparse, [call.func, *call.args, *call.keywords]))


def returned_values(function: Function) -> list[ast.expr]:
    """What the function returns, other than a literal `None`."""
    if isinstance(function, ast.Lambda):
        return [] if is_none(function.body) else [function.body]
    returns = inside(function).all(ast.Return)
    return [each.value for each in returns if each.value and not is_none(each.value)]


def _split(node: Function | Comprehension | ast.ClassDef) -> tuple[list[Any], list[Any]]:
    """Divide the children into those evaluated outside the node's namespace, and inside it."""
    outer: list[ast.AST | None]
    inner: list[ast.AST]
    if isinstance(node, Function):
        args = node.args
        parameters = [*args.posonlyargs, *args.args, *args.kwonlyargs]
        if args.vararg or args.kwarg:
            parameters += filter(None, (args.vararg, args.kwarg))
        outer = [*args.defaults, *args.kw_defaults]
        for parameter in parameters:
            outer.append(parameter.annotation)
        if isinstance(node, ast.Lambda):
            inner = [*parameters, node.body]
        else:
            outer += [*node.decorator_list, node.returns]
            inner = [*parameters, *node.body]
    elif isinstance(node, ast.ClassDef):
        outer, inner = [*node.decorator_list, *node.bases, *node.keywords], [*node.body]
    else:
        outer = [node.generators[0].iter]
        inner = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        inner += [clause.iter for clause in node.generators[1:]]
        inner += [part for clause in node.generators for part in (clause.target, *clause.ifs)]
        inner = list(filter(None, inner))  # `{**d for d in ds}` has no value.
    return outer, inner
