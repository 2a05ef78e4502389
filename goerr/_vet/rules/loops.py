"""GE005: defers that a loop gets the better of."""

import ast
from collections.abc import Iterator

from goerr._vet.program import DEFERS, ENTERS, Problems, Program
from goerr._vet.tree import InlineComprehension, Loop, contains

_Repeater = Loop | InlineComprehension
_ENDLESS = frozenset({"itertools.count", "itertools.cycle"})


def captured_loop_variable(program: Program) -> Problems:
    for use, _, closure in program.deferrals:
        if closure is None:
            continue
        for loop in _loops_that_repeat(program, use.node):
            changed = sorted(
                {
                    name.id
                    for name in _free_names(program, closure)
                    if _is_loop_variable(program, name, loop)
                }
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
    endless = {loop for loop in loops if _has_no_end(program, loop)}
    if not endless:
        return
    for verb, node, _ in program.uses(*DEFERS, *ENTERS):
        around = endless.intersection(_loops_that_repeat(program, node))
        if not all(_has_an_exit(program, loop) for loop in around):
            yield node, f"{verb}() piles up in an endless loop; put `with scope():` inside the loop"


def _loops_that_repeat(program: Program, node: ast.AST) -> Iterator[ast.AST]:
    """The loops that can go round again after `node`, while its scope stays open."""
    scope = program.scope_of(node)
    if scope is None:
        return
    path = list(program.tree.climb(node, scope))
    if not any(isinstance(ancestor, _Repeater) for ancestor, _ in path):
        return
    breaks = False
    for ancestor, child in path:
        for last in program.tree.statements_after(child)[-1:]:
            if isinstance(last, ast.Return | ast.Raise):
                return
            breaks |= isinstance(last, ast.Break)
        if isinstance(ancestor, InlineComprehension):
            yield ancestor
        elif isinstance(ancestor, Loop) and child in ancestor.body:
            if not breaks:
                yield ancestor
            breaks = False


def _free_names(program: Program, closure: ast.AST) -> Iterator[ast.Name]:
    """The names that a closure reads, when it runs, from the functions around it."""
    inside = program.tree.inside[closure]
    for namespace in program.tree.within(inside):
        for name in namespace.all(ast.Name):
            home, _ = program.symbols.variable(name)
            if home is program.tree.top or not contains(closure, home.node):
                yield name


def _is_loop_variable(program: Program, name: ast.Name, loop: ast.AST) -> bool:
    """Whether each turn has its own value: the loop's target, or a name that only it assigns."""
    bindings = program.symbols.bindings.get(program.symbols.variable(name), [])
    if isinstance(loop, ast.For | ast.AsyncFor) and any(contains(loop.target, b) for b in bindings):
        return True
    return bool(bindings) and all(
        isinstance(binding, ast.Name) and contains(loop, binding) for binding in bindings
    )


def _has_no_end(program: Program, loop: ast.AST) -> bool:
    match loop:
        case ast.While(test=ast.Constant(value=value)):
            return bool(value)
        case ast.For(iter=ast.Call(func=func)):
            return program.names.qualified(func) in _ENDLESS
    return False


def _has_an_exit(program: Program, loop: ast.AST) -> bool:
    exits = program.tree.owner[loop].all(ast.Break, ast.Return, ast.Raise, ast.Call)
    return any(contains(loop, node) and _leaves(program, node, loop) for node in exits)


def _leaves(program: Program, node: ast.AST, loop: ast.AST) -> bool:
    if isinstance(node, ast.Break):
        return not any(
            isinstance(ancestor, Loop) and child in ancestor.body
            for ancestor, child in program.tree.climb(node, loop)
        )
    return isinstance(node, ast.Return) or program.raises(node)
