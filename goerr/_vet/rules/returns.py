"""GE007 and GE009: a `None` that is returned by accident, and an error that no block sees."""

import ast
import re
from bisect import bisect_left

from goerr._vet.annotations import excludes_none
from goerr._vet.failures import returned_failures
from goerr._vet.flow import completes, innermost_loop, raises
from goerr._vet.program import Problems, Program, Use
from goerr._vet.symbols import assigned_name, reads
from goerr._vet.tree import (
    Def,
    block_of,
    climb,
    end,
    frame_of,
    inside,
    is_generator,
    is_none,
    last_name,
    open_items,
    owner,
    parent,
    start,
    statement_of,
    verb_for,
)
from goerr._vet.wrappers import is_transaction, rolls_back

# Context managers that end the same way whether or not their block failed.
_NO_ROLLBACK = re.compile(
    r"(\w*_)?(open|r?lock|mutex|semaphore|a?closing|socket|chdir|\w*temporary\w+)", re.IGNORECASE
)


def none_after_recovery(program: Program) -> Problems:
    names = program.names
    for deferral in program.deferrals:
        handler, function = deferral.function, deferral.use.scope
        if handler is None or not program.calls_verb(handler, "recover"):
            continue
        if not isinstance(function, Def) or function.returns is None or is_generator(function):
            continue
        if program.calls_verb(function, "named_result") or _may_give_none(program, function):
            continue
        exits = [*inside(handler).all(ast.Raise), *inside(handler).all(ast.Call)]
        if not any(raises(names, node) for node in exits):
            message = (
                f"{function.name}() returns None after it recovers; "
                "give it a named_result(), or add `| None` to its return type"
            )
            yield function, message


def named_result_not_returned(program: Program) -> Problems:
    for use in program.uses("named_result"):
        function, variable = use.frame, assigned_name(use.node)
        if variable is None or not isinstance(function, Def):
            continue
        if isinstance(function, ast.AsyncFunctionDef) and is_generator(function):
            continue  # It cannot return a value.
        returns = [
            each
            for each in inside(function).all(ast.Return)
            if not each.value or is_none(each.value)
        ]
        can_end = completes(program.names, function.body)
        if not (returns or can_end):
            continue
        fix = f"`return {variable.id}.value`"
        uses = _uses_of_value(variable)
        starts_empty = use.subject is None or is_none(use.subject)
        for statement in returns:
            if start(statement) < start(use.node):
                continue
            spelling = "`return None`" if statement.value else "a bare return"
            if _has_used(uses, starts_empty, before=statement):
                yield statement, f"{spelling} here raises UsageError; write {fix}"
            elif not (statement.value or starts_empty or _may_give_none(program, function)):
                yield statement, f"a bare return returns None, not the named result; write {fix}"
        if can_end and _has_used(uses, starts_empty, before=None):
            problem = "uses its named result and can reach its end, which raises UsageError"
            yield function, f"{function.name}() {problem}; end it with {fix}"


def _may_give_none(program: Program, function: Def) -> bool:
    return function.returns is not None and not excludes_none(program.names, function.returns)


def _uses_of_value(variable: ast.Name) -> list[ast.Attribute]:
    """Each `n.value` in the body itself, in source order."""
    function = frame_of(variable)
    holders = map(parent, reads(owner(variable), variable.id))
    return [use for use in holders if type(use) is ast.Attribute and frame_of(use) is function]


def _has_used(uses: list[ast.Attribute], starts_empty: bool, before: ast.Return | None) -> bool:
    """Whether the body has used `.value`, which is not `None`, by a return or by its end."""
    # A loop brings the uses further down in it round to the return.
    limit = (innermost_loop(before) or before) if before else None
    count = bisect_left(uses, end(limit), key=start) if limit else len(uses)
    was_read = False
    for position in reversed(range(count)):
        use = uses[position]
        if _can_come_before(statement_of(use), before):
            if isinstance(use.ctx, ast.Store):
                return not is_none(getattr(parent(use), "value", None))
            was_read = True
    return was_read and not starts_empty


def _can_come_before(statement: ast.stmt, target: ast.Return | None) -> bool:
    """Whether control can get from the statement to a return, or to the end of the function."""
    around_target = {each for each, _ in climb(target, frame_of(target))} if target else set()
    holder: ast.AST = statement
    while not isinstance(holder, Def) and holder not in around_target:
        if isinstance(holder, ast.stmt):
            block = block_of(holder)
            if target and start(block[0]) <= start(target) < end(block[-1]):
                break
            if isinstance(block[-1], (ast.Return, ast.Raise)):
                return False
        holder = parent(holder)
        if isinstance(holder, (ast.If, ast.Match)) and holder in around_target:
            return False  # They are in different branches.
    return True


def error_returned_from_block(program: Program) -> Problems:
    in_blocks = [use for use in program.verbs if use.scope and use.scope is not use.frame]
    failures = []
    for frame in program.scoped.union([use.frame for use in in_blocks]):
        by_kind = inside(frame).by_kind
        if ast.withitem in by_kind and ast.Return in by_kind:
            failures += returned_failures(program, frame)
    if not failures:
        return
    rollbacks: dict[ast.AST | None, Use] = {}  # The first of each block.
    for use in sorted(in_blocks, key=lambda use: start(use.node)):
        if _may_roll_back(program, use):
            rollbacks.setdefault(use.scope, use)
    for statement in failures:
        if problem := _missed_rollback(program, statement, rollbacks):
            yield statement, f"a with block cannot see a returned error, so {problem}"


def _missed_rollback(
    program: Program, statement: ast.Return, rollbacks: dict[ast.AST | None, Use]
) -> str | None:
    frame = frame_of(statement)
    for item in open_items(statement, frame):
        block = parent(item)
        if (use := rollbacks.get(block)) and start(use.node) < start(statement):
            fix = "raise the error, or make the block a @gofunc function"
            return f"{use.name}() may not roll back; {fix}"
        if is_transaction(program.names, item.context_expr) and not rolls_back(inside(frame)):
            verb = verb_for(block)
            return f"it commits; raise the error, or use {verb}({ast.unparse(item.context_expr)})"
    return None


def _may_roll_back(program: Program, use: Use) -> bool:
    if use.name == "named_result":
        return False
    if use.name == "defer_on_raise" or use.subject is None:
        return True
    if use.name == "defer":  # A deferred `ch.close` tells the receivers if the scope has failed.
        return program.names.qualified(use.subject) == "goerr.Chan.close"
    spellings = (use.subject, program.names.callee(use.subject))
    return not any(_NO_ROLLBACK.fullmatch(last_name(spelling)) for spelling in spellings)
