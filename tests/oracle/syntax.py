"""The little language that can be written out both as Go and as Python.

Every function takes one integer, `n`. Numbers are unique in a program, so an event or a
panic names the statement that it came from.
"""

from __future__ import annotations

from dataclasses import dataclass

# Go adds this index to its message, but Python's own `IndexError` does not carry it.
UNCHECKED_INDEX = 99


@dataclass
class Sum:
    """`variable + constant`. The variable is `n`, a loop's `i7`, a named result `r7` or absent."""

    variable: str | None
    constant: int


@dataclass
class Function:
    number: int
    result: str | None  # "named" or "unnamed".
    closure: bool  # Written in place, where it sees the named results around it.
    body: list


@dataclass
class Emit:
    """Add an event to the trace."""

    number: int
    value: Sum
    deferred: bool


@dataclass
class Call:
    """Call a function and add its result to the trace, or defer the call."""

    function: Function
    argument: Sum
    deferred: bool


@dataclass
class Panic:
    number: int
    value: str  # "string", "int", "error", "nil", "shared", "sentinel" or "saved".
    deferred: bool


@dataclass
class Fault:
    """Cause a runtime error."""

    kind: str  # "divide", "nil", "index", "slice" or "unchecked".
    operand: int


@dataclass
class Goexit:
    deferred: bool


@dataclass
class Recover:
    """Trace what `recover()` returns. If it is a value, save it and run `then`."""

    number: int
    then: list


@dataclass
class DeferRecover:
    """`defer recover()`."""


@dataclass
class Assign:
    result: str
    value: Sum


@dataclass
class Return:
    value: Sum


@dataclass
class If:
    """Branch on whether `value` is even."""

    value: Sum
    then: list
    otherwise: list


@dataclass
class Loop:
    variable: str
    times: int
    body: list


@dataclass
class Block:
    """A function literal that is called at once in Go, and a `scope()` block in Python."""

    body: list


def walk(body, into_functions=True):
    """Yield the statements of `body`, at every depth."""
    for statement in body:
        yield statement
        if into_functions and isinstance(statement, Call):
            yield from walk(statement.function.body)
        for part in ("body", "then", "otherwise"):
            yield from walk(getattr(statement, part, ()), into_functions)
