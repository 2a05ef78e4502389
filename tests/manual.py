"""Reads the pages of the manual, for the tests that check them."""

import ast
import re
from textwrap import dedent
from typing import NamedTuple

from tests.support import ROOT

PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
_FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```\n", re.MULTILINE)
_DEFINITIONS = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Block(NamedTuple):
    """A fenced block of code."""

    page: str
    line: int
    language: str
    source: str
    output: str  # From the `text` block after it. Programs that stand in a row share one.

    @property
    def place(self):
        return f"{self.page}:{self.line}"

    @property
    def only_defines(self):
        """Whether running it as a program would call none of its functions."""
        return all(isinstance(node, _DEFINITIONS) for node in ast.parse(self.source).body)

    @property
    def is_test(self):
        return re.search(r"^(async )?def test_", self.source, re.MULTILINE) is not None


def _read_blocks():
    for page, text in PAGES.items():
        found, output, next_start = [], "", len(text)
        for fence in reversed(list(_FENCE.finditer(text))):
            language, source = fence[2], dedent(fence[3])
            if text[fence.end() : next_start].strip():
                output = ""
            line = text.count("\n", 0, fence.start()) + 1
            found.append(Block(page.name, line, language, source, output))
            output, next_start = source if language == "text" else output, fence.start()
        yield from reversed(found)


BLOCKS = list(_read_blocks())


def blocks(language, page=None):
    return [block for block in BLOCKS if block.language == language and page in (None, block.page)]


def without_blocks(text):
    return _FENCE.sub("", text)
