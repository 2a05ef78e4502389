"""The code around an open-coded body. Every function gets this one shape:

    result = Panicked; slots = None
    try:
        while True:
            BODY                    # `return x` is now `returned = x; break`
            returned = None; break
        result = returned
        run the calls inline, and return
    except:
        hand the pending calls to the unwinder

None of Go's rules are here: the inline code runs only while nothing has failed.
"""

import ast
from textwrap import indent
from typing import Any

from goerr._core.calls import ALWAYS, ASYNC_EXIT, EXIT, ON_RAISE
from goerr._core.frames import CO_ASYNC_GENERATOR, CO_COROUTINE
from goerr._core.unwinder import Edge
from goerr._functions.opencode.fragments import def_line, fragment
from goerr._functions.opencode.layout import Layout
from goerr._functions.opencode.source import Function

_SHAPE = """
try:
    while True:
        @returned = None
        break
    @result = @returned
{inline}
except:
{unwind}
"""

_AWAIT = "if @value is not None and (@fn := $to_await(@value)) is not None: @value = await @fn"

# If the stack is too full for the unwinder, or an interrupt strikes inside it, the frame
# makes the calls itself, as `finally` would. It may call no Python code of goerr's.
_LAST_RESORT = """
while @calls:
    @failure = $exception()
    @fn = @calls[-1] if $type(@calls[-1]) is $tuple else (@calls[-1], (), None, 0)
    @value = $exc_info() if @fn[3] >= {exit} else @fn[1]
    try:
        del @calls[-1]
        @value = @fn[0](*@value, **@fn[2] or {{}})
        {wait}
    except $BaseException as @value:
        if @value is not @failure:
            $__setattr__(@value, "__context__", @failure.__context__)
            $__setattr__(@failure, "__context__", @value)
@value = None  # It may be an error whose traceback holds this frame.
"""


def wrap_body(function: Function, layout: Layout, flags: int, edge: Edge | None) -> None:
    """Put the scaffold around the body of `function`, whose sites are rewritten."""
    writer = _Writer(layout, flags, edge)
    has_docstring = ast.get_docstring(function, clean=False) is not None
    docstring, body = function.body[:has_docstring], function.body[has_docstring:]

    shape: Any = fragment(writer.shape(), def_line(function))[0]
    once, *inline = shape.body
    # What comes before the body is on its first line, so it adds no step in a debugger.
    start = body[0] if body else once
    always = ast.copy_location(ast.Constant(True), start)
    once = ast.copy_location(ast.While(always, body + once.body, []), start)
    guarded = ast.copy_location(ast.Try([once, *inline], shape.handlers, [], []), start)
    function.body = [*docstring, *fragment(writer.prologue(), start), guarded]


