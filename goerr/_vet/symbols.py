"""Which variable a name refers to, by Python's scoping rules, and where it is bound and read."""

import ast
import builtins
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from goerr._vet.tree import (
    Comprehension,
    Loop,
    Namespace,
    Position,
    Tree,
    With,
    block_of,
    climb,
    contains,
    end,
    frame_of,
    once_per_file,
    owner,
    parent,
    start,
    statement_of,
)

_BUILTINS = frozenset(vars(builtins))
_REDIRECTS = frozenset({ast.Global, ast.Nonlocal, ast.NamedExpr})


def declare(tree: Tree) -> None:
    """Move each binding to its variable's home, and sort them as they take effect."""
    for namespace in tree.namespaces[1:]:
        if not _REDIRECTS.isdisjoint(namespace.by_kind):
            _redirect(namespace)
    for namespace in tree.namespaces:
        for name, bindings in namespace.bindings.items():
            if len(bindings) > 1:
                bindings.sort(key=_takes_effect)
                tree.unsettled.add(name)
    _settle_names(tree)


def _settle_names(tree: Tree) -> None:
    """Set apart the names that may mean different things in different places of the file.

    Besides those that are bound twice, they are the locals, and the globals that may take the
    place of a builtin or of a name from `import *`. Any other name need only be resolved once.
    """
    top = tree.top
    for namespace in tree.namespaces[1:]:
        tree.unsettled.update(namespace.bindings)
    tree.unsettled.update(
        top.bindings if tree.star_imports else _BUILTINS.intersection(top.bindings)
    )
    # The rules ask about nearly every name from goerr, and no search is needed to find these.
    for statement in top.all(ast.ImportFrom):
        if statement.module == "goerr" and not statement.level:
            for alias in statement.names:
                if (name := alias.asname or alias.name) not in tree.unsettled:
                    tree.settled[name] = f"goerr.{alias.name}"


def home_of(namespace: Namespace, name: str) -> Namespace:
    """The namespace that the variable lives in. A builtin is a global that nothing binds."""
    home = namespace
    while home.outer is not None:
        if home is namespace or type(home.node) is not ast.ClassDef:
            if name in home.bindings:
                break
            if name in home.redirected:
                return home.redirected[name]
        home = home.outer
    return home


def bindings_of(name: ast.Name) -> list[ast.AST]:
    return home_of(owner(name), name.id).bindings.get(name.id, [])


def latest_binding(name: ast.Name) -> ast.AST | None:
    """The binding that `name` sees: the latest before it, or the last if it runs later."""
    here = owner(name)
    home = home_of(here, name.id)
    bindings = home.bindings.get(name.id, ())
    seen = bisect_right(bindings, start(name), key=_takes_effect) if home is here else len(bindings)
    return bindings[seen - 1] if seen else None


def is_certain(binding: ast.AST, bindings: list[ast.AST], use: ast.Name | None) -> bool:
    """Whether `use` can see no other of a variable's `bindings` than this one, its latest.

    A branch may skip the binding, and a loop may bring a later one round to the use.
    `use` is `None` when another module imports the variable.
    """
    if len(bindings) == 1:
        return True
    namespace = owner(binding)
    if not isinstance(binding, ast.arg):
        statement = statement_of(binding)
        while isinstance(holder := parent(statement), With):
            statement = holder
        block = block_of(statement)
        is_in_block = use is not None and start(block[0]) <= start(use) < end(block[-1])
        if holder is not namespace.node and not is_in_block:
            return False
    if use is None or owner(use) is not namespace:
        return True
    seen = bisect_right(bindings, start(use), key=_takes_effect)
    return seen == len(bindings) or not any(
        isinstance(loop, Loop) and contains(loop, bindings[seen]) and not contains(loop, binding)
        for loop, _ in climb(use, namespace.node)
    )


