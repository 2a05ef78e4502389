"""The Go programs in the docs do what their Python twins do."""

import re

import pytest

from tests.oracle.outcome import Outcome
from tests.oracle.toolchain import build, execute, needs_go
from tests.support import ROOT, run_program
from tests.support import path as path

PAGE = (ROOT / "docs" / "go.md").read_text(encoding="utf-8")
TWINS = re.findall(r"```go\n([^`]*)```\s*```python\n([^`]*)```", PAGE)


def test_every_go_program_has_a_twin():
    assert len(TWINS) == PAGE.count("```go\n") > 0


@needs_go
@pytest.mark.parametrize(("go", "python"), TWINS, ids=range(len(TWINS)))
def test_twins_print_the_same_and_exit_alike(tmp_path, go, python):
    in_go, in_python = (
        Outcome.of(process.stdout, process.stderr, process.returncode)
        for process in (execute(build(tmp_path, go)), run_program(tmp_path, python))
    )
    assert in_go.trace or in_go.panics
    assert in_python == in_go
