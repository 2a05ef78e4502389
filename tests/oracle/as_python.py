"""Write a program as Python, in one of five forms."""

from tests.oracle import syntax

_PRELUDE = """\
from goerr import defer, errors, goexit, gofunc, named_result, panic, recover, scope
from goerr.runtime import index, subslice
from tests.oracle.harness import Box, checked, drain, emit, partial, pause, recovered, returned

shared, saved, sentinel = "shared", Box("unsaved"), errors.new("sentinel")
items, zero, nothing = [1, 2, 3], 0, None
"""
_VALUES = {
    "string": '"p{}"',
    "int": "{}",
    "error": 'errors.new("e{}")',
    "nil": "None",
    "saved": "saved.value",
}
_FAULTS = {
    "divide": "{} // zero",
    "nil": "nothing.field",
    "index": "index(items, {})",
    "slice": "subslice(items, 1, {})",
    "unchecked": f"items[{syntax.UNCHECKED_INDEX}]",
}
_ZERO = syntax.Sum(None, 0)


def as_python(main, form):
    """Return the source of a module whose `main()` runs the program."""
    return "\n".join([_PRELUDE, *FORMS[form]().program(main), ""])


def _sum(value):
    if value.variable is None:
        return str(value.constant)
    return f"{value.variable}{'.value' * value.variable.startswith('r')} + {value.constant}"


def _indented(lines):
    return [f"    {line}" for line in lines]


def _needs_scope(function):
    own = list(syntax.walk(function.body, into_functions=False))
    defers = any(getattr(each, "deferred", isinstance(each, syntax.DeferRecover)) for each in own)
    return defers or function.result == "named"


class Functions:
    """Plain functions. The other forms override what they spell differently."""

    def __init__(self):
        self.declarations = []
        self.suspending = set()  # The numbers of the coroutines or generators.

    def program(self, main):
        entry = self.statement(syntax.Call(main, syntax.Sum(None, 1), False), None, label=0)
        entry = [self.entry_header(), *_indented(entry)]
        return [*self.declared(), *entry]

    def entry_header(self):
        return "def main():"

    def declared(self):
        return self.declarations

    def suspends(self, function, deferred, caller):
        return False

    def header(self, function):
        return f"def f{function.number}(n=0):"

    def reference(self, function):
        return f"f{function.number}"

    def result_of(self, call, function, caller):
        return call

    def pause(self, owner):
        return []

    def block_header(self, owner):
        return "with scope():"

    def leave(self, value, owner):
        return [f"return {_sum(value)}" if owner.result else "return"]

    def function_body(self, function):
        named = [f"r{function.number} = named_result(0)"] * (function.result == "named")
        return [*_indented([*named, *self.pause(function)]), *self.body(function.body, function)]

    def function(self, function):
        # A function that needs no scope goes with and without one.
        scoped = _needs_scope(function) or function.number % 2 == 0
        decorators = ["@checked", "@gofunc"] * scoped
        return [*decorators, self.header(function), *self.function_body(function)]

    def body(self, statements, owner):
        return _indented(line for each in statements for line in self.statement(each, owner))

    def call(self, statement, owner, label):
        function, argument = statement.function, _sum(statement.argument)
        if self.suspends(function, statement.deferred, owner):
            self.suspending.add(function.number)
        definition = self.function(function)
        if statement.deferred and function.closure and statement.argument == _ZERO:
            return ["@defer", *definition]
        if not function.closure:
            self.declarations += [*definition, ""]
            definition = []
        fn = self.reference(function)
        if statement.deferred:
            arguments = fn if statement.argument == _ZERO else f"{fn}, {argument}"
            return [*definition, f"defer({arguments})"]
        result = self.result_of(f"{fn}({argument})", function, owner)
        return [*definition, f"returned({function.number if label is None else label}, {result})"]

    def statement(self, statement, owner, label=None):
        def call(fn, *arguments):
            if statement.deferred:
                return [f"defer({', '.join([fn, *arguments])})"]
            return [*self.pause(owner), f"{fn}({', '.join(arguments)})"]

        match statement:
            case syntax.Emit(number, value):
                return call("emit", str(number), _sum(value))
            case syntax.Call():
                return self.call(statement, owner, label)
            case syntax.Panic(number, value):
                return call("panic", _VALUES.get(value, value).format(number))
            case syntax.Fault(kind, operand):
                return [f"emit(0, {_FAULTS[kind].format(operand)})"]
            case syntax.Goexit():
                return call("goexit")
            case syntax.Recover(number, then):
                test = f"if recovered({number}, v := recover()):"
                return [*self.pause(owner), test, "    saved.value = v", *self.body(then, owner)]
            case syntax.DeferRecover():
                return ["defer(recover)"]
            case syntax.Assign(result, value):
                return [f"{result}.value = {_sum(value)}"]
            case syntax.Return(value):
                return self.leave(value, owner)
            case syntax.If(value, then, otherwise):
                lines = [f"if ({_sum(value)}) % 2 == 0:", *self.body(then, owner)]
                return [*lines, "else:", *self.body(otherwise, owner)] if otherwise else lines
            case syntax.Loop(variable, times, body):
                return [f"for {variable} in range({times}):", *self.body(body, owner)]
            case syntax.Block(body):
                return [self.block_header(owner), *self.body(body, owner)]


