"""GE013 and GE014: a boundary that nests its pair, or hides a failure from a decorator."""

import ast

from goerr._vet.conditions import first_use, passed_outward
from goerr._vet.failures import is_failure, returned_failures
from goerr._vet.program import Problems, Program
from goerr._vet.symbols import next_mention, unpacked_pair
from goerr._vet.tree import (
    Def,
    frame_of,
    inside,
    is_none,
    last_name,
    parent,
    returned_values,
    statement_of,
)
from goerr._vet.wrappers import Need, need_of_decorator, rolls_back

_NESTS = "so a success becomes ((value, None), None)"


def nested_pair(program: Program) -> Problems:
    for pair, (name, _) in program.pairs.items():
        if frame_of(pair) in program.boundaries and (statement := _returned_untested(pair)):
            problem = f"@boundary wraps the pair from {name}() again, {_NESTS}"
            yield statement, f"{problem}; write `return must(...)`"
    for function in program.boundaries:
        pairs = [
            value
            for value in returned_values(function)
            if isinstance(value, ast.Tuple) and len(value.elts) == 2
        ]
        if pairs and any(is_failure(program, pair) for pair in pairs):
            for pair in pairs:
                if is_none(pair.elts[1]):
                    problem = f"@boundary adds the None itself, {_NESTS}"
                    yield statement_of(pair), f"{problem}; return only the value"


def _returned_untested(pair: ast.expr) -> ast.Return | None:
    """The statement that returns the pair, whole or unpacked, before anything has looked at it."""
    unpacked = unpacked_pair(pair)
    if unpacked is None:
        holder = parent(first_use(pair) or passed_outward(pair))
        return holder if isinstance(holder, ast.Return) else None
    value, err = unpacked
    again = parent(next_mention(err) or err)
    statement = parent(again)
    # Under a test, such as `if value is None:`, it may be returned only on failure.
    if type(statement) is not ast.Return or parent(statement) is not parent(parent(pair)):
        return None
    items = [last_name(item) for item in again.elts] if isinstance(again, ast.Tuple) else []
    return statement if value and items == [value.id, err.id] else None


def failure_hidden_from_decorator(program: Program) -> Problems:
    # Without goerr, a returned error is a value like any other.
    if not (program.pairs or program.scoped or "goerr" in program.tree.source):
        return
    for function in program.decorated:
        decoration = program.decorators.on(function)
        if decoration.is_plain:
            continue
        failures = returned_failures(program, function)
        below = decoration.names.index("goerr.boundary") if decoration.is_boundary else 0
        for position, decorator in enumerate(function.decorator_list):
            if position >= below and not failures:
                break
            need = need_of_decorator(program, decorator)
            if need is None:
                continue
            name = last_name(program.names.callee(decorator))
            if position < below and _hides(program, function.decorator_list[below], need):
                problem = f"@{name} above @boundary never sees the exception, so {need.value}"
                yield decorator, f"{problem}; {_reorder(program, function, name)}"
            if need is not Need.TRANSACTION or not rolls_back(inside(function)):
                for statement in failures:
                    problem = f"@{name} cannot see a returned error, so {need.value}"
                    yield statement, f"{problem}; raise the error"


def _hides(program: Program, boundary: ast.expr, need: Need) -> bool:
    """With `only=`, other exceptions still come through, and may be the ones to retry."""
    call = program.names.resolve(boundary)
    return need is Need.TRANSACTION or not (isinstance(call, ast.Call) and call.keywords)


def _reorder(program: Program, function: Def, name: str) -> str:
    has_gofunc = "goerr.gofunc" in program.decorators.on(function).names
    needs_gofunc = program.needs_scope(function) and not has_gofunc
    return f"put @boundary above @{name}" + (", and @gofunc on the def" if needs_gofunc else "")
