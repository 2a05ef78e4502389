"""GE007 and GE009: returns that do not mean what they would in Go."""

import ast
import re

from goerr._vet.names import last_name
from goerr._vet.program import ENTERS, Problems, Program, Use
from goerr._vet.tree import Def, With, start
from goerr._vet.values import excludes_none

_ERROR_MAKERS = frozenset(f"goerr.errors.{name}" for name in ("from_panic", "join", "new", "wrap"))
_ERROR_CLASS = re.compile(r"[A-Z]\w*(Error|Exception)|Exception")
_ERROR_IN_A_PAIR = re.compile(r"(\w+_)?(err|error|exc)")
_ERROR_ALONE = re.compile(r"err|exc")  # A lone `error` or `std_err` may well be a number.
# Context managers that end the same way whether or not their block failed.
_NO_ROLLBACK = re.compile(
    r"(\w*_)?(open|r?lock|mutex|semaphore|a?closing|socket|chdir|\w*temporary\w+)", re.IGNORECASE
)


def none_after_recovery(program: Program) -> Problems:
    named = {program.tree.frame(use.node) for use in program.uses("named_result")}
    for use, _, handler in program.deferrals:
        if handler is None or handler not in program.recovering:
            continue
        function = program.scope_of(use.node)
        if not isinstance(function, Def) or function in named or function.returns is None:
            continue
        if program.tree.is_generator(function) or not excludes_none(program, function.returns):
            continue
        if not any(map(program.raises, program.tree.inside[handler].all(ast.Raise, ast.Call))):
            message = (
                f"{function.name}() returns None after it recovers; "
                "give it a named_result(), or add `| None` to its return type"
            )
            yield function, message


def bare_return(program: Program) -> Problems:
    for use in program.uses("named_result"):
        function = program.tree.frame(use.node)
        assignment = program.tree.parent[use.node]
        name = last_name(assignment.targets[0]) if isinstance(assignment, ast.Assign) else ""
        for statement in program.tree.inside[function].all(ast.Return):
            if statement.value is None and start(statement) > start(use.node):
                fix = f"write `return {name or 'result'}.value`"
                yield statement, f"a bare return sets the named result to None; {fix}"


def error_returned_from_block(program: Program) -> Problems:
    rollbacks: dict[With, Use] = {}
    for use in sorted(program.uses("defer_on_raise", *ENTERS), key=lambda use: start(use.node)):
        block = program.scope_of(use.node)
        if isinstance(block, With) and _may_roll_back(program, use):
            rollbacks.setdefault(block, use)
    for frame in {program.tree.frame(block) for block in rollbacks}:
        for statement in program.tree.inside[frame].all(ast.Return):
            if not statement.value or not _is_failure(program, statement.value):
                continue
            for block in program.scope_blocks(statement, frame):
                if block in rollbacks and start(rollbacks[block].node) < start(statement):
                    message = (
                        f"a block cannot see a returned error, so {rollbacks[block].name}() will "
                        "not roll back; raise the error, or make the block a @gofunc function"
                    )
                    yield statement, message
                    break


def _may_roll_back(program: Program, use: Use) -> bool:
    if use.name not in ENTERS or use.subject is None:
        return True
    spellings = (use.subject, program.names.callee(use.subject))
    return not any(_NO_ROLLBACK.fullmatch(last_name(spelling)) for spelling in spellings)


def _is_failure(program: Program, value: ast.expr) -> bool:
    """Whether this is an error, `(None, error)`, or a boundary's pair passed on."""
    match value:
        case ast.Tuple(elts=[ast.Constant(value=None), second]):
            value, spelling = second, _ERROR_IN_A_PAIR
        case _:
            spelling = _ERROR_ALONE
    match origin := program.names.origin(value):
        case ast.Constant():
            return False
        case ast.ExceptHandler():
            return True
        case ast.Call(func=func) if _makes_an_error(program, func):
            return True
    return origin in program.pairs or bool(spelling.fullmatch(last_name(value)))


def _makes_an_error(program: Program, func: ast.expr) -> bool:
    made_by_goerr = program.names.qualified(func) in _ERROR_MAKERS
    return made_by_goerr or bool(_ERROR_CLASS.fullmatch(last_name(func)))
