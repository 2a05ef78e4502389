"""GE011 and GE012: a deferred call whose argument is taken too early, or that comes too late."""

import ast
import re

from goerr._vet.program import Deferral, Problems, Program
from goerr._vet.symbols import bindings_of
from goerr._vet.tree import Def, climb, frame_of, inside, last_name, open_items, parent, verb_for

_CLOCK = re.compile(
    r"time\.(time|monotonic|perf_counter|process_time|thread_time)(_ns)?|timeit\.default_timer"
    r"|datetime\.datetime\.(utc)?now|django\.utils\.timezone\.now|(trio|anyio)\.current_time"
    r"|asyncio\.get_(running|event)_loop\.time"
)
_START = re.compile(r"\w*(start|began|begin|since)\w*|t0")
# Context managers that close what they give.
_CLOSES = re.compile(
    r"(fd|url)?open|closing|socket|create_connection|Chan|(String|Bytes)IO"
    r"|(Gzip|BZ2|LZMA|Tar|Zip|(Named|Spooled)?Temporary)File"
)
_WORKS_WHEN_CLOSED = frozenset({"close", "__exit__"})


def elapsed_time_as_argument(program: Program) -> Problems:
    differences = program.tree.all(ast.BinOp) if program.deferrals else []
    if not differences:
        return
    defers = {deferral.use.node: deferral.use.name for deferral in program.deferrals}
    for difference in differences:
        if isinstance(difference.op, ast.Sub) and _is_elapsed_time(program, difference):
            for ancestor, _ in climb(difference, frame_of(difference)):
                if isinstance(ancestor, ast.Call) and (verb := defers.get(ancestor)):
                    message = (
                        f"the arguments of {verb} are evaluated now, so this is not the time "
                        f"taken; write {verb}(lambda: ...)"
                    )
                    yield difference, message


def _is_elapsed_time(program: Program, difference: ast.BinOp) -> bool:
    """`now() - began` is, but not a cut-off such as `now() - 3600`."""
    if not isinstance(difference.left, ast.Call) or not _is_clock(program, difference.left):
        return False
    earlier = difference.right
    return _is_clock(program, earlier) or bool(_START.fullmatch(last_name(earlier)))


def _is_clock(program: Program, node: ast.expr) -> bool:
    return bool(_CLOCK.fullmatch(program.names.applied(node)))


def used_after_its_block(program: Program) -> Problems:
    for deferral in program.deferrals:
        use = deferral.use
        for item in open_items(use.node, use.frame) if use.scope else ():
            if item in program.scope_items:
                break  # The blocks from here outward end after the deferred call.
            resource = item.optional_vars or item.context_expr
            if not isinstance(resource, ast.Name):
                continue
            is_used = any(_uses(each, resource) for each in _deferred_methods(program, deferral))
            if is_used and _closes(program, item.context_expr):
                fix = f"open it with `{resource.id} = {verb_for(parent(item))}(...)` instead"
                yield use.node, f"the with block closes {resource.id} before this call runs; {fix}"


def _closes(program: Program, manager: ast.expr) -> bool:
    names = program.names
    cls = names.class_of(manager)
    if isinstance(cls, ast.ClassDef):
        leave = names.member(cls, "__exit__")
        calls = inside(leave).all(ast.Call) if isinstance(leave, Def) else []
        return any(ast.unparse(call.func) == "self.close" for call in calls)
    name = cls.rpartition(".")[2] if cls else last_name(names.callee(manager))
    return bool(_CLOSES.fullmatch(name))


def _deferred_methods(program: Program, deferral: Deferral) -> list[ast.AST]:
    """What the deferred call calls: its target, and all that a closure in this file does."""
    function = deferral.function
    if function and inside(function).tree is program.tree:
        return [deferral.target, *(call.func for call in inside(function).all(ast.Call))]
    return [deferral.target]


def _uses(method: ast.AST, resource: ast.Name) -> bool:
    return (
        isinstance(method, ast.Attribute)
        and method.attr not in _WORKS_WHEN_CLOSED
        and isinstance(method.value, ast.Name)
        and method.value.id == resource.id
        and bindings_of(method.value) is bindings_of(resource)
    )
