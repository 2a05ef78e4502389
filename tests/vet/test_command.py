"""The command: which files it reads, what it prints and its status."""

import codecs
import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from goerr.__main__ import main
from tests.support import python

MISTAKE = "from goerr import defer\ndef f():\n    é = 'é'; defer(g)\n"
FINDING = "3:14: GE001 defer() has no scope here; put @gofunc on f(), or use `with scope():`"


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


def test_a_long_chain_of_method_calls_is_checked(vet):
    assert vet({"a.py": MISTAKE + "x = g" + ".g()" * 600}) == (1, [f"a.py:{FINDING}"], [])


def test_a_chain_too_long_to_follow_is_refused_and_the_rest_are_checked(vet):
    aliases = "".join(f"f{n + 1} = f{n}\n" for n in range(2000))
    status, out, [line] = vet({"a.py": f"{aliases}f2000()", "b.py": MISTAKE})
    assert (status, out) == (2, [f"b.py:{FINDING}"])
    assert line.startswith("a.py: cannot check: a chain of aliases or imports is too long")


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


@pytest.mark.parametrize("named", [".git", ".a.py", "env", "script"])
def test_a_path_that_is_named_is_checked(vet, named):
    assert vet(SKIPPED, named)[0] == 1


@pytest.mark.parametrize("argv", [[], ["build"], ["vet", "--output-format", "xml"]])
def test_misuse_shows_the_usage(argv, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert "usage: goerr" in capsys.readouterr().err


def test_the_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"goerr {version('goerr-runtime')}\n"


def test_json_is_one_list_even_if_it_is_empty_or_a_file_is_broken(vet):
    assert vet({}, "--output-format", "json") == (0, ["[]"], [])
    status, out, [_] = vet({"a.py": MISTAKE, "b.py": "("}, "--output-format=json")
    message = FINDING.partition("GE001 ")[2]
    assert status == 2
    assert json.loads("\n".join(out)) == [
        {"path": "a.py", "line": 3, "column": 14, "code": "GE001", "message": message}
    ]


def test_github_annotations_escape_what_would_end_them(vet):
    source = "import goerr\ngoerr.go(print('5%'))"
    assert vet({"a,b.py": source}, "--output-format", "github")[1] == [
        "::error file=a%2Cb.py,line=2,col=10,title=GE003::"
        "GE003 print() is called now, not by goerr.go; write goerr.go(print, '5%25')"
    ]


def test_what_the_terminal_cannot_encode_is_escaped(tmp_path):
    (tmp_path / "日本.py").write_text("import goerr\ndef 語(): goerr.defer(f)", encoding="utf-8")
    (tmp_path / "語.py").write_text("(")
    done = python("-m", "goerr", "vet", cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert done.returncode == 2
    assert done.stdout.startswith(r"\u65e5\u672c.py:2:10: GE001")
    assert r"put @gofunc on \u8a9e()" in done.stdout
    assert done.stderr.startswith(r"\u8a9e.py:1:1: cannot parse")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGPIPE")
def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    (tmp_path / "a.py").write_text(MISTAKE)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "goerr", "vet", tmp_path]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, timeout=60)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
