"""GE002 and GE008: a `recover()` that cannot see a panic, or whose answer is misread."""

import ast

from goerr._vet.program import DEFERS, STARTS, Problems, Program
from goerr._vet.tree import Def, Function
from goerr._vet.values import truth_test

_MOVE_IT = "call it in a function that is deferred"


def recover_not_deferred(program: Program) -> Problems:
    for _, node, _ in program.uses("recover"):
        frame = program.tree.frame(node)
        if _may_be_deferred(program, frame):
            continue
        if program.scope_of(node) or not isinstance(frame, Function):
            defers = {use.node for use in program.uses(*DEFERS)}
            if any(ancestor in defers for ancestor, _ in program.tree.climb(node, frame)):
                yield node, f"recover() in an argument of defer runs now, too early; {_MOVE_IT}"
            else:
                yield node, f"recover() never sees a panic here; {_MOVE_IT}"
        elif isinstance(frame, Def) and _is_forgotten(program, frame):
            yield node, f"{frame.name}() recovers but is never deferred; put @defer on it"


def recover_too_deep(program: Program) -> Problems:
    # With a scope of its own, a function has other work to do and other reasons to be called.
    handlers = {frame for frame in program.recovering - program.scoped if isinstance(frame, Def)}
    for call, handler in program.calls_of(handlers):
        put_off = (use.subject for use in program.uses(*DEFERS, *STARTS))  # GE003 reports these.
        awaited = isinstance(program.tree.parent[call], ast.Await)
        if call in put_off or (isinstance(handler, ast.AsyncFunctionDef) and not awaited):
            continue
        if program.tree.frame(call) in program.deferred:
            cause = "is one call too deep to see a panic"
        elif _may_be_deferred(program, handler) or _opens_a_scope(program, handler):
            continue
        else:
            cause = "sees no panic in a direct call"
        name = ast.unparse(call.func)
        yield call, f"the recover() in {handler.name}() {cause}; write defer({name})"


def recover_deferred_itself(program: Program) -> Problems:
    for use, target, _ in program.deferrals:
        if program.names.qualified(target) != "goerr.recover":
            continue
        # In a deferred function it recovers the panic that this function was started by.
        if not _may_be_deferred(program, program.tree.frame(use.node)):
            message = f"{use.name}(recover) recovers nothing; write {use.name}(lambda: recover())"
            yield use.node, message


def recover_tested_for_truth(program: Program) -> Problems:
    for use in program.uses("recover"):
        if test := truth_test(program, use.node):
            yield test, 'a truth test of recover() misses panic(0) and panic(""); use `is not None`'


def _may_be_deferred(program: Program, frame: ast.AST) -> bool:
    """Whether this file defers the function, or hands it to code that might."""
    if frame in program.deferred:
        return True
    if not isinstance(frame, Def):
        return isinstance(frame, ast.Lambda)
    if frame.name == "__call__":
        return True
    for mention in _mentions(program, frame):
        parent = program.tree.parent[mention]
        if not isinstance(parent, ast.Call):
            return True
        started = program.names.qualified(parent.func).removeprefix("goerr.") in STARTS
        if mention is not parent.func and not (started and [mention] == parent.args[:1]):
            return True
    return False


def _mentions(program: Program, function: Def) -> list[ast.Name] | list[ast.Attribute]:
    home = program.tree.owner[function]
    if isinstance(home.node, ast.ClassDef):
        return program.attributes.get(function.name, [])
    return program.symbols.reads(home, function.name)


def _is_forgotten(program: Program, function: Def) -> bool:
    """Whether this is a local function that nothing can reach."""
    local = isinstance(program.tree.frame(function), Def)
    return local and not function.decorator_list and not _mentions(program, function)


def _opens_a_scope(program: Program, function: Def) -> bool:
    return any(
        program.tree.frame(use.node) is function and program.scope_of(use.node)
        for use in program.uses("recover")
    )
