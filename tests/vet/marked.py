"""Source in which a trailing `# GE00n` marks each line that vet must report."""

import re
from textwrap import dedent

from goerr._vet.check import check

PRELUDE = "import asyncio, functools, goerr\nfrom goerr import *\n"


def assert_findings_match_marks(source):
    marks = [
        (number, code)
        for number, line in enumerate(source.split("\n"), 1)
        for comment in re.findall(r"# ((?:GE\d{3} ?)+)$", line)
        for code in comment.split()
    ]
    assert [(finding.line, finding.code) for finding in check(source)] == marks


def flags(source):
    assert "# GE" in source
    assert_findings_match_marks(PRELUDE + dedent(source))


def passes(source):
    assert check(PRELUDE + dedent(source)) == []


def message(source):
    [finding] = check(PRELUDE + dedent(source))
    return finding.message
