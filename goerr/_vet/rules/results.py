"""GE006: a `(value, err)` pair whose error goes unseen."""

import ast

from goerr._vet.names import last_name
from goerr._vet.program import Problems, Program
from goerr._vet.values import is_none, truth_test

_EXPECT_AN_EXCEPTION = frozenset({"assertRaises", "assertRaisesRegex", "panics", "raises"})
_CHECK_IT = "check its err, or wrap the call in must()"


def unchecked_result(program: Program) -> Problems:
    for pair, name in program.pairs.items():
        match program.tree.parent[pair]:
            case ast.Expr() if not _may_be_dropped(program, pair, name):
                yield pair, f"the result of {name}() is dropped; {_CHECK_IT}"
            case ast.Subscript(slice=ast.Constant(value=0)):
                yield pair, f"the value of {name}() is used without its error; {_CHECK_IT}"
            case (
                ast.Assign(
                    targets=[ast.Tuple(elts=[ast.Name() as value, ast.Name() as err])]
                ) as assignment
            ):
                if not err.id.startswith("_"):
                    yield from _unchecked_error(program, assignment, value, err)
            case _ if test := truth_test(program, pair):
                yield test, f"the result of {name}() is a pair, so always true; {_CHECK_IT}"


def _may_be_dropped(program: Program, pair: ast.expr, name: str) -> bool:
    """A lone `catch(f)` says "ignore the error", and a test may expect no result at all."""
    return name in ("catch", "catch_async") or any(
        last_name(program.names.callee(manager)) in _EXPECT_AN_EXCEPTION
        for _, manager in program.managers(pair, program.tree.frame(pair))
    )


def _unchecked_error(
    program: Program, assignment: ast.Assign, value: ast.Name, err: ast.Name
) -> Problems:
    """Read on from `value, err = ...` to the first statement that settles the matter."""
    tree, fix = program.tree, f"test `{err.id} is not None` first"
    for statement in tree.statements_after(assignment):
        first_use = overwrite = None
        if isinstance(statement, ast.If) and _tests(statement.test, err):
            return
        for node in ast.walk(statement):
            if not isinstance(node, ast.Name) or node.id not in (value.id, err.id):
                continue
            is_read = isinstance(node.ctx, ast.Load)
            if node.id == err.id and not is_read and _is_target(program, node, statement):
                overwrite = node
            elif node.id == err.id or not is_read:
                return
            elif not first_use and not _is_harmless(program, node, assignment):
                first_use = node
        if first_use:
            yield first_use, f"{value.id} is used before {err.id} is checked; {fix}"
            return
        if overwrite:
            yield overwrite, f"{err.id} is overwritten before it is checked; {fix}"
            return
    home, _ = program.symbols.variable(err)
    if home is not tree.top and not program.symbols.reads(home, err.id):
        yield err, f"{err.id} is never checked; test it, or name it _ to ignore it"


def _tests(condition: ast.expr, err: ast.Name) -> bool:
    """The usual check, which saves a search of the statement."""
    return isinstance(condition, ast.Compare) and last_name(condition.left) == err.id


def _is_target(program: Program, name: ast.Name, statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.Assign)
        and program.tree.owner[name] is (program.tree.owner[statement])
    )


def _is_harmless(program: Program, read: ast.Name, assignment: ast.Assign) -> bool:
    """Whether the read comes later, in a closure, or only asks whether there is a value."""
    tree = program.tree
    frame = tree.frame(assignment)
    if tree.frame(read) is not frame:
        return True
    parent = tree.parent[read]
    if isinstance(parent, ast.Compare) and any(map(is_none, parent.comparators)):
        return True
    return any(isinstance(ancestor, ast.Assert) for ancestor, _ in tree.climb(read, frame))
