"""GE004 and GE015: what nothing awaits, and what blocks an event loop."""

import ast
from types import CoroutineType

from goerr._vet.conditions import first_use
from goerr._vet.program import Deferral, Problems, Program
from goerr._vet.symbols import assigned_name, home_of, reads
from goerr._vet.tree import (
    Def,
    Function,
    Namespace,
    frame_of,
    is_none,
    last_name,
    once_per_file,
    open_items,
    owner,
    parent,
)

_NEED_AWAIT = ("enter_async", "catch_async", "Chan.send_async", "Chan.recv_async")
FUTURE_MAKERS = frozenset({"asyncio.gather", "asyncio.shield", "asyncio.wrap_future"})
AWAITABLE_MAKERS = FUTURE_MAKERS | {
    *("asyncio.sleep", "asyncio.to_thread", "asyncio.wait", "asyncio.wait_for"),
    *(f"goerr.{name}" for name in _NEED_AWAIT),
}
_ASYNC_METHODS = frozenset({"aclose", "wait_closed"})
_USES_THE_VALUE = (
    ast.Expr | ast.If | ast.While | ast.Assert | ast.For | ast.AugAssign | ast.BinOp | ast.UnaryOp
    | ast.Compare | ast.Subscript | ast.FormattedValue
)  # fmt: skip
_TAKE_A_PLAIN_VALUE = frozenset(
    f"builtins.{name}" for name in ("bool", "float", "int", "len", "print", "str")
) | {"goerr.must"}


def deferred_in_sync_scope(program: Program) -> Problems:
    for deferral in program.deferrals:
        scope, callee = deferral.use.scope, deferral.callee
        if not isinstance(scope, (ast.FunctionDef, ast.With)) or not _is_async(program, deferral):
            continue
        if isinstance(scope, ast.With):
            fix = "open the block with `async with`"
        else:
            fix = f"make {scope.name}() an async def"
        name = callee.name if isinstance(callee, Def) else last_name(deferral.called)
        yield deferral.use.node, f"a sync scope cannot await {name}(); {fix}"


def _is_async(program: Program, deferral: Deferral) -> bool:
    callee = deferral.callee
    if isinstance(callee, Function):
        return type(callee) is ast.AsyncFunctionDef and program.decorators.on(callee).is_plain
    return callee in AWAITABLE_MAKERS or last_name(deferral.called) in _ASYNC_METHODS


def missing_await(program: Program) -> Problems:
    calls = [use.node for use in program.uses(*_NEED_AWAIT)]
    for call in [*calls, *program.unawaited_pairs]:
        target = assigned_name(call)
        if target:
            may_be_awaited = _may_await_variable(owner(target), target.id, program)
            may_be_awaited &= not _takes_it_for_the_result(first_use(call))
        else:
            may_be_awaited = _may_await(program, call)
        if isinstance(call, ast.Call) and not may_be_awaited:
            yield call, f"{ast.unparse(call.func)}() does nothing unless it is awaited; add `await`"


def _takes_it_for_the_result(use: ast.Name | None) -> bool:
    """Whether this use of a coroutine would fail, whatever becomes of it later."""
    holder = parent(use) if use else None
    return isinstance(holder, ast.Attribute) and not hasattr(CoroutineType, holder.attr)


@once_per_file
def _may_await_variable(namespace: Namespace, name: str, program: Program) -> bool:
    is_global = home_of(namespace, name).outer is None  # Another module may await it.
    return is_global or any(_may_await(program, use) for use in reads(namespace, name))


def _may_await(program: Program, use: ast.expr) -> bool:
    """Whether this use of a coroutine awaits it, or hands it to something that might."""
    match holder := parent(use):
        case ast.Attribute(attr=name):
            # `send(None)` steps a coroutine by hand. Other methods are meant for its result.
            call = parent(holder)
            is_step = name == "send" and isinstance(call, ast.Call) and any(map(is_none, call.args))
            return is_step or name == "__await__" or name.startswith("cr_")
        case ast.Call(func=func):
            return program.names.qualified(func) not in _TAKE_A_PLAIN_VALUE
        case ast.Assign(targets=[target]):
            return not isinstance(target, (ast.Tuple, ast.List))
    return not isinstance(holder, _USES_THE_VALUE)


def channel_blocks_the_loop(program: Program) -> Problems:
    for use in program.uses("Chan.send", "Chan.recv"):
        call = use.node
        if (
            isinstance(call, ast.Call)
            and _may_wait(use.name, call)
            and _is_on_a_loop(program, call)
        ):
            fix = f"pass timeout=0, or write `await {ast.unparse(call.func)}_async(...)`"
            yield call, f"{use.name.removeprefix('Chan.')}() may block the event loop; {fix}"
    for loop in program.tree.all(ast.For):
        if _is_on_a_loop(program, loop) and program.names.class_of(loop.iter) == "goerr.Chan":
            yield loop, "a loop over a channel may block the event loop; write `async for`"


def _may_wait(method: str, call: ast.Call) -> bool:
    timeouts = call.args[1:] if method == "Chan.send" else call.args[:]
    timeouts += [keyword.value for keyword in call.keywords if keyword.arg == "timeout"]
    return not any(isinstance(each, ast.Constant) and each.value == 0 for each in timeouts)


def _is_on_a_loop(program: Program, node: ast.AST) -> bool:
    """The body of a plain `with Group():` may block, as the end of that block does anyway."""
    frame = frame_of(node)
    if type(frame) is not ast.AsyncFunctionDef:
        return False
    for item in open_items(node, frame):
        if type(parent(item)) is ast.With and _opens_a_group(program, item.context_expr):
            return False
    return True


def _opens_a_group(program: Program, manager: ast.expr) -> bool:
    """Whether this is a `Group`, or a context manager of the project that makes one."""
    function = program.names.function(program.names.callee(manager))
    if function:
        return program.calls_verb(function, "Group")
    return program.names.class_of(manager) == "goerr.Group"