@once_per_file
def mentions(namespace: Namespace, name: str) -> list[ast.Name]:
    """Every read and write, closures included, of the variable `name`, in source order."""
    home = home_of(namespace, name)
    if home is not namespace:
        return mentions(home, name)
    found = []
    for node in _by_spelling(home).get(name, ()):
        if (here := owner(node)) is home or home_of(here, name) is home:
            found.append(node)
    found.sort(key=start)
    return found


@once_per_file
def _by_spelling(outermost: Namespace) -> dict[str, list[ast.Name]]:
    by_spelling: dict[str, list[ast.Name]] = defaultdict(list)
    for namespace in outermost.within():
        for node in namespace.names:
            by_spelling[node.id].append(node)
    return by_spelling


@once_per_file
def reads(namespace: Namespace, name: str) -> list[ast.Name]:
    return list(filter(is_read, mentions(namespace, name)))


@once_per_file
def is_shared(namespace: Namespace, name: str) -> bool:
    """Whether another function could read or write the variable at any moment."""
    if home_of(namespace, name) is not namespace:
        return True
    return any(frame_of(each) is not namespace.node for each in mentions(namespace, name))


def mentions_between(name: ast.Name, first: Position, last: Position) -> list[ast.Name]:
    every = mentions(owner(name), name.id)
    return every[bisect_left(every, first, key=start) : bisect_left(every, last, key=start)]


def next_mention(target: ast.Name) -> ast.Name | None:
    """Where the variable next appears after the statement that assigns to `target`."""
    every = mentions(owner(target), target.id)
    position = bisect_left(every, end(statement_of(target)), key=start)
    return every[position] if position < len(every) else None


def reads_onward(first: ast.Name) -> Iterator[ast.Name]:
    """This mention of a variable and those after it, up to the next that assigns to it."""
    every = mentions(owner(first), first.id)
    for position in range(bisect_left(every, start(first), key=start), len(every)):
        if not is_read(every[position]):
            break
        yield every[position]


def is_read(name: ast.Name) -> bool:
    return type(name.ctx) is ast.Load


def assigned_name(value: ast.AST) -> ast.Name | None:
    """The `x` of `x = value` or `x: T = value`."""
    holder = parent(value)
    target: ast.AST | None = None
    if type(holder) is ast.Assign and len(holder.targets) == 1:
        target = holder.targets[0]
    elif type(holder) is ast.AnnAssign:
        target = holder.target
    return target if type(target) is ast.Name else None


def unpacked_pair(pair: ast.AST) -> tuple[ast.Name | None, ast.Name] | None:
    """The two names of `value, err = pair`. The value may go elsewhere, as to an attribute."""
    holder = parent(pair)
    if type(holder) is ast.Assign and len(holder.targets) == 1:
        target = holder.targets[0]
        if (type(target) is ast.Tuple or type(target) is ast.List) and len(target.elts) == 2:
            value, err = target.elts
            if type(err) is ast.Name:
                return (value if type(value) is ast.Name else None), err
    return None


def _takes_effect(binding: ast.AST) -> Position:
    holder = parent(binding)
    if type(holder) is ast.Tuple:
        holder = parent(holder)
    if type(holder) is ast.Assign:  # `f = gofunc(f)` reads the old `f`.
        return end(holder)
    return start(holder if isinstance(holder, Comprehension) else binding)


def _redirect(namespace: Namespace) -> None:
    """Apply `global` and `nonlocal`, and `:=` in a comprehension, which binds outside it."""
    assert namespace.outer is not None
    homes = {name: namespace.tree.top for each in namespace.all(ast.Global) for name in each.names}
    outside = [name for each in namespace.all(ast.Nonlocal) for name in each.names]
    homes |= {name: home_of(namespace.outer, name) for name in outside}
    if isinstance(namespace.node, Comprehension):
        function = namespace
        while isinstance(function.node, Comprehension):
            function = owner(function.node)
        for walrus in namespace.all(ast.NamedExpr):
            homes[walrus.target.id] = function.redirected.get(walrus.target.id, function)
    namespace.redirected = homes
    for name, home in homes.items():
        if name in namespace.bindings:
            moved = namespace.bindings.pop(name)
            home.bindings.setdefault(name, []).extend(moved)
