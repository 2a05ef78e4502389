"""GE005: defers that a loop gets the better of."""

import ast
from collections.abc import Iterator

from goerr._vet.flow import has_break, is_endless, is_in_body, raises
from goerr._vet.program import DEFERS, ENTERS, Problems, Program
from goerr._vet.symbols import bindings_of, home_of, is_read, mentions_between
from goerr._vet.tree import (
    InlineComprehension,
    Loop,
    block_of,
    climb,
    contains,
    end,
    inside,
    run_by,
    start,
)

_Repeater = Loop | InlineComprehension


def captured_loop_variable(program: Program) -> Problems:
    for use, _, closure in program.deferrals:
        if closure is None or inside(closure).tree is not program.tree:
            continue
        for loop in _loops_that_repeat(program, use.node):
            changed = sorted(
                {name.id for name in _free_names(closure) if _is_loop_variable(name, loop)}
            )
            if changed:
                message = (
                    f"the deferred closure sees only the loop's last {' and '.join(changed)}; pass "
                    f"the value: {use.name}(fn, {', '.join(changed)})"
                )
                yield use.node, message
                break


def defer_in_endless_loop(program: Program) -> Problems:
    loops = program.tree.all(ast.While, ast.For)
    endless = {loop for loop in loops if is_endless(program.names, loop)}
    uses = program.uses(*DEFERS, *ENTERS) if endless else []
    endless = {loop for loop in endless if uses and not _has_an_exit(program, loop)}
    for verb, node, _ in uses:
        if not endless.isdisjoint(_loops_that_repeat(program, node)):
            yield node, f"{verb}() piles up in an endless loop; put `with scope():` inside the loop"


def _loops_that_repeat(program: Program, node: ast.AST) -> Iterator[ast.AST]:
    """The loops that can go round again after `node`, while its scope stays open."""
    scope = program.scope_of(node)
    if scope is None:
        return
    path = list(climb(node, scope))
    if not any(isinstance(ancestor, _Repeater) for ancestor, _ in path):
        return
    breaks = False
    for ancestor, child in path:
        if isinstance(child, ast.stmt):
            last = block_of(child)[-1]
            if isinstance(last, (ast.Return, ast.Raise)):
                return
            breaks |= isinstance(last, ast.Break)
        if isinstance(ancestor, InlineComprehension):
            yield ancestor
        elif isinstance(ancestor, Loop) and is_in_body(child, ancestor):
            if not breaks:
                yield ancestor
            breaks = False


def _free_names(closure: ast.AST) -> Iterator[ast.Name]:
    """The names that a closure reads, when it runs, from the functions around it."""
    for namespace in inside(closure).within():
        for name in namespace.names:
            home = home_of(namespace, name.id)
            if home.outer is None or not contains(closure, home.node):
                yield name


def _is_loop_variable(name: ast.Name, loop: ast.AST) -> bool:
    """Whether each turn has its own value: the loop's target, or a name that only it assigns."""
    bindings = bindings_of(name)
    if not bindings:
        return False
    if isinstance(loop, (ast.For, ast.AsyncFor)):
        targets = mentions_between(name, start(loop.target), end(loop.target))
        if not all(map(is_read, targets)):
            return True
    return all(isinstance(binding, ast.Name) and contains(loop, binding) for binding in bindings)


def _has_an_exit(program: Program, loop: ast.AST) -> bool:
    return has_break(loop) or any(
        isinstance(node, ast.Return) or raises(program.names, node)
        for node in run_by(loop, ast.Return, ast.Raise, ast.Call)
    )
