"""Mend a fault of CPython 3.13 and 3.14 that lets Ctrl-C skip a function's defers.

When a loop ends in a condition, their compiler leaves the jump back to its top outside
every `try`, and that jump is where signals are handled. A wrapper is immune, but
open-coded calls depend on the frame's own handlers.
"""

from dis import Bytecode, opmap
from types import CodeType

_JUMP = opmap["JUMP_BACKWARD"]
_PARTS = ("POP_JUMP_IF", "NOT_TAKEN", "EXTENDED_ARG", "CACHE")
_AROUND_A_JUMP = {_JUMP, *(op for name, op in opmap.items() if name.startswith(_PARTS))}


def cover_back_edges(code: CodeType) -> CodeType:
    """Give each uncovered backward jump the handler of the instruction before it."""
    opcodes = code.co_code[::2]
    entries = Bytecode(code).exception_entries  # type: ignore[attr-defined]
    limits = [entry.start // 2 for entry in entries[1:]] + [len(opcodes)]
    table = bytearray()
    for entry, limit in zip(entries, limits, strict=False):
        start, end = entry.start // 2, entry.end // 2
        beyond = end
        while beyond < limit and opcodes[beyond] in _AROUND_A_JUMP:
            beyond += 1
        if _JUMP in opcodes[end:beyond]:
            end = beyond
        first = len(table)
        for number in (start, end - start, entry.target // 2, entry.depth << 1 | entry.lasti):
            table += _varint(number)
        table[first] |= 0x80  # Marks the start of an entry.
    return code.replace(co_exceptiontable=bytes(table))


def _varint(number: int) -> bytes:
    """Six bits a byte, highest first, with 0x40 on all but the last."""
    digits = [number & 0x3F]
    while number := number >> 6:
        digits.append(number & 0x3F | 0x40)
    return bytes(reversed(digits))
