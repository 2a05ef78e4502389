"""GE006: a `(value, err)` pair whose error goes unseen."""

import ast

from goerr._vet.conditions import passed_outward, truth_test, where_set
from goerr._vet.failures import may_fail_with_a_value, values_given
from goerr._vet.flow import innermost_loop, is_in_body, leads_to
from goerr._vet.program import Pair, Problems, Program
from goerr._vet.symbols import (
    assigned_name,
    home_of,
    is_read,
    is_shared,
    mentions_between,
    next_mention,
    reads,
    reads_onward,
    unpacked_pair,
)
from goerr._vet.tree import (
    Def,
    Loop,
    Position,
    With,
    climb,
    contains,
    end,
    frame_of,
    is_none,
    last_name,
    open_items,
    owner,
    parent,
    run_by,
    start,
    statement_of,
)

_EXPECT_AN_EXCEPTION = frozenset({"assertRaises", "assertRaisesRegex", "panics", "raises"})
_CHECK_IT = "check its err, or wrap the call in must()"
_LOOPS = frozenset(Loop.__args__)
_END_OF_FILE = (2**63, 0)


def unchecked_result(program: Program) -> Problems:
    for node, pair in program.pairs.items():
        holder = parent(node)
        if unpacked := unpacked_pair(node):
            value, err = unpacked
            if not err.id.startswith("_"):
                yield from _unchecked_error(program, statement_of(node), value, err, pair)
        elif _is_dropped(node):
            if not _may_be_dropped(program, node, pair):
                yield node, f"the result of {pair.name}() is dropped; {_CHECK_IT}"
        elif type(holder) is ast.Subscript and getattr(holder.slice, "value", None) == 0:
            yield node, f"the value of {pair.name}() is used without its error; {_CHECK_IT}"
        elif (test := truth_test(program.names, node)) and _may_hold_false(program, pair):
            problem = f"a success of {pair.name}() is true even if its value is False"
            yield test, f"{problem}; unpack `value, err`, or wrap the call in must()"


def _is_dropped(pair: ast.expr) -> bool:
    """Whether it is a statement, a comprehension that is one, or a local that nothing reads."""
    outermost = passed_outward(pair)
    holder = parent(outermost)
    if type(holder) is ast.ListComp and outermost is holder.elt:
        holder = parent(holder)
    target = assigned_name(outermost)
    if target and not target.id.startswith("_"):
        return _is_never_read(target)
    return type(holder) is ast.Expr


def _is_never_read(name: ast.Name) -> bool:
    """Whether nothing can read the variable once its statement has assigned to it."""
    home = home_of(owner(name), name.id)  # Other modules may read a global or a class variable.
    if not isinstance(home.node, Def):
        return False
    every = reads(home, name.id)
    if every and is_shared(owner(name), name.id):
        return False
    # Inside a loop, a read above the assignment sees its value on the next turn.
    loops = [start(each) for each, _ in climb(name, home.node) if isinstance(each, Loop)]
    return not every or start(every[-1]) < min(loops, default=end(statement_of(name)))


def _may_hold_false(program: Program, pair: Pair) -> bool:
    """With no value, or one that is always true, a truth test can only ask about success."""
    values = values_given(program, pair.function) if pair.function else []
    return not all(isinstance(value, ast.Constant) and value.value for value in values)


def _may_be_dropped(program: Program, node: ast.expr, pair: Pair) -> bool:
    """A lone `catch(f)` says "ignore the error", and a test may expect no result at all."""
    return pair.name in ("catch", "catch_async") or any(
        last_name(program.names.callee(item.context_expr)) in _EXPECT_AN_EXCEPTION
        for item in open_items(node, frame_of(node))
    )


def _unchecked_error(
    program: Program, assignment: ast.stmt, value: ast.Name | None, err: ast.Name, pair: Pair
) -> Problems:
    """Look at what follows `value, err = ...`, up to the next assignment to `err`."""
    mention = next_mention(err)
    is_checked_next = mention is not None and is_read(mention)
    if value and (read := _used_unchecked(program, assignment, value, mention)):
        yield read, f"{value.id} is used before {err.id} is checked; {_test_first(err)}"
    elif mention and not is_checked_next and _overwrites(program, assignment, mention):
        yield mention, f"{err.id} is overwritten before it is checked; {_test_first(err)}"
    elif not is_checked_next and _is_never_read(err):
        yield err, f"{err.id} is never checked; test it, or name it _ to ignore it"
    elif _is_lost_in_a_loop(assignment, value, err):
        yield err, f"the next turn of the loop overwrites {err.id}; check it inside the loop"
    elif value and mention and (read := _used_on_failure(program, value, mention, pair)):
        yield read, f"{value.id} is None here, as {err.id} is set; use it in the other branch"


