"""GE002, GE008 and GE016: a `recover()` that cannot see a panic, or whose answer is misused."""

import ast
import builtins

from goerr._vet.conditions import truth_test
from goerr._vet.failures import is_failure, values_given
from goerr._vet.program import DEFERS, STARTS, Problems, Program
from goerr._vet.tree import (
    Def,
    Function,
    as_arguments,
    climb,
    frame_of,
    inside,
    is_generator,
    parent,
    returned_values,
    statement_of,
)

_MOVE_IT = "call it in a function that is deferred"
_DEFERS = frozenset(f"goerr.{verb}" for verb in DEFERS)
_MAKE_DATA = frozenset(
    f"builtins.{name}" for name in ("bool", "dict", "float", "int", "list", "repr", "set", "str")
)


def recover_not_deferred(program: Program) -> Problems:
    for use in program.uses("recover"):
        node, frame = use.node, use.frame
        if _may_be_deferred(program, frame):
            continue
        if program.scope_of(use) or not isinstance(frame, Function):
            calls = (each for each, _ in climb(node, frame) if isinstance(each, ast.Call))
            if any(program.names.qualified(call.func) in _DEFERS for call in calls):
                yield node, f"recover() in an argument of defer runs now, too early; {_MOVE_IT}"
            else:
                yield node, f"recover() never sees a panic here; {_MOVE_IT}"
        elif isinstance(frame, Def) and _is_forgotten(program, frame):
            yield node, f"{frame.name}() recovers but is never deferred; put @defer on it"


def recover_too_deep(program: Program) -> Problems:
    for call, handler in program.calls:
        is_local = inside(handler).tree is program.tree
        is_too_deep = frame_of(call) in program.deferred
        # An imported handler may be deferred by another module, and merely called by this one.
        if not (is_local or is_too_deep) or not program.calls_verb(handler, "recover"):
            continue
        # A decorated function is more than a handler, so a direct call of it may well be meant.
        decoration = program.decorators.on(handler)
        if decoration.is_scoped or handler in program.scoped or not decoration.is_plain:
            continue
        if call in program.subjects:  # GE003 reports these.
            continue
        if isinstance(handler, ast.AsyncFunctionDef) and not isinstance(parent(call), ast.Await):
            continue
        if is_too_deep:
            cause = "is one call too deep to see a panic"
        elif _may_be_deferred(program, handler) or program.calls_verb(handler, "scope"):
            continue
        else:
            cause = "sees no panic in a direct call"
        yield call, f"the recover() in {handler.name}() {cause}; write defer({as_arguments(call)})"


def recover_deferred_itself(program: Program) -> Problems:
    for deferral in program.deferrals:
        if deferral.function or deferral.callee != "goerr.recover":
            continue
        # As in Go, it does work inside a deferred function, where it stops the outer panic.
        use = deferral.use
        if not _may_be_deferred(program, use.frame):
            arguments = use.node.args[1:] if isinstance(use.node, ast.Call) else []
            fix = f"{use.name}(lambda: recover({', '.join(map(ast.unparse, arguments))}))"
            yield use.node, f"{use.name}(recover) recovers nothing; write {fix}"


def recover_tested_for_truth(program: Program) -> Problems:
    for use in program.uses("recover"):
        if _may_be_false(program, use.subject) and (test := truth_test(program.names, use.node)):
            yield test, 'a truth test of recover() misses panic(0) and panic(""); use `is not None`'


def _may_be_false(program: Program, kinds: ast.AST | None) -> bool:
    """Whether `recover(kinds)` can give a false value. An exception is true."""
    if kinds is None:
        return True
    for kind in kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]:
        package, _, name = program.names.qualified(kind).partition(".")
        cls = getattr(builtins, name, None) if package == "builtins" else None
        if isinstance(cls, type) and not issubclass(cls, BaseException):
            return True
    return False


def handler_returns_a_value(program: Program) -> Problems:
    for deferral in program.deferrals:
        handler = deferral.function
        if not isinstance(handler, Def):
            continue
        values = [value for value in returned_values(handler) if _is_lost(program, handler, value)]
        if not values or not program.calls_verb(handler, "recover"):
            continue
        if handler in program.callees:
            continue  # That caller receives the value.
        message = (
            f"nothing receives what the deferred {handler.name}() returns; to change the result, "
            "set the .value of a named_result()"
        )
        is_local = inside(handler).tree is program.tree
        for place in map(statement_of, values) if is_local else [deferral.use.node]:
            yield place, message


def _is_lost(program: Program, handler: Def, value: ast.expr) -> bool:
    decoration = program.decorators.on(handler)
    if not decoration.is_plain or is_generator(handler):
        return False
    if is_failure(program, value):
        return not decoration.is_scoped  # The error that a @gofunc returns is raised.
    if not isinstance(value, ast.Call):
        return not isinstance(value, ast.Await)
    # `return log(problem)` only leaves early, and a returned coroutine is awaited.
    callee = program.names.resolve(value.func)
    if isinstance(callee, ast.FunctionDef):
        return program.decorators.on(callee).is_plain and bool(values_given(program, callee))
    return isinstance(callee, ast.ClassDef) or callee in _MAKE_DATA


def _may_be_deferred(program: Program, frame: ast.AST) -> bool:
    """Whether this file defers the function, or hands it to code that might."""
    if frame in program.deferred:
        return True
    if not isinstance(frame, Def):
        return isinstance(frame, ast.Lambda)
    return frame.name == "__call__" or program.hands_on(frame, but_to=STARTS)


def _is_forgotten(program: Program, function: Def) -> bool:
    """Whether this is a local function that nothing can reach."""
    local = isinstance(frame_of(function), Def)
    return local and not function.decorator_list and not program.references(function)
