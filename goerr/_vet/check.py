"""Turn a parsed file into its findings."""

import re
from collections.abc import Collection
from typing import NamedTuple

from goerr._vet.decorators import Decorators
from goerr._vet.modules import Modules
from goerr._vet.names import Names
from goerr._vet.program import Program
from goerr._vet.rules import CODES, RULES
from goerr._vet.tree import Tree

_NOQA = re.compile(r"#\s*noqa\b(?:\s*:\s*(?P<codes>(?:[A-Z]+\d+[,\s]*)*))?", re.IGNORECASE)


class Finding(NamedTuple):
    line: int
    column: int
    code: str
    message: str


class Checker:
    """Checks the files of a run, and keeps what it learns of their imports for the next file."""

    def __init__(self, modules: Modules) -> None:
        self._names = Names(modules)
        self._decorators = Decorators(self._names)

    def check(self, tree: Tree, codes: Collection[str] = CODES) -> list[Finding]:
        """Return the findings in source order."""
        program = Program(tree, self._names, self._decorators)
        problems = [
            (code, *each) for code, rule in RULES if code in codes for each in rule(program)
        ]
        tree.answers.clear()  # The tree stays, for the files that import it.
        if not problems:
            return []
        lines = tree.source.split("\n")  # Not splitlines(), which also breaks at a form feed.
        findings = set()
        for code, node, message in problems:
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
