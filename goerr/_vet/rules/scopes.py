"""GE001: scope verbs that have no scope to bind to."""

import ast

from goerr._vet.decorators import SCOPE_DECORATORS, may_wrap
from goerr._vet.names import last_name
from goerr._vet.program import DEFERS, ENTERS, Problems, Program
from goerr._vet.tree import Def

_VERBS = (*DEFERS, *ENTERS, "named_result")
_SCOPE_MAKERS = frozenset({"gofunc", "boundary", "raise_as", "scope"})


def verb_without_scope(program: Program) -> Problems:
    for verb, node, _ in program.uses(*_VERBS):
        frame = program.tree.frame(node)
        needs_function = verb == "named_result"
        if frame in program.scoped or (program.scope_of(node) and not needs_function):
            continue
        if _may_have_scope(program, node, frame):
            continue
        if isinstance(frame, Def):
            fix = f"put @gofunc on {frame.name}()"
            fix += "" if needs_function else ", or use `with scope():`"
        elif needs_function:
            fix = "call it in the body of a @gofunc function"
        elif isinstance(frame, ast.Lambda):
            fix = "a lambda does not share its function's, so call it outside the lambda"
        elif isinstance(frame, ast.GeneratorExp):
            fix = "a generator expression does not share its function's, so use a list or a loop"
        else:
            fix = "put it inside `with scope():`"
        yield node, f"{verb}() has no scope here; {fix}"


def _may_have_scope(program: Program, node: ast.AST, frame: ast.AST) -> bool:
    """Allow for goerr's scopes under another module's name, or applied by a local decorator."""
    names = program.names
    decorators = frame.decorator_list if isinstance(frame, Def) else []
    for maker in [*decorators, *(manager for _, manager in program.managers(node, frame))]:
        name = names.applied(maker)
        if name.rpartition(".")[2] in _SCOPE_MAKERS and not name.startswith("goerr."):
            return True
    for decorator in decorators:
        definition = names.function(names.callee(decorator))
        if definition and any(
            names.qualified(part) in SCOPE_DECORATORS
            for part in ast.walk(definition)
            if isinstance(part, ast.Name | ast.Attribute) and part in program.tree.owner
        ):
            return True
    return False


def decorators_out_of_order(program: Program) -> Problems:
    for function in program.scoped:
        if not isinstance(function, Def) or len(function.decorator_list) < 2:
            continue
        wrapper = None
        for decorator in reversed(function.decorator_list):
            name = program.names.applied(decorator)
            if name in SCOPE_DECORATORS:
                # A boundary around a wrapper is of use even with no scope for the body.
                if wrapper and (name == "goerr.gofunc" or _needs_scope(program, function)):
                    other = last_name(program.names.callee(wrapper)) or "..."
                    message = (
                        f"@{name.removeprefix('goerr.')} above @{other} does not give "
                        f"{function.name}() a scope; put @gofunc directly on the def"
                    )
                    yield decorator, message
                break
            if not wrapper and may_wrap(decorator, program.tree, program.names):
                wrapper = decorator


def _needs_scope(program: Program, function: Def) -> bool:
    return any(program.scope_of(use.node) is function for use in program.uses(*_VERBS))
