"""The open-coded path: recompile a function so that its defers live in its own frame.

`source` proves that the text on disk is the live function. `sites` and `returns` rewrite
its body, `scaffold` wraps the body in the code that runs the calls, and `fragments` turns
generated text into syntax that reaches goerr without touching the user's globals.
"""

from threading import RLock
from types import CodeType, FunctionType

from goerr._core.cpython import cover_back_edges
from goerr._core.unwinder import Edge
from goerr._functions.blocks import CO_OPEN_CODED_WITH, OpenCodedWith
from goerr._functions.gofunc import EDGE
from goerr._functions.opencode.fragments import bind_runtime
from goerr._functions.opencode.scaffold import wrap_body
from goerr._functions.opencode.sites import SiteRewriter
from goerr._functions.opencode.source import Doubt, Source

# These would show the user the locals that open-coding adds.
_INTROSPECTION = frozenset({"locals", "vars", "dir", "eval", "exec"})

_lock = RLock()  # Guards the shared fragments, and the warning filters while compiling.


def open_code(fn: FunctionType, edge: Edge | None) -> CodeType:
    """Return the open-coded twin of `fn.__code__`, or raise `Doubt`."""
    if used := _INTROSPECTION.intersection(_globals_used(fn.__code__)):
        raise Doubt(f"it uses {min(used)}()")
    with _lock:
        try:
            return rewrite(fn, Source(fn), edge)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as problem:
            raise Doubt(f"its source does not compile: {problem}") from None


def rewrite(fn: FunctionType, source: Source, edge: Edge | None) -> CodeType:
    """Return the open-coded form of `source`, which has been shown to be that of `fn`."""
    rewriter = SiteRewriter(fn, source.node)
    rewriter.rewrite()
    if edge is None and not rewriter.layout.has_sites:
        return fn.__code__.replace()
    wrap_body(source.node, rewriter.layout, fn.__code__.co_flags, edge)
    code = cover_back_edges(bind_runtime(source.compile(() if edge is None else (EDGE,))))
    if rewriter.with_lines:
        constants = (*code.co_consts, OpenCodedWith(rewriter.with_lines))
        code = code.replace(co_consts=constants, co_flags=code.co_flags | CO_OPEN_CODED_WITH)
    return code


def _globals_used(code: CodeType) -> set[str]:
    if _INTROSPECTION.isdisjoint(code.co_names):
        return set()
    from dis import get_instructions  # `co_names` holds attributes too, as in `self.dir`.

    return {op.argval for op in get_instructions(code) if op.opname == "LOAD_GLOBAL"}
