"""`docs/linters.md` names exactly what other linters say of goerr's idioms, and silences it."""

import json
import re
import shutil

import pytest

from tests.manual import PAGES, blocks
from tests.support import ROOT, python, write_program
from tests.support import path as path

[PROGRAM], [SETTINGS] = blocks("python", "linters.md"), blocks("toml", "linters.md")
ROWS = re.findall(r"^\| `.*", PAGES[ROOT / "docs" / "linters.md"], re.MULTILINE)

# Rules that object to any such script, whether it uses goerr or not.
NOT_ABOUT_GOERR = {"CPY001", "PTH123"}


@pytest.fixture
def project(tmp_path):
    write_program(tmp_path, PROGRAM.source)
    (tmp_path / "pyproject.toml").touch()
    return tmp_path


def ruff(project):
    # Not `--select`, which would override the page's `ignore`.
    settings = project / "pyproject.toml"
    lint = '[tool.ruff.lint]\nselect = ["ALL"]\n'
    settings.write_text(lint + settings.read_text().replace("[tool.ruff.lint]\n", ""))
    found = python("-m", "ruff", "check", "--output-format=json", "program.py", cwd=project).stdout
    return {finding["code"] for finding in json.loads(found)} - NOT_ABOUT_GOERR


def pylint(project):
    options = "--output-format=json", "--persistent=n"
    found = python("-m", "pylint", *options, "program.py", cwd=project).stdout
    return {finding["symbol"] for finding in json.loads(found)}


@pytest.mark.parametrize(("linter", "column"), [(ruff, 2), (pylint, 3)])
def test_a_linter_reports_what_the_page_lists_until_it_has_the_settings(project, linter, column):
    listed = {row.split("|")[column].strip(" `") for row in ROWS} - {""}
    assert linter(project) == listed != set()
    (project / "pyproject.toml").write_text(SETTINGS.source)
    assert linter(project) == set()


def test_strict_pyright_takes_a_deferred_def_to_be_used(project):
    def rules():
        found = python("-m", "pyright", "--outputjson", "program.py", cwd=project).stdout
        return {finding["rule"] for finding in json.loads(found)["generalDiagnostics"]}

    shutil.copytree(ROOT / "goerr", project / "goerr")
    (project / "pyproject.toml").write_text('[tool.pyright]\ntypeCheckingMode = "strict"\n')
    assert rules() == set()
    write_program(project, PROGRAM.source.replace("    @defer\n", ""))
    assert rules() == {"reportUnusedFunction"}


def test_strict_mypy_needs_no_setting(project):
    shutil.copytree(ROOT / "stubs" / "goerr", project / "goerr")
    done = python("-m", "mypy", "--strict", "program.py", cwd=project, PYTHONPATH="")
    assert done.returncode == 0, done.stdout
