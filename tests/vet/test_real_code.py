"""Vet agrees with the docs, and is silent on code that is right."""

import re
import sysconfig
from pathlib import Path
from textwrap import dedent

import pytest

from goerr.__main__ import main
from goerr._vet.rules import CODES
from tests.vet.marked import assert_findings_match_marks, check

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs" / "vet.md"


def python_blocks(*pages):
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(r"^ *```python\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start()) + 1
            yield pytest.param(dedent(block[1]), id=f"{page.name}:{line}")


@pytest.mark.parametrize("block", list(python_blocks(MANUAL)))
def test_the_manual_marks_exactly_what_vet_finds(block):
    assert_findings_match_marks(block)


def test_the_manual_shows_every_rule():
    shown = re.findall(r"# (GE\d{3})$", MANUAL.read_text(encoding="utf-8"), re.MULTILINE)
    assert set(shown) == CODES


def test_nothing_in_the_other_docs():
    pages = {ROOT / "README.md", *ROOT.glob("docs/*.md")} - {MANUAL}
    findings = {block.id: check(*block.values) for block in python_blocks(*pages)}
    assert {place: found for place, found in findings.items() if found} == {}


def test_nothing_in_goerr_and_its_examples(capsys):
    status = main(["vet", str(ROOT / "goerr"), str(ROOT / "examples")])
    assert (status, *capsys.readouterr()) == (0, "", "")


@pytest.mark.parametrize("module", ["asyncio/tasks", "contextlib", "dataclasses", "sched"])
def test_nothing_in_standard_modules_even_with_goerrs_names_in_reach(module):
    """`python -m benchmarks.vet` does this for the whole standard library."""
    source = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text(encoding="utf-8")
    assert check(f"from goerr import *\n{source}") == []
