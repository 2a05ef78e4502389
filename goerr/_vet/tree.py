"""Index a syntax tree in one walk, so that rules can start from the few nodes they care about."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeVar

Def = ast.FunctionDef | ast.AsyncFunctionDef
Function = Def | ast.Lambda
InlineComprehension = ast.ListComp | ast.SetComp | ast.DictComp
Comprehension = InlineComprehension | ast.GeneratorExp
Loop = ast.For | ast.AsyncFor | ast.While
With = ast.With | ast.AsyncWith

_Node = TypeVar("_Node", bound=ast.AST)

_INLINE = frozenset(InlineComprehension.__args__)
_OPENS_NAMESPACE = frozenset((Function | Comprehension | ast.ClassDef).__args__)
_UNVISITED_FIELDS = frozenset({"annotation", "arg", "attr", "ctx", "op", "ops", "type_comment"})
_FIELDS = {
    kind: [field for field in kind._fields if field not in _UNVISITED_FIELDS]
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}


class Namespace:
    """The nodes that a module, class, function or comprehension runs, without nested ones."""

    __slots__ = ("by_kind", "node", "outer")

    def __init__(self, node: ast.AST, outer: "Namespace | None") -> None:
        self.node = node
        self.outer = outer
        self.by_kind: defaultdict[type, list[Any]] = defaultdict(list)

    def all(self, *kinds: type[_Node]) -> list[_Node]:
        """The nodes of these kinds, in no particular order."""
        return [node for kind in kinds for node in self.by_kind.get(kind, ())]


class Tree:
    """A module whose nodes know their parent and the namespace they are evaluated in."""

    def __init__(self, module: ast.Module) -> None:
        self.parent: dict[ast.AST, ast.AST] = {}
        self.owner: dict[ast.AST, Namespace] = {}
        self.inside: dict[ast.AST, Namespace] = {}  # Outer namespaces come first.
        self.top = Namespace(module, None)
        # Loops, not recursion: a long `a + b + ...` or `elif` chain is a deep tree.
        pending: list[tuple[Namespace, list[Any]]] = [(self.top, list(module.body))]
        for namespace, nodes in pending:
            self.inside[namespace.node] = namespace
            pending += self._walk(namespace, nodes)

    def _walk(self, namespace: Namespace, nodes: list[Any]) -> list[tuple[Namespace, list[Any]]]:
        """Index `nodes` and all below them; return the nested namespaces, still to be walked."""
        parent, owner, by_kind, nested = self.parent, self.owner, namespace.by_kind, []
        for node in nodes:
            parent[node] = namespace.node
        for node in nodes:
            kind: type = type(node)
            by_kind[kind].append(node)
            owner[node] = namespace
            if kind is ast.Name or kind is ast.Constant:
                continue
            if kind in _OPENS_NAMESPACE:
                outside, inside = _split(node)
                parent.update(dict.fromkeys(outside, node))
                nodes += outside
                nested.append((Namespace(node, namespace), inside))
                continue
            for field in _FIELDS[kind]:
                value = getattr(node, field)
                if type(value) is list:
                    for child in value:
                        if isinstance(child, ast.AST):
                            parent[child] = node
                            nodes.append(child)
                elif isinstance(value, ast.AST):
                    parent[value] = node
                    nodes.append(value)
        return nested

    def all(self, *kinds: type[_Node]) -> list[_Node]:
        """The nodes of these kinds in every namespace."""
        spaces = self.inside.values()
        return [node for kind in kinds for space in spaces for node in space.by_kind.get(kind, ())]

    def frame(self, node: ast.AST) -> ast.AST:
        """The function, generator expression, class or module that evaluates `node`."""
        holder = self.owner[node].node
        while type(holder) in _INLINE:
            holder = self.owner[holder].node
        return holder

    def climb(self, node: ast.AST, stop: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each `(ancestor, its child on the way)`, from `node` up to but without `stop`."""
        while (ancestor := self.parent[node]) is not stop:
            yield ancestor, node
            node = ancestor

    def statements_after(self, statement: ast.AST) -> list[ast.stmt]:
        """The rest of the block that holds `statement`; nothing if it is not a statement."""
        for field in ("body", "orelse", "finalbody"):
            block = getattr(self.parent[statement], field, None)
            if isinstance(block, list) and statement in block:
                return block[block.index(statement) + 1 :]
        return []

    def within(self, namespace: Namespace) -> list[Namespace]:
        """The namespace and all that are nested in it."""
        found = [namespace]
        for outer in found:
            kinds = _OPENS_NAMESPACE.intersection(outer.by_kind)
            found += [self.inside[node] for kind in kinds for node in outer.by_kind[kind]]
        return found

    def is_generator(self, function: ast.AST) -> bool:
        return bool(self.inside[function].all(ast.Yield, ast.YieldFrom))


def start(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def end(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


def contains(outer: ast.AST, inner: ast.AST) -> bool:
    return start(outer) <= start(inner) < end(outer)


def _split(node: Function | Comprehension | ast.ClassDef) -> tuple[list[ast.AST], list[ast.AST]]:
    """Divide the children into those evaluated outside the node's namespace, and inside it."""
    outside: list[ast.AST | None]
    inside: list[ast.AST | None]
    if isinstance(node, Function):
        args = node.args
        every = (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg)
        parameters = [parameter for parameter in every if parameter]
        outside = [*args.defaults, *args.kw_defaults, *[p.annotation for p in parameters]]
        if isinstance(node, ast.Lambda):
            inside = [*parameters, node.body]
        else:
            outside += [*node.decorator_list, node.returns]
            inside = [*parameters, *node.body]
    elif isinstance(node, ast.ClassDef):
        outside, inside = [*node.decorator_list, *node.bases, *node.keywords], [*node.body]
    else:
        outside = [node.generators[0].iter]
        inside = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        inside += [clause.iter for clause in node.generators[1:]]
        inside += [part for clause in node.generators for part in (clause.target, *clause.ifs)]
    return list(filter(None, outside)), list(filter(None, inside))
