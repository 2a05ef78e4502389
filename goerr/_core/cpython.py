"""Widen a function's `try` blocks to the places where Python lets Ctrl-C slip past them."""

from collections.abc import Callable
from opcode import opmap
from types import CodeType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_JUMP = opmap["JUMP_BACKWARD"]
_PARTS = ("POP_JUMP_IF", "NOT_TAKEN", "EXTENDED_ARG", "CACHE")
_AROUND_A_JUMP = {_JUMP, *(op for name, op in opmap.items() if name.startswith(_PARTS))}
_BEFORE_A_TRY = {opmap["NOP"], opmap["STORE_FAST"]}  # Neither can raise by itself.


def guarded_from_entry(fn: F) -> F:
    """Stretch the `try` that `fn` begins with back to its very first instruction.

    Python handles pending signals on entering a function, before any `try` in it. In an
    `__exit__`, that would skip the whole exit.
    """
    (start, length, *handler), *others = _read(fn.__code__)
    fn.__code__ = _write(fn.__code__, [[0, start + length, *handler], *others])
    return fn


def guarded_in_loops(fn: F) -> F:
    """Apply `cover_back_edges` to one of goerr's own functions."""
    fn.__code__ = cover_back_edges(fn.__code__)
    return fn


def cover_back_edges(code: CodeType) -> CodeType:
    """Make a signal that is handled as a loop goes round stay inside the loop's `try`.

    CPython 3.13 and 3.14 raise it at the jump, which they leave outside every `try` when
    the loop ends in a condition. 3.11 and 3.12 raise it just before the loop's top, which
    is outside when the loop begins its `try`.
    """
    opcodes, entries = code.co_code[::2], _read(code)
    limits = [start for start, *_ in entries[1:]] + [len(opcodes)]
    beyond = 0
    for entry, limit in zip(entries, limits, strict=False):
        start, end = entry[0], entry[0] + entry[1]
        if start > beyond and opcodes[start - 1] in _BEFORE_A_TRY:
            start -= 1
        beyond = end
        while beyond < limit and opcodes[beyond] in _AROUND_A_JUMP:
            beyond += 1
        if _JUMP not in opcodes[end:beyond]:
            beyond = end
        entry[:2] = start, beyond - start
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
