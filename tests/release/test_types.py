"""The public API is exact under mypy and pyright, and `stubs/` records it."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, python
from tests.support import path as path

PROGRAM = Path(__file__).with_name("typed_program.py")
REJECTED = {
    number
    for number, line in enumerate(PROGRAM.read_text(encoding="utf-8").splitlines(), 1)
    if line.endswith("  # rejected")
}


def lines_mypy_rejects(folder, interpreter=sys.executable):
    options = "--strict", "--cache-dir=cache", f"--python-executable={interpreter}"
    output = python("-m", "mypy", *options, PROGRAM.name, cwd=folder, PYTHONPATH="").stdout
    assert not re.findall(rf"^(?!{PROGRAM.name}).*: error:", output, re.MULTILINE)
    return set(map(int, re.findall(r":(\d+): error:", output)))


def lines_pyright_rejects(folder):
    output = python("-m", "pyright", "--outputjson", PROGRAM.name, cwd=folder).stdout
    diagnostics = json.loads(output)["generalDiagnostics"]
    return {d["range"]["start"]["line"] + 1 for d in diagnostics if d["severity"] == "error"}


@pytest.mark.parametrize("checker", [lines_mypy_rejects, lines_pyright_rejects])
@pytest.mark.parametrize("package", ["goerr", "stubs/goerr"])
def test_checkers_reject_the_mistakes_and_nothing_else(tmp_path, checker, package):
    shutil.copy(PROGRAM, tmp_path)
    shutil.copytree(ROOT / package, tmp_path / "goerr")
    assert checker(tmp_path) == REJECTED


def test_the_stubs_are_current(tmp_path):
    assert python("stubs/generate.py", tmp_path).stderr == ""

    def read(folder):
        return {file.name: file.read_bytes() for file in (folder / "goerr").iterdir()}

    assert read(tmp_path) == read(ROOT / "stubs"), "run: python stubs/generate.py"


def test_stubtest_agrees(tmp_path):
    allowlist = ROOT / "stubs" / "allowlist.txt"
    arguments = "-m", "mypy.stubtest", "goerr", "--allowlist", allowlist
    finished = python(*arguments, cwd=tmp_path, MYPYPATH=str(ROOT / "stubs"), timeout=300)
    assert finished.returncode == 0, finished.stdout
