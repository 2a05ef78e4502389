"""Widen a function's `try` blocks to the places where Python lets Ctrl-C slip past them."""

from collections.abc import Callable
from opcode import opmap
from types import CodeType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_JUMP = opmap["JUMP_BACKWARD"]
_PARTS = ("POP_JUMP_IF", "NOT_TAKEN", "EXTENDED_ARG", "CACHE")
_AROUND_A_JUMP = {_JUMP, *(op for name, op in opmap.items() if name.startswith(_PARTS))}


def guarded_from_entry(fn: F) -> F:
    """Stretch the `try` that `fn` begins with back to its very first instruction.

    Python handles pending signals on entering a function, before any `try` in it. In an
    `__exit__`, that would skip the whole exit.
    """
    (start, length, *handler), *others = _read(fn.__code__)
    fn.__code__ = _write(fn.__code__, [[0, start + length, *handler], *others])
    return fn


def cover_back_edges(code: CodeType) -> CodeType:
    """Give each uncovered backward jump the handler of the instruction before it.

    When a loop ends in a condition, CPython 3.13 and 3.14 leave the jump back to its top
    outside every `try`, and that jump is where signals are handled.
    """
    opcodes, entries = code.co_code[::2], _read(code)
    limits = [start for start, *_ in entries[1:]] + [len(opcodes)]
    for entry, limit in zip(entries, limits, strict=False):
        beyond = end = entry[0] + entry[1]
        while beyond < limit and opcodes[beyond] in _AROUND_A_JUMP:
            beyond += 1
        if _JUMP in opcodes[end:beyond]:
            entry[1] = beyond - entry[0]
    return _write(code, entries)


# An entry of the exception table is four numbers: start, length, handler and stack depth.
# Each is written six bits a byte, with 0x40 on all bytes but its last. 0x80 opens an entry.


def _read(code: CodeType) -> list[list[int]]:
    numbers, number = [], 0
    for byte in code.co_exceptiontable:
        number = number << 6 | byte & 0x3F
        if not byte & 0x40:
            numbers.append(number)
            number = 0
    return [numbers[at : at + 4] for at in range(0, len(numbers), 4)]


def _write(code: CodeType, entries: list[list[int]]) -> CodeType:
    table = bytearray()
    for entry in entries:
        first = len(table)
        for number in entry:
            digits = [number & 0x3F]
            while number := number >> 6:
                digits.append(number & 0x3F | 0x40)
            table.extend(reversed(digits))
        table[first] |= 0x80
    return code.replace(co_exceptiontable=bytes(table))
