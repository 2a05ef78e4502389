"""Rewrite each use of a verb so that it stores its call in the function's own frame."""

import ast
from copy import copy
from types import FunctionType
from typing import NamedTuple, TypeAlias

from goerr._core.calls import ALWAYS, ASYNC_EXIT, EXIT, NO_EXCEPTION, ON_RAISE, WITH_ONE_ARGUMENT
from goerr._functions.opencode.fragments import (
    assign,
    call,
    constant,
    def_line,
    fragment,
    local,
    placeholder,
    remember,
)
from goerr._functions.opencode.layout import MAX_SLOTS, Layout, Slot, has_one_argument
from goerr._functions.opencode.names import VERBS, Resolver
from goerr._functions.opencode.returns import Loop, ReturnRewriter
from goerr._functions.opencode.source import Doubt, Function, Source

Statement: TypeAlias = ast.Expr | ast.Assign | ast.AnnAssign
With: TypeAlias = ast.With | ast.AsyncWith
Definition: TypeAlias = Function | ast.Lambda | ast.ClassDef

_KINDS = {"defer": ALWAYS, "defer_on_raise": ON_RAISE, "enter": EXIT, "enter_async": ASYNC_EXIT}
_PUSH = {
    ALWAYS: "push_call",
    ON_RAISE: "push_call",
    EXIT: "push_exit",
    ASYNC_EXIT: "push_async_exit",
}
_LITERALS = (int, bool, type(None))  # Safe to write as text: users' strings never are.


class _Site(NamedTuple):
    """A verb that makes up a whole statement."""

    statement: Statement
    verb: str
    use: ast.Call
    choice: ast.If  # Runs `statement` if the name turns out to be no verb, or else our code.
    bound: set[str]  # The variables among its arguments that are sure to have a value there.