def _test_first(err: ast.Name) -> str:
    return f"test `{err.id} is not None` first"


def _used_unchecked(
    program: Program, assignment: ast.stmt, value: ast.Name, check: ast.Name | None
) -> ast.Name | None:
    """The first use of the value in a statement before the one that next mentions the error."""
    read = _first_use(assignment, value, end(assignment), start(check) if check else _END_OF_FILE)
    statement = leads_to(program.names, assignment, read) if read else None
    if statement and check and is_read(check) and contains(statement, check):
        return None  # As in `return value, err`.
    return read if statement else None


def _used_on_failure(
    program: Program, value: ast.Name, check: ast.Name, pair: Pair
) -> ast.Name | None:
    """The first use of the value in a branch that runs only if the error is set."""
    assignment = statement_of(value)
    read = None
    for test in reads_onward(check):
        branch = where_set(program.names, test)
        if branch and (read := _first_use(assignment, value, *branch)):
            break
    if read is None or not leads_to(program.names, assignment, read):
        return None
    # Neither variable may have been assigned again on the way.
    if not all(map(is_read, mentions_between(check, start(check), start(read)))):
        return None
    if not all(map(is_read, mentions_between(value, end(assignment), start(read)))):
        return None
    if pair.function and may_fail_with_a_value(program, pair.function):
        return None
    holder = parent(read)
    is_passed_on = isinstance(holder, ast.Tuple) and last_name(holder.elts[-1]) == check.id
    return None if is_passed_on else read


def _first_use(
    assignment: ast.stmt, value: ast.Name, first: Position, last: Position
) -> ast.Name | None:
    for mention in mentions_between(value, first, last):
        if not is_read(mention):
            break
        if not _is_harmless(mention, frame_of(assignment)):
            return mention
    return None


def _is_harmless(read: ast.Name, frame: ast.AST) -> bool:
    """Whether the read is in a closure or an assertion, or only asks if there is a value."""
    if frame_of(read) is not frame:
        return True
    holder = parent(read)
    if isinstance(holder, ast.Compare) and any(map(is_none, holder.comparators)):
        return True
    match statement_of(read):
        case ast.Expr(value=ast.Call(func=func)):
            return last_name(func).startswith("assert")  # As in unittest.
        case statement:
            return isinstance(statement, ast.Assert)


def _overwrites(program: Program, assignment: ast.stmt, target: ast.Name) -> bool:
    """Whether `target` is sure to be assigned next, with no look at the error that it held."""
    again = statement_of(target)
    statement = leads_to(program.names, assignment, target)
    if not statement or not isinstance(again, ast.Assign) or owner(target) is not owner(assignment):
        return False
    if any(map(is_read, mentions_between(target, start(again), end(again)))):
        return False
    for block, child in climb(again, parent(statement)):
        if not (isinstance(block, With) or (type(block) is ast.Try and is_in_body(child, block))):
            return False
    return not is_shared(owner(target), target.id)


def _is_lost_in_a_loop(assignment: ast.stmt, value: ast.Name | None, err: ast.Name) -> bool:
    """Whether a loop goes on whatever the calls give, and only the last error is ever read."""
    has_loops = not _LOOPS.isdisjoint(owner(err).by_kind)
    loop = innermost_loop(assignment) if has_loops else None
    if loop is None or _is_read_in(loop, err):
        return False
    # A loop that retries leaves on success. A `while` may tell that by the value.
    if type(loop) is ast.While and (value is None or _is_read_in(loop, value)):
        return False
    return not any(run_by(loop, ast.Break, ast.Return)) and not is_shared(owner(err), err.id)


def _is_read_in(loop: Loop, name: ast.Name) -> bool:
    return any(map(is_read, mentions_between(name, start(loop), end(loop.body[-1]))))