class _Writer:
    """Writes the scaffold as text, with only the parts that this function needs."""

    def __init__(self, layout: Layout, flags: int, edge: Edge | None) -> None:
        self._layout = layout
        self._edge = edge
        self._is_async = bool(flags & (CO_COROUTINE | CO_ASYNC_GENERATOR))
        self._returns = not flags & CO_ASYNC_GENERATOR
        self._may_hand_over = layout.has_stack or layout.watches_failure
        # Only an await can use up a cancellation, and only what runs later can recover.
        lone_call = len(layout.slots) == 1 and not layout.has_stack and edge is None
        self._needs_baseline = self._is_async and (layout.body_awaits or not lone_call)
        self._named = "@named" if layout.has_named_result else "None"
        self._result = "@result"
        if layout.has_named_result:
            self._result = "(@result if @named is None else @named.value)"

    def prologue(self) -> str:
        lines = ["@result = $Panicked", self._clear(0)]
        if self._may_hand_over:
            lines.append("@calls = []" if self._layout.has_stack else "@calls = ()")
        if self._layout.has_named_result:
            lines.append("@named = None")
        if self._needs_baseline:
            lines.append("@baseline = $baseline_requests()")
        return "\n".join(lines)

    def shape(self) -> str:
        inline, unwind = _block(self._inline(), 1), _block(self._unwind(), 1)
        return _SHAPE.format(inline=inline, unwind=unwind)

    def _inline(self) -> list[str]:
        layout = self._layout
        start = ["if @named is not None: @named.value = @result"] if layout.has_named_result else []
        steps = [_if_failure("@result", "break")] if layout.watches_failure else []
        if layout.has_stack:
            run = "await $run_inline_async" if self._is_async else "$run_inline"
            steps += f"{run}(@calls, {self._named})", "if @calls: break"
        steps += map(self._run_slot, reversed(range(len(layout.slots))))
        steps.append(self._return())
        if not self._may_hand_over:
            return start + steps
        # A `break` leaves the rest to the unwinder: an error was returned, say.
        return [
            *start,
            f"while True:\n{_block(steps, 1)}",
            *self._gather(),
            self._new_unwinder("@result", "None"),
            "await @unwinder.unwind_async(None)" if self._is_async else "@unwinder.unwind(None)",
            "@result = @unwinder.outcome()",
            self._return(),
        ]

    def _run_slot(self, index: int) -> str:
        """A slot is cleared only if its call raises, as `try` costs nothing until then."""
        site = self._layout.slots[index]
        steps: list[str] = []
        call = [f"await {site.call()}" if site.kind == ASYNC_EXIT else site.call()]
        if site.kind != ALWAYS and self._layout.has_named_result:
            # Later slots are done, and an interrupt in this check must not run them again.
            steps += self._clear(index + 1), _if_failure(self._result, "break")
        if site.kind == ALWAYS:
            call = [f"@value = {site.call()}"]
            if self._is_async:
                call.append(_AWAIT)
            # An error in the value may lead back to this frame, so it is not kept.
            call.append(f"if @value is not None: $check_result({site.slot}, @value); @value = None")
        if site.kind != ON_RAISE:
            steps.append(f"try:\n{_block(call, 1)}\nexcept: {self._clear(index)}; raise")
        return f"if {site.slot} is not None:\n{_block(steps, 1)}" if steps else ""

    def _clear(self, first: int) -> str:
        """Mark the slots from `first` on as done."""
        return "; ".join(f"{site.slot} = None" for site in self._layout.slots[first:]) or "pass"

    def _return(self) -> str:
        if not self._returns:
            return "return"
        if self._edge is None or not self._edge.pairs:
            return f"return {self._result}"
        check = _if_failure(self._result, f"return {self._result}")
        return f"{self._clear(0)}\n{check}\nreturn {self._result}, None"

    def _unwind(self) -> list[str]:
        result = "None if @result is $Panicked else @result"
        edge = "None" if self._edge is None else "@edge"
        if self._is_async:
            attempt = [
                self._new_unwinder(result, edge),
                "if await @unwinder.unwind_async($exception()): raise",
                "return @unwinder.outcome()" if self._returns else "@unwinder.outcome()",
            ]
        else:
            attempt = [
                f"if (@value := $hand_over(@calls, @result, {self._named}, {edge})) is $Panicked:",
                "    raise",
                "return @value",
            ]
        wait = f"if @fn[3] == {ASYNC_EXIT} or $type(@value) is $CoroutineType: await @value"
        last_resort = _LAST_RESORT.format(exit=EXIT, wait=wait if self._is_async else "")
        return [
            "" if self._may_hand_over else "@calls = ()",
            *self._gather(),
            "if not @calls and @result is $Panicked: raise" if self._edge is None else "",
            f"try:\n{_block(attempt, 1)}\nfinally:{_block([last_resort], 1)}",
        ]

    def _gather(self) -> list[str]:
        """Move the slots to the bottom of the stack, as Go adds them to the chain."""
        lines, is_empty = [], not self._may_hand_over
        for site in reversed(self._layout.slots):
            calls = f"[{site.record(site.slot)}{'' if is_empty else ', *@calls'}]"
            lines.append(f"if {site.slot} is not None: @calls = {calls}; {site.slot} = None")
            is_empty = False
        return lines

    def _new_unwinder(self, result: str, edge: str) -> str:
        baseline = "@baseline" if self._needs_baseline else "None"
        return f"@unwinder = $Unwinder(@calls, {result}, {self._named}, {edge}, {baseline})"


def _if_failure(result: str, action: str) -> str:
    # The pattern is the quickest way to pass over all that is not a sequence.
    return f"match {result}:\n case [*_] if $failure_in({result}) is not None: {action}"


def _block(lines: list[str], depth: int) -> str:
    return indent("\n".join(lines), "    " * depth)
