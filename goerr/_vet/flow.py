"""Where control can go from a statement."""

import ast
from bisect import bisect_right

from goerr._vet.names import Names
from goerr._vet.tree import (
    Def,
    Loop,
    With,
    block_of,
    climb,
    end,
    frame_of,
    last_name,
    owner,
    parent,
    run_by,
    start,
)

_NEVER_RETURN = frozenset(
    {
        *("goerr.panic", "goerr.goexit", "goerr.runtime.fatal"),
        *("builtins.exit", "os._exit", "os.abort", "sys.exit", "pytest.fail", "pytest.skip"),
        *("typing.assert_never", "typing_extensions.assert_never"),
    }
)
_ENDLESS = frozenset({"itertools.count", "itertools.cycle"})
_INTERRUPTS = frozenset({"CancelledError", "GeneratorExit", "KeyboardInterrupt", "SystemExit"})


def raises(names: Names, node: ast.AST) -> bool:
    """Whether this is a `raise`, or a call that never returns."""
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.Raise)
    callee = names.resolve(node.func)
    if not isinstance(callee, Def):
        return callee in _NEVER_RETURN or _is_named_for_leaving(node.func)
    if callee.returns:
        return last_name(callee.returns) in ("Never", "NoReturn")
    return isinstance(callee.body[-1], ast.Raise) and len(callee.body) == 1


def _is_named_for_leaving(func: ast.expr) -> bool:
    """Whether a function that vet cannot read has the name of one that never returns.

    Examples are Flask's `abort`, unittest's `self.fail` and argparse's `parser.error`.
    """
    if isinstance(func, ast.Attribute) and func.attr == "error":
        return last_name(func.value).endswith("parser")
    return last_name(func) in ("abort", "exit", "fail")


def is_caught(node: ast.AST) -> bool:
    """Whether an exception from `node` may meet a handler for errors in the same function."""
    for ancestor, child in climb(node, frame_of(node)):
        if isinstance(ancestor, (ast.Try, ast.TryStar)) and is_in_body(child, ancestor):
            caught = {last_name(each.type or each) for each in ancestor.handlers}
            if caught - _INTERRUPTS:
                return True
    return False


def completes(names: Names, block: list[ast.stmt]) -> bool:
    """Whether control can run off the end of the block. A `match` is taken to cover every case."""
    pending = [block]
    for block in pending:
        match block[-1] if block else None:
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                pass
            case ast.Expr(value=value) if raises(names, value):
                pass
            case ast.Assert(test=ast.Constant(value=holds)) if not holds:
                pass
            case ast.If(body=body, orelse=orelse):
                pending += [body, orelse]
            case ast.With(body=body) | ast.AsyncWith(body=body):
                pending.append(body)
            case ast.Match(cases=cases):
                pending += [case.body for case in cases]
            case (ast.Try() | ast.TryStar()) as last:
                if completes(names, last.finalbody):
                    pending += [last.orelse or last.body, *(each.body for each in last.handlers)]
            case (ast.For() | ast.AsyncFor() | ast.While()) as loop if not has_break(loop):
                if not is_endless(names, loop):
                    pending.append(loop.orelse)
            case _:
                return True
    return False


def leads_to(names: Names, first: ast.stmt, node: ast.AST) -> ast.stmt | None:
    """The later statement that holds `node`, if control goes straight on to it from `first`.

    On the way it may leave `if` and `with` blocks, but no loop or `try`.
    """
    position = start(node)
    while True:
        block = block_of(first)
        if position < end(block[-1]):
            statement = block[bisect_right(block, position, key=end)]
            return statement if start(statement) > start(first) else None
        holder = parent(first)
        if not isinstance(holder, (ast.If, With)) or not completes(names, block):
            return None
        first = holder


def is_endless(names: Names, loop: ast.AST) -> bool:
    """Whether the loop goes on until something inside it leaves."""
    if type(loop) is ast.While:
        return type(loop.test) is ast.Constant and bool(loop.test.value)
    return (
        type(loop) is ast.For
        and type(loop.iter) is ast.Call
        and names.applied(loop.iter) in _ENDLESS
    )


def has_break(loop: ast.AST) -> bool:
    return any(innermost_loop(each) is loop for each in run_by(loop, ast.Break))


def innermost_loop(node: ast.AST) -> Loop | None:
    for ancestor, child in climb(node, owner(node).node):
        if isinstance(ancestor, Loop) and is_in_body(child, ancestor):
            return ancestor
    return None


def is_in_body(child: ast.AST, holder: Loop | ast.Try | ast.TryStar) -> bool:
    """Whether a child is in the statement's main block, not in its header or a later clause."""
    return isinstance(child, ast.stmt) and block_of(child) is holder.body
