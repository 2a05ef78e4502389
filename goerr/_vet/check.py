"""Turn the text of one file into its findings."""

import ast
import re
import warnings
from typing import NamedTuple

from goerr._vet.program import Program
from goerr._vet.rules import RULES

_NOQA = re.compile(r"#\s*noqa\b(?:\s*:\s*(?P<codes>(?:[A-Z]+\d+[,\s]*)*))?", re.IGNORECASE)


class Finding(NamedTuple):
    line: int
    column: int
    code: str
    message: str


def check(source: str) -> list[Finding]:
    """Return the findings in source order, or raise what `ast.parse` raises."""
    with warnings.catch_warnings(action="ignore"):  # Bad escapes are the compiler's business.
        module = ast.parse(source)
    if "goerr" not in source:
        return []
    program = Program(module)
    lines = source.split("\n")  # Not splitlines(), which also breaks at a form feed.
    findings = set()
    for code, rule in RULES:
        for node, message in rule(program):
            line = lines[node.lineno - 1]
            if not _is_silenced(code, line):
                column = len(line.encode()[: node.col_offset].decode()) + 1  # ast counts bytes.
                findings.add(Finding(node.lineno, column, code, message))
    return sorted(findings)


def _is_silenced(code: str, line: str) -> bool:
    return any(
        noqa["codes"] is None or code in re.findall(r"\w+", noqa["codes"].upper())
        for noqa in _NOQA.finditer(line)
    )
