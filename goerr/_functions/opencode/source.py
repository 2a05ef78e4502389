"""Find a function's source, and prove that it compiles to the live code object."""

import __future__

import ast
import linecache
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from goerr._core.cpython import method_call_ends
from goerr._core.frames import CO_NESTED

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

_FUTURE_FLAGS = __future__.annotations.compiler_flag
# All but operators and contexts, which have neither a position nor children.
_NODE_TYPES = frozenset(
    kind
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and (kind._fields or kind._attributes)
)
_LEAVES = frozenset({ast.Name, ast.Constant})  # More than half of all nodes.


class Doubt(Exception):
    """The reason why a function stays on the chained path."""


class Source:
    """One function's syntax tree, with its real line and column positions."""

    def __init__(self, fn: FunctionType) -> None:
        self._live = fn.__code__
        self.node, line_offset = _parse(fn)
        _strip_header(self.node, self._live.co_firstlineno - line_offset)
        self.nodes = positioned_nodes(self.node)
        for node in self.nodes:
            node.lineno += line_offset
            node.end_lineno += line_offset
        self._imported = _imported_names(self.nodes, self._live)
        if self.compile() != self._live:
            raise Doubt("its source does not compile to the code that is running")

    def compile(self) -> CodeType:
        """Compile `node` as it now stands, where the original stood. Nothing is run."""
        live = self._live
        module = ast.parse(_surroundings(live))
        innermost: Any = module
        while not isinstance(innermost.body[-1], ast.Pass):
            innermost = innermost.body[-1]
        innermost.body[-1] = self.node
        if self._imported:
            module.body += ast.parse(f"import {', '.join(self._imported)}").body
        flags = live.co_flags & _FUTURE_FLAGS
        # This shows the function's own `SyntaxWarning` again. Silencing it would change the
        # warning filters of every thread.
        code: CodeType = compile(module, live.co_filename, "exec", flags, dont_inherit=True)
        for candidate in _code_objects(code):
            if candidate.co_qualname == live.co_qualname:
                return candidate
        raise Doubt("its source defines another function")


def _parse(fn: FunctionType) -> tuple[Function, int]:
    """Parse the function's own lines. Return it, and what to add to its line numbers."""
    code = fn.__code__
    if code.co_name == "<lambda>":
        raise Doubt("it is a lambda")
    linecache.checkcache(code.co_filename)  # The module may have been reloaded.
    lines = linecache.getlines(code.co_filename, fn.__globals__)
    start = code.co_firstlineno - 1
    if not 0 <= start < len(lines):
        raise Doubt("its source is not available")

    # The code knows its last line, but for closing brackets and what compiles to nothing.
    end = start + 1
    while end < len(lines) and not lines[end - 1].lstrip().startswith(("def", "async")):
        end += 1
    end = max(end, *(last or 0 for _, last, _, _ in code.co_positions()))
    indent = _indent(lines[start])
    while end < len(lines) and (
        _indent(lines[end]) > indent or lines[end].lstrip()[:1] in ("", "#", ")", "]", "}")
    ):
        end += 1

    # Dedenting would move columns and change multi-line strings.
    text = "".join(lines[start:end])
    tree: Any = ast.parse(f"if 1:\n{text}" if indent else text, f"<{code.co_qualname}>")
    statements = tree.body[0].body if indent else tree.body
    if not statements or not isinstance(statements[0], Function):
        raise Doubt("its source defines no function")
    return statements[0], start - bool(indent)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _strip_header(node: Function, first_line: int) -> None:
    """Drop what the `def` statement evaluates. The live function already has it."""
    place: dict[str, Any] = {"col_offset": 0, "end_col_offset": 0}
    place["lineno"] = place["end_lineno"] = first_line
    if node.decorator_list:  # The first one fixes `co_firstlineno`.
        node.decorator_list = [ast.Name("_", ast.Load(), **place)]
    arguments = node.args
    arguments.defaults = []
    arguments.kw_defaults = [None] * len(arguments.kwonlyargs)
    node.returns = None
    for argument in (
        *arguments.posonlyargs,
        *arguments.args,
        *arguments.kwonlyargs,
        *filter(None, (arguments.vararg, arguments.kwarg)),
    ):
        argument.annotation = None


def positioned_nodes(root: ast.AST) -> list[Any]:
    """Return the nodes that have a position. `ast.walk` takes several times as long."""
    nodes: list[Any] = [root]
    for node in nodes:
        if type(node) in _LEAVES:
            continue
        for field in node._fields:
            child = getattr(node, field, None)
            if type(child) in _NODE_TYPES:
                nodes.append(child)
            elif type(child) is list:
                nodes += [item for item in child if type(item) in _NODE_TYPES]
    return [node for node in nodes if node._attributes]


def _imported_names(nodes: list[Any], live: CodeType) -> set[str]:
    """Return the names that the module imports, where that changes this code.

    `name.attr()` compiles to a method call unless the module imports `name`. The live
    bytecode shows which it was, without parsing the module.
    """
    method_ends = set().union(*map(method_call_ends, _code_objects(live)))
    called, with_methods = set(), set()
    for node in nodes:
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name)) as attribute):
                called.add(name)
                if (attribute.end_lineno, attribute.end_col_offset) in method_ends:
                    with_methods.add(name)
    return called - with_methods


def _surroundings(live: CodeType) -> str:
    """Write the classes and functions around `live`, ending in `pass` where it stood.

    They decide its qualified name, how private names are mangled and which are cells.
    """
    *parts, name = live.co_qualname.split(".")
    cells = live.co_freevars
    parameters = ", ".join(cells)
    headers = [
        f"def {part}({parameters}):" if following == "<locals>" else f"class {part}:"
        for part, following in zip(parts, [*parts[1:], name], strict=False)
        if part != "<locals>"
    ]
    if "<locals>" not in parts and (live.co_flags & CO_NESTED or set(cells) - {"__class__"}):
        # It is nested in a scope that its name does not show: a generic class's, say.
        headers.insert(0, f"def _goerr_outer({parameters}):\n global {[*parts, name][0]}")
    return "\n".join(" " * depth + line for depth, line in enumerate([*headers, "pass"]))


def _code_objects(root: CodeType) -> list[CodeType]:
    codes = [root]
    for code in codes:
        codes += [constant for constant in code.co_consts if type(constant) is CodeType]
    return codes
