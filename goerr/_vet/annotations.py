"""What a return annotation says of a value."""

import ast
import builtins
import sys

from goerr._vet.classes import unquote
from goerr._vet.names import Names
from goerr._vet.tree import is_none

_MAY_BE_NONE = frozenset({"Any", "Hashable", "NoneType", "Optional", "object"})


def excludes_none(names: Names, annotation: ast.AST) -> bool:
    """Whether an annotation plainly rules out `None`.

    A name from another package may be an alias for an optional type, so it rules out nothing.
    """
    match annotation:
        case ast.BinOp(left=left, right=right):
            return excludes_none(names, left) and excludes_none(names, right)
        case ast.Constant(value=str()):
            return any(excludes_none(names, each) for each in unquote(annotation))
        case ast.Subscript(value=generic, slice=inner):
            arguments = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            match names.qualified(generic).rpartition(".")[2]:
                case "Union":
                    return all(excludes_none(names, member) for member in arguments)
                case "Literal":
                    return not any(map(is_none, arguments))
                case "Annotated":
                    return all(excludes_none(names, base) for base in arguments[:1])
            return excludes_none(names, generic)
    meaning = names.resolve(annotation)
    return _is_standard_type(meaning) if type(meaning) is str else type(meaning) is ast.ClassDef


def _is_standard_type(qualified: str) -> bool:
    package, name = qualified.partition(".")[0], qualified.rpartition(".")[2]
    if package == "builtins" and not isinstance(getattr(builtins, name, None), type):
        return False
    return package in sys.stdlib_module_names and name not in _MAY_BE_NONE
