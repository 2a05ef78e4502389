"""GE003 and GE010: a call where its function belongs, and a function where its call belongs."""

import ast

from goerr._vet.decorators import MANAGER_DECORATORS
from goerr._vet.program import DEFERS, STARTS, Problems, Program, Use
from goerr._vet.rules.awaiting import AWAITABLE_MAKERS, FUTURE_MAKERS
from goerr._vet.tree import (
    Comprehension,
    Def,
    Function,
    as_arguments,
    frame_of,
    is_generator,
    is_none,
    last_name,
    returned_values,
)

# Nothing by these names is a factory of callables, whichever object or module it belongs to.
_ACTIONS = frozenset(
    {
        *("abort", "aclose", "append", "cancel", "chdir", "cleanup", "clear", "close", "commit"),
        *("disconnect", "dispose", "flush", "join", "kill", "print", "quit", "release", "remove"),
        *("rmdir", "rmtree", "rollback", "serve_forever", "shutdown", "sleep", "stop"),
        *("terminate", "unlink", "unlock", "wait", "wait_closed", "write"),
    }
)
_GIVE_NO_CALLABLE = AWAITABLE_MAKERS | {"goerr.recover", "goerr.Chan.send"}
_DATA_TYPES = frozenset({"bool", "bytes", "dict", "float", "int", "list", "set", "str", "tuple"})
_DATA = (
    ast.Constant | ast.JoinedStr | ast.BinOp | ast.Compare | Comprehension
    | ast.Dict | ast.List | ast.Set | ast.Tuple
)  # fmt: skip


def called_too_soon(program: Program) -> Problems:
    for use in program.uses(*DEFERS, *STARTS):
        call = use.subject
        if isinstance(call, ast.Call) and _gives_no_callable(program, call):
            verb = ast.unparse(use.node.func) if isinstance(use.node, ast.Call) else use.name
            problem = f"{ast.unparse(call.func)}() is called now, not by {verb}"
            yield call, f"{problem}; {_pass_it_instead(program, use, verb, call)}"


def _pass_it_instead(program: Program, use: Use, verb: str, call: ast.Call) -> str:
    callee = program.names.resolve(call.func)
    if callee == "goerr.recover":  # As a deferred call of its own, it would recover nothing.
        return f"write {verb}(lambda: {ast.unparse(call)})"
    if callee in FUTURE_MAKERS and use.name in ("go", "Group.go", "run"):
        return "await it in an async def, and pass that"  # A plain function would get no loop.
    if use.name == "catch" and (type(callee) is ast.AsyncFunctionDef or callee in AWAITABLE_MAKERS):
        verb = "await catch_async"
    return f"write {verb}({as_arguments(call)})"


def _gives_no_callable(program: Program, call: ast.Call) -> bool:
    function = program.names.function(call.func)
    if function is None:
        name = program.names.qualified(call.func)
        return last_name(call.func) in _ACTIONS or name in _GIVE_NO_CALLABLE
    if isinstance(function, ast.Lambda):
        return isinstance(function.body, _DATA)
    decoration = program.decorators.on(function)
    if not decoration.is_plain:
        return decoration.gives_pair
    if isinstance(function, ast.AsyncFunctionDef) or decoration.gives_pair:
        return True
    if annotation := function.returns:
        generic = annotation.value if isinstance(annotation, ast.Subscript) else annotation
        return is_none(annotation) or last_name(generic) in _DATA_TYPES
    values = returned_values(function)
    return not _is_placeholder(function) and all(isinstance(value, _DATA) for value in values)


def _is_placeholder(function: Def) -> bool:
    """Whether this method is one for subclasses to fill in."""
    last = function.body[-1]
    return isinstance(frame_of(function), ast.ClassDef) and (
        isinstance(last, (ast.Raise, ast.Pass))
        or (isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant))
    )


def setup_is_deferred(program: Program) -> Problems:
    for deferral in program.deferrals:
        target, function = deferral.called, deferral.callee
        if not isinstance(function, Def):
            continue
        decoration = program.decorators.on(function)
        if decoration.names and decoration.names[0] in MANAGER_DECORATORS:
            verb = "await enter_async" if isinstance(function, ast.AsyncFunctionDef) else "enter"
            problem = "only makes a context manager, which nothing enters"
        elif decoration.is_plain and _returns_a_cleanup(program, function):
            verb = deferral.use.name
            problem = "would set up at the end, and the cleanup it returns would never run"
        else:
            continue
        if target is not function:  # With `@defer` on the `def` there is no call to show.
            wait = "await " if verb in DEFERS and isinstance(function, ast.AsyncFunctionDef) else ""
            fix = f"{verb}({wait}{ast.unparse(target)}(...))"
            yield deferral.use.node, f"a deferred {function.name}() {problem}; write {fix}"


def _returns_a_cleanup(program: Program, function: Def) -> bool:
    """Whether it makes the function that it returns, unlike a setter that returns the old one."""
    values = returned_values(function)
    if not values or is_generator(function):
        return False
    for value in values:
        meaning = program.names.resolve(value)
        is_own = isinstance(meaning, Function) and frame_of(meaning) is function
        is_method = isinstance(value, ast.Attribute) and value.attr in _ACTIONS
        if not (is_own or is_method or program.names.applied(value) == "functools.partial"):
            return False
    return True
