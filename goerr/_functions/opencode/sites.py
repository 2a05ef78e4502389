"""Rewrite each use of a verb so that it stores its call in the function's own frame."""

import ast
from copy import copy
from opcode import opmap
from types import FunctionType
from typing import Any

from goerr._core.calls import ALWAYS, ASYNC_EXIT, EXIT, ON_RAISE
from goerr._functions.opencode.fragments import assign, fragment, local, placeholder
from goerr._functions.opencode.layout import MAX_SLOTS, Layout, Site
from goerr._functions.opencode.names import BLOCKS, VERBS, Resolver
from goerr._functions.opencode.returns import ReturnRewriter
from goerr._functions.opencode.source import Doubt, Function

_KINDS = {"defer": ALWAYS, "defer_on_raise": ON_RAISE, "enter": EXIT, "enter_async": ASYNC_EXIT}
_LITERALS = (int, bool, type(None))  # Safe to write as text: users' strings never are.
_HELPERS = ("push_call", "push_call", "push_exit", "push_async_exit")  # By kind.


class SiteRewriter(ReturnRewriter):
    """Visits only the code that runs in the function's frame, in the order it runs."""

    def __init__(self, fn: FunctionType, function: Function) -> None:
        super().__init__(function)
        self.layout = Layout()
        self.with_lines: set[int] = set()
        self._verb = Resolver(fn).verb
        self._sites = 0
        self._in_loop = False
        self._in_block = False  # There the verbs belong to `with scope():`, and stay.
        self.layout.body_awaits = opmap["SEND"] in fn.__code__.co_code[::2]
        # A recursive function may be the deepest frame, where nothing more can be called.
        code = fn.__code__
        self._recursive = code.co_name in code.co_names + code.co_freevars

    # Sites

    def visit_Expr(self, node: Any) -> ast.AST:
        """A verb that makes up a whole statement is coded in place."""
        found = self._match(node.value)
        if found is None or not _is_simple(node, found[1]):
            return self.generic_visit(node)
        verb, call = found
        self._visit_arguments(call)
        inline = self._store(verb, call)
        if not isinstance(node, ast.Expr):
            assignment = copy(node)
            assignment.value = local("fn" if verb.startswith("defer") else "value", call)
            inline.append(assignment)
        return ast.copy_location(ast.If(_guard(verb, call), inline, [node]), node)

    visit_Assign = visit_AnnAssign = visit_Expr

    def visit_Call(self, node: Any) -> ast.AST:
        """A verb inside a larger expression pushes on the stack through a helper."""
        found = self._match(node)
        if found is None:
            return self.generic_visit(node)
        verb, call = found
        if verb == "named_result":
            raise Doubt("named_result() is part of a larger expression")
        self._visit_arguments(call)
        kind = _KINDS[verb]
        self._sites += 1
        self.layout.has_stack = True
        self.layout.watches_failure |= kind != ALWAYS
        leading: list[ast.expr] = [local("calls", call)]
        if kind < EXIT:
            leading.append(ast.copy_location(ast.Constant(kind), call))
        push: ast.expr = ast.Call(
            placeholder(_HELPERS[kind], call), leading + call.args, call.keywords
        )
        ast.copy_location(push, call)
        if kind == ASYNC_EXIT:
            push = ast.copy_location(ast.Await(push), node)
        return ast.copy_location(ast.IfExp(_guard(verb, call), push, node), node)

    visit_Await = visit_Call

    def _match(self, node: ast.expr | None) -> tuple[str, ast.Call] | None:
        awaited = isinstance(node, ast.Await)
        call = node.value if isinstance(node, ast.Await) else node
        if not isinstance(call, ast.Call) or self._in_block:
            return None
        verb = self._verb(call.func)
        return (verb, call) if verb in VERBS and awaited == (verb == "enter_async") else None

    def _store(self, verb: str, call: ast.Call) -> list[ast.stmt]:
        """Return the statements that evaluate the arguments and record the call."""
        self._sites += 1
        if not verb.startswith("defer") and (call.args[1:] or call.keywords):
            raise Doubt(f"{verb}() has more than one argument")
        evaluation = [assign("fn", call.args[0])]
        if verb == "named_result":
            self.layout.has_named_result = True
            return evaluation + fragment(_NAME_RESULT % self._sites, call)

        def evaluate(argument: ast.expr) -> str:
            if isinstance(argument, ast.Constant) and type(argument.value) in _LITERALS:
                return repr(argument.value)
            name = f"arg{self._sites}_{len(evaluation)}"
            evaluation.append(assign(name, argument))
            return f"@{name}"

        kind = _KINDS[verb]
        positional = ["None"] * 3 if kind >= EXIT else [*map(evaluate, call.args[1:])]
        keywords = {str(keyword.arg): evaluate(keyword.value) for keyword in call.keywords}
        site = Site(self._sites, kind, positional, keywords)
        return evaluation + fragment(f"{self._check(verb)}\n{self._keep(site)}", call)

    def _check(self, verb: str) -> str:
        """Write the step that leaves the function to call later in `@fn`."""
        if verb == "enter":
            return "@value, @fn = $entered(@fn)"
        if verb == "enter_async":
            return "@value, @fn = await $entered_async(@fn)"
        check = "$is_callable" if self._recursive else "$callable"
        return f"if not {check}(@fn): $reject_uncallable({verb!r}, @fn)"

    def _keep(self, site: Site) -> str:
        layout = self.layout
        layout.watches_failure |= site.kind != ALWAYS
        layout.has_stack |= self._in_loop or len(layout.slots) == MAX_SLOTS
        if layout.has_stack:  # The comment makes the fragment this site's own.
            return f"@calls.append({site.compact_record('@fn')})  # {site.number}"
        layout.slots.append(site)
        return f"{site.slot} = @fn"

    def _visit_arguments(self, call: ast.Call) -> None:
        call.args = self._visit_all(call.args)
        call.keywords = self._visit_all(call.keywords)

    # What open-coding cannot follow

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        verb = self._verb(node)
        if verb is not None and not self._in_block:
            raise Doubt(f"it uses {verb} as a value")
        return node if isinstance(node, ast.Name) else self.generic_visit(node)

    visit_Attribute = visit_Name

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        if any(alias.name.split(".")[0] in ("goerr", *VERBS, *BLOCKS) for alias in node.names):
            raise Doubt("it imports goerr's names in its own body")
        return node

    visit_ImportFrom = visit_Import

    # Structure

    def visit_For(self, node: Any) -> list[ast.stmt]:
        outer, self._in_loop = self._in_loop, True
        rewritten = super().visit_For(node)
        self._in_loop = outer
        return rewritten

    visit_AsyncFor = visit_While = visit_For

    def visit_With(self, node: ast.With | ast.AsyncWith) -> ast.AST:
        outer = self._in_block
        for item in node.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and self._verb(manager.func) == "scope":
                self._visit_arguments(manager)
                self._in_block = True
            else:
                self.generic_visit(item)
        sites = self._sites
        node.body = self._visit_all(node.body)
        self._in_block = outer
        if self._sites > sites:
            self.with_lines.update(range(node.lineno, (manager.end_lineno or 0) + 1))
        return node

    visit_AsyncWith = visit_With

    def visit_FunctionDef(self, node: Function) -> ast.AST | list[ast.AST]:
        first = node.decorator_list[:1]
        if first and self._verb(first[0]) in ("defer", "defer_on_raise") and not self._in_block:
            # `@defer def name` is `def name`, then `name = defer(name)`.
            verb = node.decorator_list.pop(0)
            load, store = (ast.Name(node.name, use()) for use in (ast.Load, ast.Store))
            call = ast.Call(verb, [load], [])
            assignment = ast.Assign([store], call)
            for made in (load, store, call, assignment):
                ast.copy_location(made, verb)
            return [self._visit_header(node), self.visit(assignment)]
        return self._visit_header(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def _visit_header(self, node: Any) -> ast.AST:
        """Visit what a `def`, `lambda` or `class` evaluates at once."""
        for name in ("decorator_list", "bases", "keywords"):
            if hasattr(node, name):
                setattr(node, name, [self._visit_decorator(item) for item in getattr(node, name)])
        if hasattr(node, "args"):
            node.args.defaults = self._visit_all(node.args.defaults)
            node.args.kw_defaults = [item and self.visit(item) for item in node.args.kw_defaults]
        return node  # type: ignore[no-any-return]

    visit_Lambda = visit_ClassDef = _visit_header

    def _visit_decorator(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Call) and self._verb(node.func) == "scope":  # `@raise_as(E)`
            self._visit_arguments(node)
            return node
        return self.visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        node.generators[0].iter = self.visit(node.generators[0].iter)
        return node


_NAME_RESULT = """
if @named is not None: $reject_second_result()  # %d
@value = @named = $NamedResult()
@named.value = @fn
"""


def _is_simple(statement: ast.stmt, call: ast.Call) -> bool:
    """Report whether nothing is unpacked into the call, or computed to store its value."""
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    return (
        all(target is None or isinstance(target, ast.Name) for target in targets)
        and bool(call.args)
        and not any(isinstance(argument, ast.Starred) for argument in call.args)
        and all(keyword.arg for keyword in call.keywords)
    )


def _guard(verb: str, call: ast.Call) -> ast.expr:
    return ast.copy_location(ast.Compare(call.func, [ast.Is()], [placeholder(verb, call)]), call)
