"""GE001: scope verbs that have no scope to bind to."""

import ast

from goerr._vet.decorators import SCOPE_DECORATORS
from goerr._vet.modules import LOST
from goerr._vet.program import DEFERS, STARTS, Problems, Program, block_for
from goerr._vet.symbols import is_read
from goerr._vet.tree import Def, Function, Namespace, inside, last_name, open_items, parent

_SCOPE_MAKERS = frozenset({"gofunc", "boundary", "raise_as", "scope"})


def verb_without_scope(program: Program) -> Problems:
    decorates_by_hand: bool | None = None
    for use in program.verbs:
        verb, node, frame = use.name, use.node, use.frame
        needs_function = verb == "named_result"
        if frame in program.scoped or (use.scope and not needs_function):
            continue
        if _may_have_scope(program, node, frame):
            continue
        if isinstance(frame, Def) and program.hands_on(frame, but_to=(*DEFERS, *STARTS)):
            if decorates_by_hand is None:
                decorates_by_hand = _decorates_by_hand(program, program.tree.top)
            if decorates_by_hand or _is_passed_to_a_scope_giver(program, frame):
                continue
        if isinstance(frame, Def):
            fix = f"put @gofunc on {frame.name}()"
            fix += "" if needs_function else f", or use {block_for(use)}"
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
    """Allow for a scope from a module that vet cannot read, or from a decorator of the project."""
    decorators = frame.decorator_list if isinstance(frame, Def) else []
    for maker in [*decorators, *(item.context_expr for item in open_items(node, frame))]:
        name = program.names.applied(maker)
        if name.rpartition(".")[2] in _SCOPE_MAKERS and not name.startswith("goerr."):
            return True
    return any(_may_give_a_scope(program, decorator) for decorator in decorators)


def _may_give_a_scope(program: Program, decorator: ast.expr) -> bool:
    callee = program.names.callee(decorator)
    meaning = program.names.resolve(callee)
    if isinstance(meaning, Function):
        defaults = filter(None, [*meaning.args.defaults, *meaning.args.kw_defaults])
        if not SCOPE_DECORATORS.isdisjoint(map(program.names.applied, defaults)):
            return True
    if isinstance(meaning, (Function, ast.ClassDef)):
        return _decorates_by_hand(program, inside(meaning))
    if isinstance(meaning, str):
        return meaning.startswith(LOST)
    if isinstance(cls := program.names.class_of(callee), ast.ClassDef):
        return _decorates_by_hand(program, inside(cls))
    while isinstance(callee, ast.Attribute):
        callee = callee.value
    # A parameter or a loop variable may hold any decorator, `gofunc` included.
    return isinstance(program.names.resolve(callee), (ast.arg, ast.Name))


def _is_passed_to_a_scope_giver(program: Program, function: Def) -> bool:
    for reference in program.references(function):
        holder = parent(reference)
        if isinstance(holder, ast.Call):
            if reference is not holder.func and _may_give_a_scope(program, holder.func):
                return True
        elif last_name(holder) == "__code__":  # Another function may be built from it.
            return True
    return False


def _decorates_by_hand(program: Program, code: Namespace) -> bool:
    """Whether this code gives a scope to functions that vet cannot name, as `gofunc(fn)` does."""
    return any(
        program.names.qualified(node) in SCOPE_DECORATORS and not _has_a_known_target(program, node)
        for namespace in code.within()
        for node in [*filter(is_read, namespace.names), *namespace.all(ast.Attribute)]
    )


def _has_a_known_target(program: Program, maker: ast.AST) -> bool:
    """Whether this mention of `gofunc` or the like gives its scope to a known function or block."""
    holder = parent(maker)
    if isinstance(holder, ast.Call) and holder.func is maker:
        is_known = holder.args and program.names.function(holder.args[0])
        return bool(is_known) or _has_a_known_target(program, holder)
    is_decorator = isinstance(holder, Def) and maker in holder.decorator_list
    return is_decorator or isinstance(holder, ast.withitem)


def decorators_out_of_order(program: Program) -> Problems:
    for function in program.decorated:
        if len(function.decorator_list) < 2:
            continue
        wrapper = None
        for decorator in reversed(function.decorator_list):
            name = program.names.applied(decorator)
            if name in SCOPE_DECORATORS:
                # A boundary around a wrapper is of use even with no scope for the body.
                if wrapper and (name == "goerr.gofunc" or program.needs_scope(function)):
                    other = last_name(program.names.callee(wrapper)) or "..."
                    message = (
                        f"@{name.removeprefix('goerr.')} above @{other} does not give "
                        f"{function.name}() a scope; put @gofunc directly on the def"
                    )
                    yield decorator, message
                break
            if not wrapper and program.decorators.may_wrap(decorator):
                if _may_give_a_scope(program, decorator):
                    break
                wrapper = decorator
