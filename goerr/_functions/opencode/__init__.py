"""The open-coded path: recompile a function so that its defers live in its own frame.

`source` proves that the text on disk is the live function. `sites` and `returns` rewrite
its body, `scaffold` wraps the body in the code that runs the calls, and `blocks` does the same
for each `with scope():`. `fragments` turns generated text into syntax that reaches `helpers`
without touching the user's globals.
"""

from types import CodeType, FunctionType

from goerr._core.cpython import cover_back_edges
from goerr._core.scope import Boundary
from goerr._functions.opencode.blocks import BlockRewriter
from goerr._functions.opencode.fragments import bind_helpers
from goerr._functions.opencode.scaffold import wrap_body
from goerr._functions.opencode.sites import SiteRewriter
from goerr._functions.opencode.source import Doubt, Source

# These would show the user the locals that open-coding adds.
_INTROSPECTION = frozenset({"locals", "vars", "dir", "eval", "exec"})


def open_code(fn: FunctionType, boundary: Boundary | None) -> CodeType:
    """Return the open-coded twin of `fn.__code__`, or raise `Doubt`."""
    if used := _INTROSPECTION.intersection(_globals_used(fn.__code__)):
        raise Doubt(f"it uses {min(used)}()")
    try:
        source = Source(fn)
        try:
            return rewrite(fn, source, boundary)
        except SyntaxError:
            # Python nests only about 20 statements, and a block's scaffold adds several. So try
            # again with real blocks, on a new tree, as the first attempt has changed this one.
            return rewrite(fn, Source(fn), boundary, SiteRewriter)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as problem:
        raise Doubt(f"its source does not compile: {problem}") from None


def rewrite(
    fn: FunctionType,
    source: Source,
    boundary: Boundary | None,
    rewriter: type[SiteRewriter] = BlockRewriter,
) -> CodeType:
    """Return the open-coded form of `source`, which has been shown to be that of `fn`."""
    layout = rewriter(fn, source).rewrite()
    if boundary is None and not layout.has_sites and not layout.blocks_variables:
        return fn.__code__.replace()
    wrap_body(source.node, layout, fn.__code__, boundary)
    return cover_back_edges(bind_helpers(source.compile()))


def _globals_used(code: CodeType) -> set[str]:
    if _INTROSPECTION.isdisjoint(code.co_names):
        return set()
    from dis import get_instructions  # `co_names` holds attributes too, as in `self.dir`.

    return {op.argval for op in get_instructions(code) if op.opname == "LOAD_GLOBAL"}
