"""Source in which a trailing `# GE0nn` marks each line that vet must report."""

import os
import re
from textwrap import dedent

from goerr._vet.check import Checker
from goerr._vet.folders import Folders
from goerr._vet.modules import Modules
from goerr._vet.symbols import declare
from goerr._vet.tree import Tree

PRELUDE = "import asyncio, functools, goerr\nfrom goerr import *\n"


def check(source):
    """Vet a file that has no other module beside it."""
    tree = Tree(os.path.abspath("/no such folder/sample.py"), source)
    declare(tree)
    return Checker(Modules(Folders())).check(tree)


def marks(source):
    return [
        (number, code)
        for number, line in enumerate(source.split("\n"), 1)
        for comment in re.findall(r"# ((?:GE\d{3} ?)+)$", line)
        for code in comment.split()
    ]


def assert_findings_match_marks(source):
    assert [(finding.line, finding.code) for finding in check(source)] == marks(source)


def flags(source):
    assert "# GE" in source
    assert_findings_match_marks(PRELUDE + dedent(source))


def passes(source):
    assert check(PRELUDE + dedent(source)) == []


def message(source):
    [finding] = check(PRELUDE + dedent(source))
    return finding.message
