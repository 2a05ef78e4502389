"""Tell a returned error from a returned value."""

import ast
import re

from goerr._vet.names import Names
from goerr._vet.program import Program
from goerr._vet.tree import Def, Function, inside, is_none, last_name, parent, returned_values

_ERROR_MAKERS = frozenset(f"goerr.errors.{name}" for name in ("from_panic", "join", "new", "wrap"))
_ERROR_CLASS = re.compile(r"[A-Z]\w*(Error|Exception)|Exception")
_ERROR_IN_A_PAIR = re.compile(r"(?!std_)(\w+_)?(err|error|exc)")
_ERROR_ALONE = re.compile(r"err|exc")  # A lone `error` or `std_err` may well be a number.
_LITERAL = ast.Constant | ast.List | ast.Dict | ast.Tuple | ast.UnaryOp
_NO_VALUE = re.compile(r"None|Never|NoReturn|Optional|Union|\w*(Error|Exception)")


def returned_failures(program: Program, function: ast.AST) -> list[ast.Return]:
    """The statements that return an error, or pass on a pair that may hold one."""
    return [
        statement
        for statement in inside(function).all(ast.Return)
        if statement.value
        and (
            is_failure(program, statement.value)
            or program.names.resolve(statement.value) in program.pairs
        )
    ]


def is_failure(program: Program, value: ast.expr) -> bool:
    """Whether this is an error, or a tuple that ends with one."""
    spelling: re.Pattern[str] | None = _ERROR_ALONE
    if isinstance(value, ast.Tuple) and value.elts:
        *rest, value = value.elts
        # Trust the name only after literals: `return out, err` may be stdout and stderr.
        spelling = _ERROR_IN_A_PAIR if all(isinstance(each, _LITERAL) for each in rest) else None
    match program.names.resolve(value):
        case ast.Constant() | ast.JoinedStr() | ast.BinOp():
            return False
        case ast.ExceptHandler():
            return True
        case ast.Call(func=func) if makes_an_error(program.names, func):
            return True
        case ast.Name() as target if isinstance(unpacked := parent(target), ast.Tuple):
            assignment = parent(unpacked)
            if isinstance(assignment, ast.Assign) and assignment.value in program.pairs:
                return target is unpacked.elts[-1]
    return spelling is not None and spelling.fullmatch(last_name(value)) is not None


def makes_an_error(names: Names, func: ast.AST) -> bool:
    """Whether this is an exception class, or a function of `goerr.errors` that gives an error."""
    if isinstance(func, (ast.Name, ast.Attribute)) and _ERROR_CLASS.fullmatch(last_name(func)):
        return True
    meaning = names.resolve(func)
    if not isinstance(meaning, ast.ClassDef):
        return meaning in _ERROR_MAKERS
    classes = filter(None, names.classes.lineage(meaning))
    return any(_ERROR_CLASS.fullmatch(last_name(base)) for cls in classes for base in cls.bases)


def values_given(program: Program, function: Function, follow: bool = True) -> list[ast.AST]:
    """What the function can return that is neither `None` nor an error.

    If its annotation promises a value, the function itself stands for that value.
    """
    if isinstance(function, Def) and function.returns:
        kinds = re.findall(r"[\w.]+", ast.unparse(function.returns))
        is_empty = all(_NO_VALUE.fullmatch(kind.rpartition(".")[2]) for kind in kinds)
        return [] if is_empty else [function]
    found: list[ast.AST] = []
    values = returned_values(function)
    for value in values:
        call = value.value if isinstance(value, ast.Await) else value
        callee = program.names.function(call.func) if isinstance(call, ast.Call) else None
        if isinstance(value, ast.IfExp):
            values += [value.body, value.orelse]
        elif isinstance(value, ast.Subscript) and isinstance(value.value, ast.Dict):
            values += value.value.values
        elif not (is_none(value) or is_failure(program, value)):
            found += values_given(program, callee, follow=False) if follow and callee else [value]
    return found


def may_fail_with_a_value(program: Program, function: Function) -> bool:
    """Whether a failure may come with a value, as Go's `return written, err` does."""
    return program.calls_verb(function, "named_result") or any(
        isinstance(value, ast.Tuple)
        and len(value.elts) == 2
        and not is_none(value.elts[0])
        and (_ERROR_IN_A_PAIR.fullmatch(last_name(value.elts[1])) or is_failure(program, value))
        for value in returned_values(function)
    )
