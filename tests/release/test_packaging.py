"""A wheel, an sdist and a git URL each give a working install, away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.release.test_types import PROGRAM, REJECTED, lines_mypy_rejects
from tests.support import ROOT, python
from tests.support import path as path

CRASHING_TEST = """
from goerr import go, panic

def test_crash(no_goroutine_leaks):
    go(panic, "boom").exception()
"""


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    built = python("-m", "build", "--outdir", folder, ROOT, timeout=600)
    assert built.returncode == 0, built.stderr
    return folder


@pytest.mark.parametrize("kind", ["*.whl", "*.tar.gz", "git"])
def test_an_install_works(dist, tmp_path, kind):
    def run(command, *arguments):
        clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        line = [tmp_path / "venv" / "bin" / command, *arguments]
        return subprocess.run(line, cwd=tmp_path, env=clean, capture_output=True, text=True)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    source = f"git+{ROOT.as_uri()}" if kind == "git" else next(dist.glob(kind))
    installed = run("pip", "install", source, "pytest")
    assert installed.returncode == 0, installed.stderr
    assert "venv" in run("python", "-c", "import goerr; print(goerr.__file__)").stdout

    shutil.copy(ROOT / "examples" / "tour.py", tmp_path)
    assert run("python", "tour.py").returncode == 0
    assert run("python", "tour.py", "--crash").returncode == 2

    (tmp_path / "mistake.py").write_text("from goerr import defer\ndefer(print)\n")
    assert run("goerr", "vet", "mistake.py").stdout.startswith("mistake.py:2:1: GE001")

    (tmp_path / "test_crash.py").write_text(CRASHING_TEST)
    report = run("pytest", "test_crash.py").stdout
    assert "panic: boom" in report
    assert "1 failed" in report

    shutil.copy(PROGRAM, tmp_path)
    assert lines_mypy_rejects(tmp_path, tmp_path / "venv" / "bin" / "python") == REJECTED
