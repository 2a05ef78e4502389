"""The package's imports form no cycle, and a lower part knows nothing of a higher one.

Imports inside functions and those for type checkers count like any other.
"""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.support import ROOT
from tests.support import path as path

# What each part may import besides itself. The modules that are left make the public API.
MAY_IMPORT = {
    "_core": set(),
    "errors": {"_core"},
    "_functions": {"_core", "errors"},
    "_crash": {"_core", "errors"},
    "_goroutines": {"_core", "errors", "_crash"},
    "_vet": set(),
}
PUBLIC = {"__init__", "__main__", "runtime", "testing"}

FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in sorted((ROOT / "goerr").rglob("*.py"))
}


def imports_in(source, package):
    """Return the modules of goerr that `source` imports."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{base}.{alias.name}" for alias in node.names)
            found.update(name if name in FILES else base for name in names)
    return found & FILES.keys()


def part_of(module):
    return [*module.split("."), "__init__"][1]


@pytest.fixture(scope="module")
def imports():
    return {
        module: imports_in(file.read_bytes(), ".".join(file.parent.relative_to(ROOT).parts))
        for module, file in FILES.items()
    }


def test_every_spelling_of_an_import_is_found():
    source = """
import os, goerr.runtime
from goerr import errors, defer
if TYPE_CHECKING:
    from .scope import Scope
def late():
    from . import g
"""
    found = {name.removeprefix("goerr.") for name in imports_in(source, "goerr._core")}
    assert found == {"runtime", "errors", "goerr", "_core.scope", "_core.g"}


def test_there_is_no_cycle(imports):
    try:
        order = list(TopologicalSorter(imports).static_order())
    except CycleError as cycle:
        pytest.fail(" is imported by ".join(cycle.args[1]))
    assert sorted(order) == sorted(FILES)


def test_every_part_has_its_place():
    assert set(map(part_of, FILES)) == MAY_IMPORT.keys() | PUBLIC


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_those_below_it(imports, part):
    upward = [
        f"{module} imports {imported}"
        for module in filter(lambda module: part_of(module) == part, imports)
        for imported in imports[module]
        if part_of(imported) not in {part, *MAY_IMPORT[part]}
    ]
    assert upward == []
