"""Write programs as Go."""

from tests.oracle import syntax

# The program runs in a goroutine of its own, so that Goexit is an ordinary way to end.
_PRELUDE = """\
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

var (
	shared   any = "shared"
	saved    any = "unsaved"
	sentinel     = errors.New("sentinel")
	items        = []int{1, 2, 3}
	zero     int
	nothing  *int
)

func emit(number int, value any) { fmt.Printf("%d=%v\\n", number, value) }

func main() {
	go func() { emit(0, programs[os.Args[1]](1)) }()
	for runtime.NumGoroutine() > 1 {
		runtime.Gosched()
	}
}
"""
_VALUES = {"string": '"p{}"', "int": "{}", "error": 'errors.New("e{}")'}
_FAULTS = {
    "divide": "{} / zero",
    "nil": "*nothing",
    "index": "items[zero+{}]",
    "slice": "items[1 : zero+{}]",
    "unchecked": f"items[{syntax.UNCHECKED_INDEX}]",
}


def as_go(programs):
    """Return one source file for `programs`, by seed. Its argument picks the one to run."""
    lines = [_PRELUDE, "var programs = map[string]func(int) int{"]
    lines += [f'\t"{seed}": p{seed}f{main.number},' for seed, main in programs.items()]
    lines.append("}")
    for seed, main in programs.items():
        lines += _Writer(f"p{seed}").program(main)
    return "\n".join(lines) + "\n"


def _sum(value):
    return f"{value.variable} + {value.constant}" if value.variable else str(value.constant)


class _Writer:
    def __init__(self, prefix):
        self.prefix = prefix

    def program(self, main):
        calls = [s for s in syntax.walk(main.body) if isinstance(s, syntax.Call)]
        for function in [main, *(call.function for call in calls)]:
            if not function.closure:
                yield from ["", *self.function(function, f" {self.name(function)}"), "}"]

    def name(self, function):
        return f"{self.prefix}f{function.number}"

    def function(self, function, name):
        result = {"named": f" (r{function.number} int)", "unnamed": " int", None: ""}
        yield f"func{name}(n int){result[function.result]} {{"
        yield from self.body(function.body, function)
        if function.result and not isinstance(function.body[-1], syntax.Return):
            yield '\tpanic("unreachable")'

    def body(self, statements, owner):
        return [f"\t{line}" for each in statements for line in self.statement(each, owner)]

    def statement(self, statement, owner):
        defer = "defer " * getattr(statement, "deferred", False)
        match statement:
            case syntax.Emit(number, value):
                yield f"{defer}emit({number}, {_sum(value)})"
            case syntax.Call(function, argument):
                before, after = (defer, "") if defer else (f"emit({function.number}, ", ")")
                if function.closure:
                    header, *body = self.function(function, "")
                    yield from [before + header, *body, f"}}({_sum(argument)}){after}"]
                else:
                    yield f"{before}{self.name(function)}({_sum(argument)}){after}"
            case syntax.Panic(number, value):
                yield f"{defer}panic({_VALUES.get(value, value).format(number)})"
            case syntax.Fault(kind, operand):
                yield f"emit(0, {_FAULTS[kind].format(operand)})"
            case syntax.Goexit():
                yield f"{defer}runtime.Goexit()"
            case syntax.Recover(number, then):
                yield from ["if v := recover(); v == nil {", f"\temit({number}, v)", "} else {"]
                yield from [f"\temit({number}, v)", "\tsaved = v", *self.body(then, owner), "}"]
            case syntax.DeferRecover():
                yield "defer recover()"
            case syntax.Assign(result, value):
                yield f"{result} = {_sum(value)}"
            case syntax.Return(value):
                yield f"return {_sum(value)}" if owner.result else "return"
            case syntax.If(value, then, otherwise):
                yield from [f"if ({_sum(value)})%2 == 0 {{", *self.body(then, owner)]
                yield from ["} else {", *self.body(otherwise, owner), "}"]
            case syntax.Loop(variable, times, body):
                yield f"for {variable} := 0; {variable} < {times}; {variable}++ {{"
                yield from [*self.body(body, owner), "}"]
            case syntax.Block(body):
                yield from ["func() {", *self.body(body, owner), "}()"]
