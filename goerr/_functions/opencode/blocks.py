"""Open-code a `with scope():` as if it were a small function inside the user's.

The `with` goes through the same rewrite as a function's body, and gets the same scaffold
with variables of its own. A `return`, `break` or `continue` that leaves it ends that small
function, and is made again after the deferred calls:

    <scaffold>
        with scope() if scope is not <goerr's> else <a stand-in that does nothing>:
            BODY                    # `continue` is now `jump = "continue"; break`
    if jump == "continue": continue
"""

import ast
from copy import copy
from types import CodeType
from typing import Self

from goerr._functions.opencode.fragments import (
    assign,
    constant,
    fragment,
    placeholder,
    rename_locals,
)
from goerr._functions.opencode.layout import Layout, Slot
from goerr._functions.opencode.scaffold import Writer, indented
from goerr._functions.opencode.sites import SiteRewriter, With

_SUFFIX = "_inner"  # Sets a block's variables apart from those of the scope around it.
_JUMPS = {"break": "break", "continue": "continue", "return": "return", "value": "return @result"}


class BlockRewriter(SiteRewriter):
    """Rewrites a function as its parent does, and open-codes the blocks in it."""

    _block: With | None = None  # The block that this rewriter is for, unless it is the function's.
    _jumps: set[str]  # The ways in which its body leaves it.

    def visit_With(self, node: With) -> ast.AST | list[ast.stmt]:
        if node is self._block or (use := self._plain_block(node)) is None:
            return super().visit_With(node)
        self._sites += 1
        # Inside a real block this must be a real one too, or a verb that open-coding has not
        # recognised would find the outer block.
        needs_real = self._is_other("scope", use)
        test_to_come = constant(None, use)
        choice = ast.IfExp(test_to_come, use, placeholder("NO_BLOCK", use))
        node.items[0].context_expr = ast.copy_location(choice, use)

        inner = self._for_block(node)
        body = inner._rewrite([node])
        writer = _BlockWriter(inner._layout, self._code, isinstance(node, ast.AsyncWith))
        scaffold = writer.around(body, node)
        jumps = [f"if @jump == {jump!r}: {_JUMPS[jump]}" for jump in sorted(inner._jumps)]
        after = fragment("\n".join(jumps), scaffold[-1])
        rename_locals([*scaffold, *after], _SUFFIX)
        choice.test = needs_real  # It reads the outer scope's variables, so it is not renamed.
        self._layout.blocks_variables |= {name + _SUFFIX for name in writer.all_variables()}
        return [*scaffold, *self._visit_all(after)]

    visit_AsyncWith = visit_With

    def _plain_block(self, node: With) -> ast.Call | None:
        """Return the `scope()` that `node` starts with, if that block can be open-coded."""
        match node.items[0]:
            case ast.withitem(ast.Call(name, [], []) as use, None) if self._names.is_scope(name):
                used = {self._names.verb(each) for each in ast.walk(node)} - {None}
                # These are mistakes, and only a real block has the errors that explain them.
                misused = "named_result" in used or (
                    "enter_async" in used and isinstance(node, ast.With)
                )
                return use if used and not misused else None
        return None

    def _for_block(self, block: With) -> Self:
        inner = copy(self)
        inner._begin_scope()
        inner._block, inner._jumps = block, set()
        return inner

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        if self._block is None:
            return super().visit_Return(node)
        match node.value:
            case None | ast.Constant(None):  # With a named result, this differs from a value.
                return self._leave("return", node)
        return self._leave("value", node)

    def visit_Break(self, node: ast.Break) -> list[ast.stmt]:
        if self._block is None or self._flags:
            return super().visit_Break(node)
        return self._leave("break", ast.copy_location(ast.Return(None), node))

    def visit_Continue(self, node: ast.Continue) -> list[ast.stmt]:
        if self._block is None or self._flags:
            return [node]
        return self._leave("continue", ast.copy_location(ast.Return(None), node))

    def _leave(self, jump: str, node: ast.Return) -> list[ast.stmt]:
        self._jumps.add(jump)
        store, *leave = super().visit_Return(node)
        return [store, assign("jump", constant(jump, node)), *leave]


class _BlockWriter(Writer):
    """The scaffold of a block, after which the function goes on.

    It leaves `jump`, how the body has left the block, and `result`, what it has returned.
    """

    def __init__(self, layout: Layout, code: CodeType, awaits: bool) -> None:
        super().__init__(layout, code, None, awaits)
        self._returns = False

    def all_variables(self) -> set[str]:
        return {"jump", "result", *(name.lstrip("@") for name in self._variables())}

    def _variables(self) -> list[str]:
        return [name for name in super()._variables() if name != "@result"]

    def _prologue(self) -> str:
        return f"@jump = {super()._prologue()}"

    def _no_result(self) -> str:
        return f"@jump = {super()._no_result()}"

    def _shape(self) -> str:
        # The function goes on, and must not keep the calls' arguments alive.
        kept = [f"@{name}" for name in sorted(self._temporaries)]
        return f"{super()._shape()}{' = '.join([*kept, '@value', 'None'])}"

    def _returns_after(self, slot: Slot) -> bool:
        return False

    def _return(self) -> str:
        return "break" if self._may_hand_over else "pass"

    def _finish_with(self, rest: list[str]) -> list[str]:
        # A block cannot `return` after its inline calls, so both ways out of their loop end here.
        pending = [f"{slot.name} is not None" for slot in self._layout.slots] or ["@stack.calls"]
        return [f"if {' or '.join(pending)}:\n{indented(rest, 1)}"]