class Methods(Functions):
    """Methods of one class, some bound by `partial`."""

    def declared(self):
        return ["class Program:", *_indented(self.declarations)]

    def entry_header(self):
        return "def main(self=Program()):"

    def header(self, function):
        return (
            super().header(function) if function.closure else f"def f{function.number}(self, n=0):"
        )

    def reference(self, function):
        name = super().reference(function)
        if function.closure:
            return name
        return f"partial(Program.{name}, self)" if function.number % 3 == 0 else f"self.{name}"


class Coroutines(Functions):
    """Coroutines that keep letting other programs run. Some deferred functions are plain."""

    def entry_header(self):
        return "async def main():"

    def is_async(self, function):
        return function is None or function.number in self.suspending

    def suspends(self, function, deferred, caller):
        return self.is_async(caller) and not (deferred and function.number % 4 == 0)

    def header(self, function):
        return "async " * self.is_async(function) + super().header(function)

    def result_of(self, call, function, caller):
        return "await " * self.is_async(function) + call

    def pause(self, owner):
        return ["await pause()"] * self.is_async(owner)

    def block_header(self, owner):
        return "async " * self.is_async(owner) + super().block_header(owner)


class Generators(Functions):
    """Generators, but for the deferred functions, whose bodies must run when called."""

    def suspends(self, function, deferred, caller):
        return not deferred

    def result_of(self, call, function, caller):
        return f"(yield from {call})" if self.pause(caller) else f"drain({call})"

    def pause(self, owner):
        return ["yield"] * (owner is not None and owner.number in self.suspending)


class Blocks(Functions):
    """Every function's body is a `scope()` block, with its result in a box."""

    def function_body(self, function):
        box = f"r{function.number}"
        block = ["with scope():", *self.body(function.body, function)]
        return _indented([f"{box} = Box(0)", *block, f"return {box}"])

    def function(self, function):
        # A block works in any function, and inside an open-coded one it must not be bypassed.
        decorators = ["@checked", "@gofunc"] * (function.number % 2)
        return [*decorators, self.header(function), *self.function_body(function)]

    def result_of(self, call, function, caller):
        return f"{call}.value"

    def leave(self, value, owner):
        return [f"r{owner.number}.value = {_sum(value)}", f"return r{owner.number}"]


FORMS = {
    "functions": Functions,
    "methods": Methods,
    "coroutines": Coroutines,
    "generators": Generators,
    "blocks": Blocks,
}