class SiteRewriter(ReturnRewriter):
    """Visits only the code that runs in the function's frame, in the order it runs."""

    def __init__(self, fn: FunctionType, source: Source) -> None:
        super().__init__(source.node)
        self._code = code = fn.__code__
        self._names = Resolver(fn, source.nodes)
        # The variables that are sure to have a value by now.
        self._bound = {node.arg for node in ast.walk(source.node.args) if type(node) is ast.arg}
        self._closures: set[str] = set()
        # A recursive function may be the deepest frame, where nothing more can be called.
        self._is_recursive = code.co_name in code.co_names + code.co_freevars

    def _begin_scope(self) -> None:
        super()._begin_scope()
        self._sites = 0
        self._in_loop = False
        self._statements: list[_Site] = []
        self._withs: list[str] = []  # For each `with` around the current node, see `visit_With`.

    def rewrite(self) -> Layout:
        self._function.body = self._rewrite(self._function.body)
        return self._layout

    def _rewrite(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        body = []
        for statement in statements:
            body += self._visit_all([statement])
            if isinstance(statement, ast.Assign):
                self._bound.update(t.id for t in statement.targets if isinstance(t, ast.Name))
        self._layout.has_stack |= sum(site.verb in _KINDS for site in self._statements) > MAX_SLOTS
        for site in self._statements:  # Only now is it known whether they can have slots.
            site.choice.orelse = self._code_in_place(site)
        for stored in self._returns:
            if not isinstance(stored.value, ast.Constant):
                self._layout.may_return_error = True
            elif stored.value.value is None and self._layout.has_named_result:
                stored.value = placeholder("UNFINISHED", stored)  # It has no value to store.
        return body

    # Sites

    def visit_Expr(self, node: Statement) -> ast.AST:
        """A verb that makes up a whole statement is coded in place."""
        found = self._match(node.value)
        if found is None or not _is_simple(node, found[1]):
            return self.generic_visit(node)
        verb, use = found
        self._visit_arguments(use)
        self._sites += 1
        if not verb.startswith("defer") and (use.args[1:] or use.keywords):
            raise Doubt(f"{verb}() has more than one argument")
        self._layout.has_stack |= self._in_loop
        choice = ast.copy_location(ast.If(self._is_other(verb, use), [node], []), node)
        arguments = [*use.args, *(keyword.value for keyword in use.keywords)]
        bound = self._bound & {each.id for each in arguments if isinstance(each, ast.Name)}
        self._statements.append(_Site(node, verb, use, choice, bound))
        return choice

    visit_Assign = visit_AnnAssign = visit_Expr

    def _code_in_place(self, site: _Site) -> list[ast.stmt]:
        node, verb, use = site.statement, site.verb, site.use
        if verb == "named_result":
            inline, value = self._name_result(use), "named"
        elif verb.startswith("enter"):
            inline, value = self._enter(_KINDS[verb], use), "value"
        else:
            inline, value = self._defer(site)
            inline += fragment("$require_room()", use) if self._is_recursive else []
        if not isinstance(node, ast.Expr):
            assignment = copy(node)
            assignment.value = local(value, use)
            inline.append(assignment)
        if not verb.startswith("defer"):  # The user may want it freed before the function ends.
            inline.append(assign("value", constant(None, use)))
        return inline

    def visit_Call(self, node: ast.Call | ast.Await) -> ast.AST:
        """A verb inside a larger expression pushes on the stack through a helper."""
        found = self._match(node)
        if found is None:
            return self.generic_visit(node)
        verb, use = found
        if verb == "named_result":
            raise Doubt("named_result() is part of a larger expression")
        self._visit_arguments(use)
        kind = _KINDS[verb]
        self._sites += 1
        self._layout.has_stack = True
        leading = [local("stack", use), constant(-use.lineno, use)]
        if kind < EXIT:
            leading.append(constant(kind, use))
        push = call(_PUSH[kind], leading + use.args, use)
        push.keywords = use.keywords
        value = ast.copy_location(ast.Await(push), node) if kind == ASYNC_EXIT else push
        return ast.copy_location(ast.IfExp(self._is_other(verb, use), node, value), node)

    visit_Await = visit_Call

    def _match(self, node: ast.expr | None) -> tuple[str, ast.Call] | None:
        use = node.value if isinstance(node, ast.Await) else node
        if not isinstance(use, ast.Call) or (verb := self._names.verb(use.func)) is None:
            return None
        return (verb, use) if isinstance(node, ast.Await) == (verb == "enter_async") else None

    def _is_other(self, verb: str, use: ast.Call) -> ast.expr:
        """Write the check for a name that is not goerr's verb, or a block that claims the verb."""
        pairs = [(local(block, use), constant(None, use)) for block in self._withs]
        checks: list[ast.expr] = [
            ast.copy_location(ast.Compare(left, [ast.IsNot()], [right]), use)
            for left, right in [*pairs, (use.func, placeholder(verb, use))]
        ]
        return ast.copy_location(ast.BoolOp(ast.Or(), checks), use) if pairs else checks[0]

    def _name_result(self, use: ast.Call) -> list[ast.stmt]:
        self._layout.has_named_result = True
        text = "if @named is not None: $reject_second_result()\n@named = $NamedResult(@value)"
        return [assign("value", use.args[0]), *fragment(text, use)]

    def _enter(self, kind: int, use: ast.Call) -> list[ast.stmt]:
        entering = "$entered(@value)" if kind == EXIT else "await $entered_async(@value)"
        if (name := self._new_slot()) is None:
            self._layout.temporaries.add("fn")
            record = f"(@fn, {NO_EXCEPTION}, None, {kind}, {-use.lineno}, @stack.calls)"
            text = f"@value, @fn = {entering}\n@stack.calls = {record}"
        else:
            text = f"@value, @{name} = {entering}"
            self._layout.slots.append(Slot(f"@{name}", kind, use.lineno, ["None"] * 3, {}, True))
        return [assign("value", use.args[0]), *fragment(text, use)]

    def _defer(self, site: _Site) -> tuple[list[ast.stmt], str]:
        """Return the statements that record the call, and the local that has its function."""
        verb, use = site.verb, site.use
        kind, (fn, *arguments) = _KINDS[verb], use.args
        if (name := self._new_slot()) is None:
            return self._push(verb, use), "value"
        copies: list[ast.stmt] = []

        def keep(argument: ast.expr) -> str:
            if isinstance(argument, ast.Constant) and type(argument.value) in _LITERALS:
                return repr(argument.value)
            if isinstance(argument, ast.Name) and self._never_changes(argument.id, site):
                return argument.id
            self._layout.temporaries.add(copy := f"arg{len(self._layout.slots)}_{len(copies)}")
            copies.append(assign(copy, argument))
            return f"@{copy}"

        positional = [*map(keep, arguments)]
        keywords = {str(keyword.arg): keep(keyword.value) for keyword in use.keywords}
        minds_failure = kind == ON_RAISE or (not use.args[1:] and self._may_close_a_channel(fn))
        slot = Slot(f"@{name}", kind, use.lineno, positional, keywords, minds_failure)
        self._layout.slots.append(slot)
        # The slot is filled last, as an argument may raise.
        store = (
            [assign("value", fn), *copies, assign(name, local("value", use))]
            if copies
            else [assign(name, fn)]
        )
        reject = f"@value = @{name}; @{name} = None; $reject_uncallable({verb!r}, @value)"
        return store + fragment(f"if not $callable(@{name}): {reject}", use), name

    def _push(self, verb: str, use: ast.Call) -> list[ast.stmt]:
        kind, (fn, *positional) = _KINDS[verb], use.args
        args: ast.expr = ast.copy_location(ast.Tuple(positional, ast.Load()), use)
        if has_one_argument(kind, positional, use.keywords):
            kind, args = WITH_ONE_ARGUMENT, positional[0]
        push, check = fragment(
            f"@stack.calls = @value, (), None, {kind}, {-use.lineno}, @stack.calls\n"
            f"if not $callable(@value): $reject_newest(@stack, {verb!r})",
            use,
        )
        record = next(node for node in ast.walk(push) if isinstance(node, ast.Tuple)).elts
        record[1] = args
        if use.keywords:
            keys: list[ast.expr | None] = [constant(each.arg, use) for each in use.keywords]
            record[2] = ast.copy_location(ast.Dict(keys, [k.value for k in use.keywords]), use)
        return [assign("value", fn), push, check]

    def _new_slot(self) -> str | None:
        """Return the name of a free slot, or `None` if the sites use the stack."""
        return None if self._layout.has_stack else f"fn{len(self._layout.slots)}"

    def _never_changes(self, name: str, site: _Site) -> bool:
        return name in site.bound and name in self._names.bound_once

    def _may_close_a_channel(self, fn: ast.expr) -> bool:
        """Any other `close` is plain, so other functions need not test their result."""
        if isinstance(fn, ast.Attribute):
            return fn.attr == "close"
        if isinstance(fn, ast.Name):
            is_a_def = fn.id in self._closures and fn.id in self._names.bound_once
            return fn.id in self._names.locals and not is_a_def
        return not isinstance(fn, ast.Lambda)

    def _visit_arguments(self, use: ast.Call) -> None:
        use.args = self._visit_all(use.args)
        use.keywords = self._visit_all(use.keywords)

    # What open-coding cannot follow

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        if (verb := self._names.verb(node)) is not None:
            raise Doubt(f"it uses {verb} as a value")
        return node if isinstance(node, ast.Name) else self.generic_visit(node)

    visit_Attribute = visit_Name

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        if any(alias.name.split(".")[0] in ("goerr", *VERBS) for alias in node.names):
            raise Doubt("it imports goerr's names in its own body")
        return node

    visit_ImportFrom = visit_Import

    # Structure

    def visit_For(self, node: Loop) -> list[ast.stmt]:
        outer, self._in_loop = self._in_loop, True
        rewritten = super().visit_For(node)
        self._in_loop = outer
        return rewritten

    visit_AsyncFor = visit_While = visit_For

    def visit_With(self, node: With) -> ast.AST | list[ast.stmt]:
        """Find out at run time whether the manager is a block, whose verbs are its own.

        If so a variable holds it, and otherwise `None`.
        """
        item, *others = node.items
        if others:
            node.items = [item]
            node.body = [ast.copy_location(type(node)(others, node.body), node)]
        self.generic_visit(item)
        block, sites, returns = f"block{len(self._withs)}", self._sites, len(self._returns)
        self._withs.append(block)
        node.body = self._visit_all(node.body)
        self._withs.pop()
        self._layout.may_abort_return |= len(self._returns) > returns
        if self._sites > sites:
            self._layout.temporaries.add(block)
            manager = item.context_expr
            item.context_expr = remember(block, manager)
            text = f"if not $issubclass($type(@{block}), $scope): @{block} = None"
            node.body[:0] = fragment(text, node.body[0])
            self._tell_block_of_returns(node, block, self._returns[returns:])
        return node

    visit_AsyncWith = visit_With

    def _tell_block_of_returns(self, node: With, block: str, returns: list[ast.Assign]) -> None:
        """Make an error that is returned from inside a block fail that block too."""
        if all(isinstance(stored.value, ast.Constant) for stored in returns):
            return
        for stored in returns:
            if not (isinstance(stored.value, ast.Constant) and stored.value.value is None):
                stored.value = call("returning", [local(block, stored), stored.value], stored)
        # If the block reaches its end, an exception has overruled any `return` before that.
        node.body += fragment(f"$returning(@{block}, $UNFINISHED)", def_line(self._function))

    def visit_FunctionDef(self, node: Function) -> ast.AST | list[ast.AST]:
        self._closures.add(node.name)
        first = node.decorator_list[:1]
        if first and self._names.verb(first[0]) in ("defer", "defer_on_raise"):
            # `@defer def name` is `def name`, then `name = defer(name)`.
            verb = node.decorator_list.pop(0)
            load, store = (ast.Name(node.name, use()) for use in (ast.Load, ast.Store))
            use = ast.Call(verb, [load], [])
            assignment = ast.Assign([store], use)
            for made in (load, store, use, assignment):
                ast.copy_location(made, verb)
            return [self._visit_header(node), self.visit(assignment)]
        return self._visit_header(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def _visit_header(self, node: Definition) -> ast.AST:
        """Visit what a `def`, `lambda` or `class` evaluates at once."""
        for name in ("decorator_list", "bases", "keywords"):
            if hasattr(node, name):
                setattr(node, name, self._visit_all(getattr(node, name)))
        if not isinstance(node, ast.ClassDef):
            node.args.defaults = self._visit_all(node.args.defaults)
            node.args.kw_defaults = [item and self.visit(item) for item in node.args.kw_defaults]
        return node

    visit_Lambda = visit_ClassDef = _visit_header

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        node.generators[0].iter = self.visit(node.generators[0].iter)
        return node


def _is_simple(statement: Statement, use: ast.Call) -> bool:
    """Report whether nothing is unpacked into the call, or computed to store its value."""
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    return (
        all(target is None or isinstance(target, ast.Name) for target in targets)
        and bool(use.args)
        and not any(isinstance(argument, ast.Starred) for argument in use.args)
        and all(keyword.arg for keyword in use.keywords)
    )
