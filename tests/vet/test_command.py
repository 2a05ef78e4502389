"""The command: which files it reads, what it prints and its status."""

import codecs
import os
import subprocess
import sys
from pathlib import Path

import pytest

from goerr.__main__ import main

ROOT = Path(__file__).parents[2]
MISTAKE = "from goerr import defer\ndef f():\n    é = 'é'; defer(g)\n"
FINDING = "3:14: GE001 defer() has no scope here; put @gofunc on f(), or use `with scope():`"


@pytest.fixture
def vet(tmp_path, monkeypatch, capsys):
    """Write the files, vet the paths, and give the status and the lines of stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(files, *paths):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["vet", *(paths or ["."])])
        out, err = capsys.readouterr()
        return status, out.splitlines(), err.splitlines()

    return run


def test_clean(vet):
    assert vet({"a.py": "import goerr", "b.py": "defer(f)", "c.py": ""}) == (0, [], [])


def test_a_finding_has_its_place_code_and_fix(vet):
    assert vet({"a.py": MISTAKE}) == (1, [f"a.py:{FINDING}"], [])


def test_the_source_is_not_run_and_its_warnings_are_not_shown(vet):
    assert vet({"a.py": "import goerr\nopen('ran', 'w')\n'\\d'"}) == (0, [], [])
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + MISTAKE.encode(),
        MISTAKE.replace("\n", "\r\n"),
        MISTAKE.replace("\n", "\r"),
        MISTAKE.replace("def f", "\fdef f"),
        MISTAKE.rstrip(),
    ],
    ids=["BOM", "CRLF", "CR", "form feed", "no last newline"],
)
def test_how_a_file_was_saved_makes_no_difference(vet, content):
    assert vet({"a.py": content}) == (1, [f"a.py:{FINDING}"], [])


def test_a_declared_encoding(vet):
    latin = vet({"a.py": f"# coding: latin-1\n{MISTAKE}".encode("latin-1")})
    assert latin == vet({"a.py": f"#\n{MISTAKE}"})
    assert latin[0] == 1


def test_a_tab_is_one_column(vet):
    finding = FINDING.replace(":14:", ":11:")
    assert vet({"a.py": MISTAKE.replace("    ", "\t")}) == (1, [f"a.py:{finding}"], [])


@pytest.mark.parametrize(
    ("comment", "status"),
    [
        ("# noqa: GE001", 0),
        ("# NOQA:E501,ge001 on purpose", 0),
        ("# type: ignore  # noqa: E501 GE001", 0),
        ("# noqa", 0),
        ("# noqa: GE002", 1),
        ("# noqa: GE0011", 1),
        ("# noqa: unused-import", 1),
    ],
)
def test_noqa(vet, comment, status):
    assert vet({"a.py": f"import goerr\ngoerr.defer(f)  {comment}\n"})[0] == status


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("def f(:\n", "a.py:1:7: cannot parse: invalid syntax"),
        (b"x = 1\0", "a.py: cannot parse: "),
        (b"# coding: klingon\n", "a.py: cannot parse: unknown encoding"),
        (b"# coding: hex\n", "a.py: cannot decode: "),
        (b"\n\nx = '\xe9'\n", "a.py: cannot decode: "),
        ("x = " + "(" * 500 + ")" * 500, "too many nested parentheses"),
        ("x = " + "-" * 100_000 + "1", "a.py: cannot parse: nested too deeply"),
    ],
    ids=["syntax", "null", "unknown encoding", "not an encoding", "not UTF-8", "brackets", "deep"],
)
def test_a_bad_file_gets_one_line_and_the_rest_are_checked(vet, content, complaint):
    status, out, [line] = vet({"a.py": content, "b.py": MISTAKE})
    assert (status, out) == (2, [f"b.py:{FINDING}"])
    assert complaint in line


def test_a_deep_tree_that_parses_is_checked(vet):
    assert vet({"a.py": MISTAKE + "x = g" + " + g" * 1200}) == (1, [f"a.py:{FINDING}"], [])


def test_a_missing_file(vet):
    assert vet({}, "a.py") == (2, [], ["a.py: cannot read: No such file or directory"])


def test_a_folder_that_cannot_be_listed(vet, monkeypatch):
    def refuse(path):  # chmod would not stop root.
        raise PermissionError(13, "Permission denied", path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        assert vet({"src/a.py": ""}, "src") == (2, [], ["src: cannot list: Permission denied"])


SKIPPED = {
    ".git/a.py": MISTAKE,
    ".a.py": MISTAKE,
    "env/pyvenv.cfg": "",
    "env/lib/a.py": MISTAKE,
    "conda/conda-meta/history": "",
    "conda/a.py": MISTAKE,
    "script": MISTAKE,
}


def test_folders_are_searched_in_order_without_hidden_ones_and_environments(vet):
    _, out, _ = vet({**SKIPPED, "venv/b.py": MISTAKE, "venv/a.py": MISTAKE}, ".", "venv/a.py")
    assert out == [f"{Path('venv', name)}:{FINDING}" for name in ("a.py", "b.py")]


@pytest.mark.parametrize("path", [".git", ".a.py", "env", "script"])
def test_a_path_that_is_named_is_checked(vet, path):
    assert vet(SKIPPED, path)[0] == 1


@pytest.mark.parametrize("argv", [[], ["vet"], ["build"]])
def test_misuse_shows_the_usage(argv, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert "usage: goerr" in capsys.readouterr().err


def test_python_dash_m(tmp_path):
    path = tmp_path / "a.py"
    path.write_bytes(MISTAKE.encode())
    command = [sys.executable, "-m", "goerr", "vet", str(path)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, f"{path}:{FINDING}\n")
