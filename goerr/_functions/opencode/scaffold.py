"""The code around an open-coded body. Every function, and every block, gets this shape:

    result = slots = None
    try:
        while True:
            BODY                    # `return x` is now `result = x; break`
            result = None; break
        make the calls inline, and return
    except:
        hand the pending calls to the unwinder

None of Go's rules are here: the inline calls are made only while nothing has failed.

Besides a slot for each site, the generated variables are `result`, what the body returned;
`stack`, in place of the slots; `calls`, the newest pending call, as the unwinder takes it;
`scope`, once the unwinder has taken over; `named`, the named result; `baseline`, see `Scope`;
and `value`, which is for passing use.
"""

import ast
import sys
from types import CodeType
from typing import Any

from goerr._core.calls import ALWAYS, ASYNC_EXIT, EXIT, ON_RAISE
from goerr._core.cpython import has_await, has_loop
from goerr._core.frames import CO_ASYNC, CO_ASYNC_GENERATOR
from goerr._core.scope import Boundary
from goerr._functions.opencode.fragments import def_line, fragment
from goerr._functions.opencode.layout import Layout, Slot
from goerr._functions.opencode.source import Function

_SHAPE = """
try:
{body}
{inline}
except:
    try:
{hand_over}
    except:
        try:
{last_resort}
        finally:
            {forget}
    if @value:
        {forget_bound}
        raise
    try: {finish} $outcome(@scope)
    except: $hide_def_line(); raise
    finally: {forget_bound}
"""

# For a function that defers only in blocks. It has no calls to make, but variables to forget.
_SHAPE_AROUND_BLOCKS = """
try:
{body}
{inline}
except:
    {forget}
    raise
"""

_AWAIT = "if @value is not None and (@fn := $to_await(@value)) is not None: @value = await @fn"

# If there is no stack or no memory for the unwinder, or an interrupt strikes on the way to
# it, the frame makes the calls itself, as `finally` would. It may call no Python code of goerr's.
_LAST_RESORT = """
if @scope is not None: @calls = @scope.calls
@scope = $exception()  # This is where `recover()` looks.
while @calls is not None:
    @result, @calls = @calls, @calls[-1]  # Each further variable would slow every call a little.
    try:
        @value = @result[0](
            *$exc_info() if @result[3] >= {exit} else @result[1] if @result[3] else [@result[1]],
            **@result[2] or {{}},
        )
        {wait}
    except $BaseException as @value:
        if @value is not @scope:
            $__setattr__(@value, "__context__", @scope.__context__)
            $__setattr__(@scope, "__context__", @value)
"""


def wrap_body(
    function: Function, layout: Layout, code: CodeType, boundary: Boundary | None
) -> None:
    """Put the scaffold around the body of `function`, whose sites are rewritten."""
    writer = Writer(layout, code, boundary, bool(code.co_flags & CO_ASYNC))
    has_docstring = ast.get_docstring(function, clean=False) is not None
    docstring, body = function.body[:has_docstring], function.body[has_docstring:]
    function.body = [*docstring, *writer.around(body, function)]


