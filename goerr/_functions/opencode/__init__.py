"""The open-coded path: recompile a function so that its defers live in its own frame.

`source` proves that the text on disk is the live function. `sites` rewrites each verb in
it, `scaffold` wraps the body in the code that runs the calls, and `fragments` turns
generated text into syntax that reaches goerr without touching the user's globals.
"""

from threading import RLock
from types import CodeType, FunctionType

from goerr._core.unwinder import Edge
from goerr._functions.blocks import OpenCodedWith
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
            return _recompile(fn, edge)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as problem:
            raise Doubt(f"its source does not compile: {problem}") from None


def _recompile(fn: FunctionType, edge: Edge | None) -> CodeType:
    source = Source(fn)
    rewriter = SiteRewriter(fn)
    rewriter.rewrite(source.node)
    if edge is None and not rewriter.layout.has_sites:
        return fn.__code__.replace()
    wrap_body(source.node, rewriter.layout, fn.__code__.co_flags, edge)
    code = bind_runtime(source.compile(() if edge is None else (EDGE,)))
    if rewriter.with_lines:
        code = code.replace(co_consts=(*code.co_consts, OpenCodedWith(rewriter.with_lines)))
    return code


def _globals_used(code: CodeType) -> set[str]:
    if _INTROSPECTION.isdisjoint(code.co_names):
        return set()
    from dis import get_instructions  # `co_names` holds attributes too, as in `self.dir`.

    return {op.argval for op in get_instructions(code) if op.opname == "LOAD_GLOBAL"}
