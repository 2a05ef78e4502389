"""The reference has a row for each public name, and for nothing else."""

import inspect
import re

import pytest

import goerr
import goerr.testing
from tests.manual import PAGES
from tests.support import ROOT
from tests.support import path as path

LINES = PAGES[ROOT / "docs" / "reference.md"].splitlines()
MODULES = goerr, goerr.errors, goerr.runtime, goerr.testing
PUBLIC = {
    **{f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__},
    **{
        f"goerr.{instance}.{name}": member
        for instance, kind in (("group", goerr.Group), ("ch", goerr.Chan))
        for name, member in inspect.getmembers(kind)
        if not name.startswith("_")
    },
}
NOT_NAMES = {"goerr.ch", "goerr.for", "goerr.len"}  # `with ch:`, `for x in ch` and `len(ch)`.


def entries(lines):
    """Yield the index, name and parameters of each thing that a row or a heading is about.

    A row is about what the spans of code in its first cell begin with. It belongs to the
    module that its heading names. A mention anywhere else does not count.
    """
    module = None
    for index, line in enumerate(lines):
        if line.startswith("## "):
            module = (named := re.search(r"`(goerr[.\w]*)`", line)) and named[1]
            if module not in (None, "goerr"):
                yield index, module, ""
        elif module and line.startswith("| `"):
            for code in re.findall(r"`(.*?)`", line.split("|")[1]):
                head = re.match(r"(?:@|async |with |await )*([\w.]+)(?:\((.*)\))?", code)
                if (name := f"{module}.{head[1]}") not in NOT_NAMES:
                    yield index, name, head[2] or ""


def listed(lines):
    return {name for _, name, _ in entries(lines)}


def test_the_reference_lists_exactly_the_public_names():
    assert listed(LINES) == {*PUBLIC, "goerr.testing"}


@pytest.mark.parametrize("name", PUBLIC)
def test_that_check_misses_a_name_once_its_row_is_gone(name):
    row = next(index for index, found, _ in entries(LINES) if found == name)
    assert name not in listed(LINES[:row] + LINES[row + 1 :])


def test_each_keyword_in_a_row_is_a_parameter_with_that_default():
    keywords = [
        (name, *keyword)
        for _, name, parameters in entries(LINES)
        for keyword in re.findall(r"(\w+)=([\w.]+)", parameters)
    ]
    assert keywords
    for name, keyword, default in keywords:
        parameter = inspect.signature(PUBLIC[name]).parameters[keyword]
        assert default in ("...", repr(parameter.default)), name
