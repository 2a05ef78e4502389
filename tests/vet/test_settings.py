"""`[tool.goerr.vet]`."""

import codecs
from pathlib import Path

import pytest

from tests.support import python

TWO_MISTAKES = "import goerr\ngoerr.defer(f)\ngoerr.recover()\n"
FILES = dict.fromkeys(["a.py", "build/a.py", "src/a_pb2.py", "src/build/a.py"], TWO_MISTAKES)


def settings(text, folder="."):
    return {f"{folder}/pyproject.toml": f"[tool.goerr.vet]\n{text}\n"}


def codes(outcome):
    return [line.split()[1] for line in outcome[1]]


def paths(outcome):
    return sorted({Path(line.partition(":")[0]).as_posix() for line in outcome[1]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ["GE001", "GE002"]),
        ('select = ["GE002"]', ["GE002"]),
        ('ignore = ["GE002"]', ["GE001"]),
        ('select = ["GE001", "GE002"]\nignore = ["GE001"]', ["GE002"]),
        ("select = []", []),
    ],
)
def test_select_and_ignore(vet, text, expected):
    assert codes(vet({"a.py": TWO_MISTAKES, **settings(text)})) == expected


@pytest.mark.parametrize(
    ("pattern", "excluded"),
    [
        ("a.py", ["a.py"]),
        ("build", ["build/a.py"]),
        ("./build/", ["build/a.py"]),
        (r"src\build", ["src/build/a.py"]),
        ("**/build", ["build/a.py", "src/build/a.py"]),
        ("*_pb2.py", ["src/a_pb2.py"]),
        ("src/*", ["src/a_pb2.py", "src/build/a.py"]),
    ],
)
def test_exclude_holds_for_a_folder_and_for_named_files(vet, pattern, excluded):
    expected = sorted(FILES.keys() - excluded)
    assert paths(vet({**FILES, **settings(f"exclude = ['{pattern}']")})) == expected
    assert paths(vet({}, *FILES)) == expected


def test_patterns_are_relative_to_the_settings_not_the_current_folder(vet, monkeypatch):
    vet({**FILES, **settings("exclude = ['src/build']")})
    monkeypatch.chdir("src")
    assert paths(vet({})) == ["a_pb2.py"]


def test_a_pattern_with_accents_matches_in_an_ascii_locale(vet):
    vet({"généré/a.py": TWO_MISTAKES, **settings("exclude = ['généré']")})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = python("-m", "goerr", "vet", cwd=Path.cwd(), **ascii_only)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_nearest_table_applies(vet):
    files = {
        **dict.fromkeys(["own/a.py", "plain/a.py"], TWO_MISTAKES),
        **settings('select = ["GE001"]'),
        **settings('select = ["GE002"]', "own"),
        "plain/pyproject.toml": "[project]",
    }
    assert codes(vet(files)) == ["GE002", "GE001"]


@pytest.mark.parametrize("marker", ["pyproject.toml", ".git"], ids=["package", "submodule"])
@pytest.mark.parametrize("in_git", [True, False])
def test_settings_reach_into_a_project_inside(vet, marker, in_git):
    if not in_git:
        Path(".git").rmdir()
    files = {
        **settings('exclude = ["skipped"]\nignore = ["GE001"]'),
        **dict.fromkeys(["checked/a.py", "skipped/a.py"], TWO_MISTAKES),
        **dict.fromkeys([f"checked/{marker}", f"skipped/{marker}"], ""),
    }
    for outcome in vet(files), vet({}, "checked/a.py", "skipped/a.py"):
        assert (paths(outcome), codes(outcome)) == (["checked/a.py"], ["GE002"])


def test_settings_do_not_reach_into_another_repository(vet):
    files = {**settings("select = []"), "other/.git/HEAD": "", "other/a.py": TWO_MISTAKES}
    assert codes(vet(files)) == ["GE001", "GE002"]


def test_an_excluded_folder_is_read_only_for_imports(vet):
    files = {
        **settings("exclude = ['made']"),
        "made/pyproject.toml": "{{ template }}",
        "made/broken.py": "(",
        "made/api.py": "import goerr\n@goerr.boundary\ndef save(): ...",
        "a.py": "from made.api import save\nsave()",
    }
    status, [finding], complaints = vet(files)
    assert (status, complaints) == (1, [])
    assert finding.startswith("a.py:2:1: GE006")


GOOD = '[tool.goerr.vet]\n# é\nignore = ["GE001"]\n'


@pytest.mark.parametrize(
    "content", [codecs.BOM_UTF8 + GOOD.encode(), GOOD.replace("\n", "\r\n")], ids=["BOM", "CRLF"]
)
def test_how_the_settings_were_saved_makes_no_difference(vet, content):
    assert codes(vet({"a.py": TWO_MISTAKES, "pyproject.toml": content})) == ["GE002"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (GOOD.replace("ignore", "ignores"), "unknown key 'ignores' in [tool.goerr.vet]"),
        (GOOD.replace(".vet", ""), "unknown key 'ignore' in [tool.goerr], which takes vet"),
        (GOOD.replace("GE001", "GE999"), "unknown code 'GE999' in ignore; the codes are GE001 to"),
        (GOOD.replace('["GE001"]', '"GE001"'), 'list of strings, as in ignore = ["GE005"]'),
        ("[tool.goerr]\nvet = true", "tool.goerr.vet must be a table"),
        ("[tool", "cannot parse: Expected ']'"),
        (GOOD.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=["key", "table", "code", "string", "not a table", "syntax", "UTF-16"],
)
def test_bad_settings_stop_vet_and_name_the_cause(vet, content, complaint):
    status, out, [line] = vet({"a.py": TWO_MISTAKES, "pyproject.toml": content})
    assert (status, out) == (2, [])
    assert "pyproject.toml: " in line
    assert complaint in line
