"""Where a value is tested, and which code the test guards."""

import ast
from typing import cast

from goerr._vet.flow import completes
from goerr._vet.names import Names
from goerr._vet.symbols import assigned_name, is_read, next_mention
from goerr._vet.tree import Comprehension, Position, block_of, end, is_none, parent, start

_TESTS_OF_KIND = frozenset({"builtins.isinstance", "goerr.errors.is_", "goerr.errors.as_"})


def truth_test(names: Names, value: ast.expr) -> ast.expr | None:
    """Where `value` is tested for truth: at once, or as the first use of its variable."""
    holder = parent(value)
    if _is_condition(names, holder if isinstance(holder, ast.NamedExpr) else value):
        return value
    first = first_use(value)
    return first if first and _is_condition(names, first) else None


def passed_outward(value: ast.expr) -> ast.expr:
    """The widest expression that may give `value` as its own, as `a and value` does."""
    while True:
        holder = parent(value)
        is_branch = type(holder) is ast.IfExp and value is not holder.test
        is_last = type(holder) is ast.BoolOp and value is holder.values[-1]
        if not (is_branch or is_last):
            return value
        value = cast(ast.expr, holder)


def first_use(value: ast.expr) -> ast.Name | None:
    """The first read of the variable that `value` is assigned to, unless it is assigned again."""
    target = assigned_name(value)
    first = next_mention(target) if target else None
    return first if first and is_read(first) else None


def where_set(names: Names, err: ast.Name) -> tuple[Position, Position] | None:
    """The stretch of source that runs only if this test of `err` finds an error."""
    test: ast.AST = err
    holder = parent(err)
    means_set = True
    if isinstance(holder, ast.Compare):
        if not is_none(holder.comparators[0]):
            return None
        test, means_set = holder, isinstance(holder.ops[0], (ast.IsNot, ast.NotEq))
    elif isinstance(holder, ast.Call):
        if holder.args[:1] != [err] or names.qualified(holder.func) not in _TESTS_OF_KIND:
            return None
        test = holder
    while isinstance(holder := parent(test), (ast.UnaryOp, ast.BoolOp)):
        if isinstance(holder.op, ast.Not):
            means_set = not means_set
        elif not isinstance(holder.op, ast.And if means_set else ast.Or):
            return None
        test = holder
    if isinstance(holder, ast.IfExp) and test is holder.test:
        branch = holder.body if means_set else holder.orelse
        return start(branch), end(branch)
    if not isinstance(holder, ast.If):
        return None
    if means_set:
        return start(holder.body[0]), end(holder.body[-1])
    last = holder if completes(names, holder.body) else block_of(holder)[-1]
    return end(holder.body[-1]), end(last)


def _is_condition(names: Names, value: ast.expr) -> bool:
    node = passed_outward(value)
    holder = parent(node)
    if isinstance(holder, (ast.If, ast.While, ast.IfExp, ast.Assert)):
        return node is holder.test
    if isinstance(holder, ast.UnaryOp):
        return isinstance(holder.op, ast.Not)
    if isinstance(holder, ast.Call):
        return names.qualified(holder.func) == "builtins.bool"
    if isinstance(holder, Comprehension):
        return any(node in clause.ifs for clause in holder.generators)
    return isinstance(holder, ast.BoolOp)
