"""GE005: a defer in a loop that sees the wrong value, or never runs."""

import ast
from collections.abc import Iterator

from goerr._vet.flow import has_break, is_caught, is_endless, is_in_body, raises
from goerr._vet.program import Problems, Program, Use, block_for
from goerr._vet.symbols import bindings_of, home_of, is_read, mentions_between
from goerr._vet.tree import (
    InlineComprehension,
    Loop,
    block_of,
    climb,
    contains,
    end,
    frame_of,
    inside,
    open_items,
    run_by,
    start,
)


def captured_loop_variable(program: Program) -> Problems:
    for deferral in program.deferrals:
        use, closure = deferral.use, deferral.function
        if closure is None or inside(closure).tree is not program.tree:
            continue
        for loop in _loops_that_repeat(use):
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
    loops = [*program.tree.all(ast.While), *program.tree.all(ast.For)] if program.verbs else []
    endless = {
        loop
        for loop in loops
        if is_endless(program.names, loop) and not _has_an_exit(program, loop)
    }
    for use in program.verbs if endless else ():
        if use.name != "named_result" and not endless.isdisjoint(_loops_that_repeat(use)):
            fix = f"put {block_for(use)} inside the loop"
            yield use.node, f"{use.name}() piles up in an endless loop; {fix}"


def _loops_that_repeat(use: Use) -> list[ast.AST]:
    """The loops that can go round again after the use, while its scope stays open."""
    loops: list[ast.AST] = []
    breaks = False
    for ancestor, child in climb(use.node, use.scope) if use.scope else ():
        if isinstance(child, ast.stmt):
            last = block_of(child)[-1]
            if isinstance(last, (ast.Return, ast.Raise)):
                break
            breaks |= isinstance(last, ast.Break)
            if isinstance(ancestor, Loop) and is_in_body(child, ancestor):
                if not breaks:
                    loops.append(ancestor)
                breaks = False
        elif isinstance(ancestor, InlineComprehension):
            loops.append(ancestor)
    return loops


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
    """An exception is a way out if the function expects one, as in `except EOFError:`."""
    managers = [item.context_expr for item in open_items(loop, frame_of(loop))]
    if is_caught(loop) or "contextlib.suppress" in map(program.names.applied, managers):
        return True
    return has_break(loop) or any(
        isinstance(node, ast.Return) or raises(program.names, node)
        for node in run_by(loop, ast.Return, ast.Raise, ast.Call)
    )
