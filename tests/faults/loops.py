"""Find the loops inside a `try` where Python would raise a signal outside it."""

import dis
import sys


def unguarded_loops(code):
    """Return the line of each, with the instruction whose handler the signal would get."""
    guarded = {
        offset
        for entry in dis.Bytecode(code).exception_entries
        for offset in range(entry.start, entry.end, 2)
    }
    landings = [
        (jump, jump.offset if sys.version_info >= (3, 13) else jump.argval - 2)
        for jump in dis.get_instructions(code)
        if "BACKWARD" in jump.opname and "NO_INTERRUPT" not in jump.opname
    ]
    return [
        (jump.positions.lineno, dis.opname[code.co_code[landing]])
        for jump, landing in landings
        if jump.argval in guarded and landing not in guarded
    ]
