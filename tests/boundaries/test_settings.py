"""The example package that uses the parser wraps errors as they rise."""

from examples import jsonparse, settings
from goerr import errors
from tests.support import ROOT, python

SAMPLE = ROOT / "examples/settings/sample.json"


def test_an_error_gathers_context_and_keeps_its_cause(tmp_path):
    file = tmp_path / "app.json"
    _, err = settings.load(file, [])
    assert str(err).startswith("read app.json: ") and errors.is_(err, FileNotFoundError)

    file.write_text("[]")
    assert errors.is_(settings.load(file, [])[1], settings.NOT_AN_OBJECT)

    file.write_text('{\n  "port": }')
    _, err = settings.load(file, [])
    assert str(err) == "read app.json: invalid JSON: line 2, column 11: expected a value, found '}'"
    assert errors.as_(err, jsonparse.ParseError).line == 2


def test_the_program_prints_the_settings():
    result = python("-m", "examples.settings", SAMPLE, "port=9000")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "host = 'localhost'\nport = 9000\ntags = ['blue', 'canary']\n"


def test_the_program_lists_every_bad_override():
    result = python("-m", "examples.settings", SAMPLE, "tags=[1,", "port=1", "prot=1")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines() == [
        "set tags=[1,: invalid JSON: line 1, column 4: expected a value, found the end",
        "set prot=1: no such setting",
        "Run without overrides to list the settings.",
    ]
