"""What becomes of a value, and what an annotation says of one."""

import ast
import builtins
import sys

from goerr._vet.program import Program
from goerr._vet.tree import Comprehension, end, start

_MAY_BE_NONE = frozenset({"Any", "Hashable", "NoneType", "Optional", "object"})


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def truth_test(program: Program, value: ast.expr) -> ast.expr | None:
    """Where `value` is tested for truth: at once, or as the first use of its variable."""
    if _is_condition(program, value):
        return value
    match program.tree.parent[value]:
        case ast.NamedExpr() as walrus if _is_condition(program, walrus):
            return value
        case ast.Assign(targets=[ast.Name() as target]) | ast.AnnAssign(ast.Name() as target):
            reads = program.symbols.reads(program.tree.owner[target], target.id)
            first = min((r for r in reads if start(r) >= end(value)), key=start, default=None)
            if first and _is_condition(program, first) and program.symbols.binding(first) is target:
                return first
    return None


def _is_condition(program: Program, node: ast.AST) -> bool:
    parent = program.tree.parent[node]
    while isinstance(parent, ast.BoolOp) and node is parent.values[-1]:
        node, parent = parent, program.tree.parent[parent]
    if isinstance(parent, ast.If | ast.While | ast.IfExp | ast.Assert):
        return node is parent.test
    if isinstance(parent, ast.UnaryOp):
        return isinstance(parent.op, ast.Not)
    if isinstance(parent, ast.Call):
        return program.names.qualified(parent.func) == "builtins.bool"
    if isinstance(parent, Comprehension):
        return any(node in clause.ifs for clause in parent.generators)
    return isinstance(parent, ast.BoolOp)


def excludes_none(program: Program, annotation: ast.AST) -> bool:
    """Whether an annotation plainly rules out `None`.

    A name from another package may be an alias for an optional type, so it rules out nothing.
    """
    origin = program.names.origin(annotation)
    match annotation:
        case ast.BinOp(left=left, right=right):
            return excludes_none(program, left) and excludes_none(program, right)
        case ast.Constant(value=str(quoted)):
            return _quoted_excludes_none(program, quoted)
        case ast.Subscript(value=generic, slice=inner):
            arguments = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            match program.names.qualified(generic).rpartition(".")[2]:
                case "Union":
                    return all(excludes_none(program, member) for member in arguments)
                case "Literal":
                    return not any(map(is_none, arguments))
                case "Annotated":
                    return all(excludes_none(program, base) for base in arguments[:1])
            return excludes_none(program, generic)
    return isinstance(origin, ast.ClassDef) or _is_standard_type(program.names.qualified(origin))


def _quoted_excludes_none(program: Program, name: str) -> bool:
    bindings = program.symbols.bindings.get((program.tree.top, name))
    if bindings is None:
        return _is_standard_type(f"builtins.{name}")
    return all(isinstance(binding, ast.ClassDef) for binding in bindings)


def _is_standard_type(qualified: str) -> bool:
    package, name = qualified.partition(".")[0], qualified.rpartition(".")[2]
    if package == "builtins" and not isinstance(getattr(builtins, name, None), type):
        return False
    return package in sys.stdlib_module_names and name not in _MAY_BE_NONE