class Writer:
    """Writes the scaffold as text, with only the parts that this function needs."""

    def __init__(
        self, layout: Layout, code: CodeType, boundary: Boundary | None, awaits: bool
    ) -> None:
        self._layout = layout
        self._code = code
        self._boundary = boundary
        self._is_async = awaits
        self._returns = not code.co_flags & CO_ASYNC_GENERATOR
        # The baseline is needed when a panic replaces a cancellation and is then recovered.
        # That takes an await in the body, or a second call.
        lone_call = len(layout.slots) == 1 and boundary is None
        self._has_a_scope = layout.has_sites or boundary is not None  # Or else only blocks.
        self._needs_baseline = bool(
            code.co_flags & CO_ASYNC and self._has_a_scope and (has_await(code) or not lone_call)
        )
        # What `result` holds until the body returns. `None` is quicker to store, and only with
        # a named result does it matter whether the body has returned that.
        self._unfinished = "$UNFINISHED" if layout.has_named_result else "None"
        self._named = "@named" if layout.has_named_result else "None"
        self._temporaries = layout.temporaries | layout.blocks_variables
        self._temporaries.update(["fn"] * awaits)
        self._result = "@result"
        if layout.has_named_result:
            self._result = "(@result if @named is None else @named._value)"
        # Whether calls may need the unwinder though no exception has been raised.
        self._minds_failure = any(slot.minds_failure for slot in layout.slots)
        may_fail = layout.may_return_error or layout.has_named_result
        self._may_hand_over = layout.has_stack or (self._minds_failure and may_fail)

    def around(self, body: list[ast.stmt], owner: ast.stmt) -> list[ast.stmt]:
        """Return the scaffold with `body` in it. `owner` is the `def` or the `with`."""
        shape: list[Any] = fragment(self._shape(), def_line(owner))
        outer = shape[0]
        once = outer.body[0].body[0] if self._layout.may_abort_return else outer.body[0]
        # What comes before the body is on its first line, so it adds no step in a debugger.
        start = body[0] if body else once
        for node in (outer, outer.body[0], once, once.test):
            ast.copy_location(node, start)
        if sys.version_info < (3, 13) and has_loop(self._code):
            # These raise a signal one instruction before a loop's top, which must be in the `try`.
            body = [*fragment("@value = None", start), *body]
        once.body[:0] = body
        return [*fragment(self._prologue(), start), *shape]

    def _prologue(self) -> str:
        empty = [slot.name for slot in self._layout.slots]
        empty.append("@named" if self._layout.has_named_result else "@result")
        lines = [" = ".join([*empty, "None"])]
        if self._may_hand_over:
            lines.append("@calls = @scope = None")
        if self._layout.has_stack:
            lines.append("@stack = $CallStack(); @stack.calls = None")
        if self._layout.has_named_result:
            lines.append("@result = $UNFINISHED")
        if self._needs_baseline:
            lines.append("@baseline = $cancel_requests()")
        return "\n".join(lines)

    def _shape(self) -> str:
        return (_SHAPE if self._has_a_scope else _SHAPE_AROUND_BLOCKS).format(
            body=indented(self._body(), 1),
            inline=indented(self._inline(), 1),
            hand_over=indented(self._hand_over(), 2),
            last_resort=indented(self._last_resort(), 3),
            finish="return" if self._returns else "",
            forget=self._forget(),
            forget_bound=f"del {', '.join(self._variables())}",
        )

    # While nothing has failed

    def _body(self) -> list[str]:
        """Write the loop that the body goes into, at its top."""
        layout = self._layout
        once = f"while True:\n    {self._no_result()}\n    break"
        if layout.may_abort_return:
            once = f"try:\n{indented([once], 1)}\nexcept: {self._no_result()}; raise"
        if not layout.has_named_result:
            return [once]
        bare_return = "$bare_return(@named)" if self._returns else "None"
        store = "if @named is not None: @named._value = @result"
        return [once, f"if @result is $UNFINISHED: @result = {bare_return}", store]

    def _no_result(self) -> str:
        return f"@result = {self._unfinished}"

    def _inline(self) -> list[str]:
        layout = self._layout
        steps = ["if @stack.calls is not None: break"] * layout.has_stack
        if layout.may_return_error and self._minds_failure:
            steps.append(f"if {_is_error('@result')}: break")
        for slot in reversed(layout.slots):
            if slot.minds_failure and layout.has_named_result:
                steps.append(f"if {slot.name} is not None and {_is_error(self._result)}: break")
            steps.append(self._call(slot))
        steps.append(self._return())
        if not self._may_hand_over:
            return steps
        # A `break` leaves the rest to the unwinder.
        rest = [
            *self._gather(),
            *self._new_scope(),
            "@value = None",
            self._unwind("None"),
            "try: @result = $outcome(@scope)\nexcept: $hide_def_line(); raise",
        ]
        return [f"while True:\n{indented(steps, 1)}", *self._finish_with(rest)]

    def _finish_with(self, rest: list[str]) -> list[str]:
        """Write what follows the inline calls. `rest` has the unwinder make those still pending."""
        finish = "return @result" if self._returns else "return"
        if self._boundary is not None:  # It may have converted a panic, whose traceback is here.
            finish = f"try: {finish}\nfinally: {self._forget()}"
        return [*rest, finish]

    def _call(self, slot: Slot) -> str:
        done = f"{slot.name} = None"
        if slot.kind == ON_RAISE:
            return done
        lines = [f"await {slot.call()}" if slot.kind == ASYNC_EXIT else slot.call()]
        if slot.kind == ALWAYS:
            lines = [f"@value = {slot.call()}", *[_AWAIT] * self._is_async]
            # An error in the value may lead back to this frame, so it is not kept.
            lines.append(
                f"if @value is not None: $check_result({slot.name}, @value); @value = None"
            )
        lines = [f"try:\n{indented(lines, 1)}", f"except: {done}; $blame({-slot.line}); raise"]
        if not self._returns_after(slot):
            lines.append(done)  # Something may yet raise, and must not make it run again.
        return f"if {slot.name} is not None:\n{indented(lines, 1)}"

    def _returns_after(self, slot: Slot) -> bool:
        """Report whether the frame ends right after this call, so its slot need not be emptied."""
        return slot is self._layout.slots[0] and self._boundary is None

    def _return(self) -> str:
        if not self._returns:
            return "return"
        if self._boundary is None or self._boundary.failure is None:
            return f"return {self._result}"
        success = f"return {self._result}, None"
        if not (self._layout.may_return_error or self._layout.has_named_result):
            return success
        failure = f"return $as_pair({self._result}, $BoundaryFailure)"
        return f"if {_may_be_error(self._result)}: {failure}\n{success}"

    # Once something has

    def _hand_over(self) -> list[str]:
        return [
            # With a scope, the unwinder has been there already, and this is what it raised.
            "if @scope is not None: raise" if self._may_hand_over else "@calls = @scope = None",
            *self._gather(),
            self._with_no_calls(),
            "@value = $exception()",
            "if $type(@value) is $RecursionError and @calls and not $has_room(): raise",
            *self._new_scope(),
            f"@value = {self._unwind('@value')}",
        ]

    def _with_no_calls(self) -> str:
        """Write the way out for a panic that finds nothing deferred, which needs no scope."""
        test = f"if @calls is None and @result is {self._unfinished}"
        if self._boundary is None:
            return f"{test}: raise"
        if self._boundary.failure is None:
            return ""
        convert = "(@value := $failure_of_lone_panic($boundary, $exception())) is not None"
        return f"{test} and {convert}:\n    try: return @value\n    finally: {self._forget()}"

    def _unwind(self, exception: str) -> str:
        rest = f" or (@scope.paused_call and await $await_calls(@scope, {exception}))"
        return f"$unwind(@scope, {exception}){rest * self._is_async}"

    def _gather(self) -> list[str]:
        """Link the pending calls for the unwinder, as Go adds its slots to the chain."""
        if self._layout.has_stack:
            return ["if @calls is None: @calls = @stack.calls; @stack.calls = None"]
        slots = self._layout.slots
        if not slots:
            return []
        # `calls` gets all of them or none, should there be no memory left.
        links = [f"if {s.name} is not None: @value = {s.record('@value')}" for s in slots]
        emptied = " = ".join(slot.name for slot in slots)
        return ["@value = @calls", *links, f"@calls = @value; {emptied} = None"]

    def _new_scope(self) -> list[str]:
        boundary = "None" if self._boundary is None else "$boundary"
        baseline = "@baseline" if self._needs_baseline else "None"
        result = (
            "@result"
            if self._layout.has_named_result
            else "$UNFINISHED if @result is None else @result"
        )
        rest = f"{boundary}, {baseline}, {self._is_async}, {result}, {self._named}"
        # A deferred call may log the panic with this frame's variables, so none keeps an argument.
        arguments = [f"@{name}" for name in sorted(self._temporaries)]
        return [
            f"@scope = $Scope(@calls, $_getframe(), {rest})",
            " = ".join(["@calls", *arguments, "None"]),
        ]

    def _last_resort(self) -> list[str]:
        wait = f"if @result[3] == {ASYNC_EXIT} or $type(@value) is $CoroutineType: await @value"
        text = _LAST_RESORT.format(exit=EXIT, wait=wait * self._is_async) + "raise"
        if self._is_async:
            # A coroutine that was closed in a deferred await may have an error left to raise.
            closed = "@scope is not None and $type($exception()) is $GeneratorExit"
            text = f"if {closed}: $unwind_leftovers(@scope, $exception()){text}"
        # A slot is still filled only if there was no memory to gather it.
        for slot in reversed(self._layout.slots):
            call = f"{slot.name}(*$exc_info())" if slot.kind >= EXIT else slot.call()
            if self._is_async:
                call = f"if $type(@value := {call}) is $CoroutineType: await @value"
            text = f"try:\n{indented([text], 1)}\nfinally:\n if {slot.name} is not None:\n  {call}"
        return [text]

    def _forget(self) -> str:
        """Tracebacks hold this frame, and show it to error trackers. Leave only the user's own."""
        variables = self._variables()
        return f"{' = '.join(variables)} = None; del {', '.join(variables)}"

    def _variables(self) -> list[str]:
        names = {"calls", "result", "scope", "value", *self._temporaries}
        names.update(["stack"] * self._layout.has_stack)
        names.update(["named"] * self._layout.has_named_result, ["baseline"] * self._needs_baseline)
        return [
            *(f"@{name}" for name in sorted(names)),
            *(slot.name for slot in self._layout.slots),
        ]


def _may_be_error(result: str) -> str:
    return f"$issubclass($type({result}), $ERROR_SHAPES)"


def _is_error(result: str) -> str:
    return f"{_may_be_error(result)} and $error_in({result}) is not None"


def indented(lines: list[str], depth: int) -> str:
    margin = "    " * depth
    return margin + "\n".join(lines).replace("\n", f"\n{margin}")
