"""A wheel, an sdist, a git URL and the pre-commit hook each work, away from the checkout."""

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


def test_the_pre_commit_hook_stops_a_mistake_and_lets_the_mend_through(tmp_path):
    def try_hook(source):
        (project / "job.py").write_text(f"from goerr import defer, scope\n{source}\n")
        arguments = "try-repo", ROOT, "goerr-vet", "--ref=HEAD", "--files=job.py"
        return python("-m", "pre_commit", *arguments, cwd=project, timeout=600, **clean)

    project = tmp_path / "project"
    clean = {"PYTHONPATH": "", "PRE_COMMIT_HOME": str(tmp_path / "cache")}
    subprocess.run(["git", "init", "--quiet", project], check=True)

    stopped = try_hook("defer(print)")
    assert stopped.returncode == 1
    assert "job.py:2:1: GE001" in stopped.stdout
    assert try_hook("with scope(): defer(print)").returncode == 0
