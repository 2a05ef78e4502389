"""GE003 and GE004: calls that run too soon, and awaitables that nothing awaits."""

import ast

from goerr._vet.names import last_name
from goerr._vet.program import DEFERS, STARTS, Problems, Program
from goerr._vet.tree import Comprehension, Def, Function
from goerr._vet.values import is_none

# Nothing by these names is a factory of callables, whichever object or module it belongs to.
_ACTIONS = frozenset(
    {
        *("abort", "aclose", "append", "cancel", "chdir", "cleanup", "clear", "close", "commit"),
        *("disconnect", "dispose", "flush", "join", "kill", "print", "quit", "release", "remove"),
        *("rmdir", "rmtree", "rollback", "serve_forever", "shutdown", "sleep", "stop"),
        *("terminate", "unlink", "unlock", "wait", "wait_closed", "write"),
    }
)
_DATA_TYPES = frozenset({"bool", "bytes", "dict", "float", "int", "list", "set", "str", "tuple"})
_DATA = (
    ast.Constant | ast.JoinedStr | ast.BinOp | ast.Compare | Comprehension
    | ast.Dict | ast.List | ast.Set | ast.Tuple
)  # fmt: skip
_ASYNC_NAMES = frozenset({"aclose", "wait_closed"})
_ASYNCIO_COROUTINES = frozenset(
    {"asyncio.sleep", "asyncio.to_thread", "asyncio.wait", "asyncio.wait_for"}
)


def called_too_soon(program: Program) -> Problems:
    for name, node, call in program.uses(*DEFERS, *STARTS):
        if isinstance(call, ast.Call) and _gives_no_callable(program, call):
            verb = ast.unparse(node.func) if isinstance(node, ast.Call) else name
            callee = ast.unparse(call.func)
            arguments = ", ".join(map(ast.unparse, [call.func, *call.args, *call.keywords]))
            yield call, f"{callee}() is called now, not by {verb}; write {verb}({arguments})"


def _gives_no_callable(program: Program, call: ast.Call) -> bool:
    function = program.names.function(call.func)
    if function is None:
        name = program.names.qualified(call.func)
        return last_name(call.func) in _ACTIONS or name in {"goerr.recover", *_ASYNCIO_COROUTINES}
    if isinstance(function, ast.Lambda):
        return isinstance(function.body, _DATA)
    if not program.is_plain(function):
        return False
    if isinstance(function, ast.AsyncFunctionDef) or function in program.boundaries:
        return True
    if annotation := function.returns:
        generic = annotation.value if isinstance(annotation, ast.Subscript) else annotation
        return is_none(annotation) or last_name(generic) in _DATA_TYPES
    returns = program.tree.inside[function].all(ast.Return)
    return not _is_placeholder(program, function) and all(
        statement.value is None or isinstance(statement.value, _DATA) for statement in returns
    )


def _is_placeholder(program: Program, function: Def) -> bool:
    """Whether this method is one for subclasses to fill in."""
    last = function.body[-1]
    return isinstance(program.tree.frame(function), ast.ClassDef) and (
        isinstance(last, ast.Raise | ast.Pass)
        or (isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant))
    )


def never_awaited(program: Program) -> Problems:
    for use, target, function in program.deferrals:
        if isinstance(function, ast.Lambda) and isinstance(function.body, ast.Call):
            target = function.body.func
            function = program.names.function(target)
        if program.names.applied(target) == "asyncio.gather":
            yield use.node, "nothing awaits a deferred gather(); defer an async def that awaits it"
        elif _is_async(program, target, function):
            scope = program.scope_of(use.node)
            if isinstance(scope, ast.With):
                fix = "open the block with `async with`"
            elif isinstance(scope, ast.FunctionDef):
                fix = f"make {scope.name}() an async def"
            else:
                continue
            name = function.name if isinstance(function, Def) else last_name(target)
            yield use.node, f"a sync scope cannot await {name}(); {fix}"


def _is_async(program: Program, target: ast.AST, function: Function | None) -> bool:
    if function is None:
        name = program.names.qualified(target)
        return last_name(target) in _ASYNC_NAMES or name in _ASYNCIO_COROUTINES
    return isinstance(function, ast.AsyncFunctionDef) and program.is_plain(function)
