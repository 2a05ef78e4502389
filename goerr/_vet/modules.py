"""Find the project's modules as Python would, and parse each one once, when it is needed."""

import os
import sys
from importlib.util import decode_source
from typing import NamedTuple

from goerr._vet.folders import Folders
from goerr._vet.symbols import declare
from goerr._vet.tree import Tree

LOST = "."
"""Starts the full name of something in the project that could not be found or parsed."""


class Unchecked(NamedTuple):
    """Why a file cannot be checked."""

    reason: str
    position: str = ""  # The `:line:column` at fault, if there is one.


class Module:
    """A file, a package with its `__init__.py`, or a namespace package, which has only folders."""

    __slots__ = ("children", "file", "folders", "prefix")

    def __init__(self, prefix: str, file: str | None, folders: tuple[str, ...]) -> None:
        self.prefix = prefix  # Starts the full name of a member that is not found.
        self.file = file
        self.folders = folders
        self.children: dict[str, Module | None] = {}


class Modules:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._trees: dict[str, Tree | Unchecked] = {}
        self.recent: list[str] = []  # Paths are added as they are parsed; the command takes them.
        self._bases: dict[tuple[str, int], Module] = {}
        self._by_roots: dict[tuple[str, ...], Module] = {}

    def load(self, path: str) -> Tree | Unchecked:
        """Parse the file at this absolute path."""
        if path not in self._trees:
            self._trees[path] = _parse(path)
            self.recent.append(path)
        return self._trees[path]

    def tree_of(self, module: Module) -> Tree | None:
        tree = self.load(module.file) if module.file else None
        return tree if isinstance(tree, Tree) else None

    def child(self, package: Module, name: str) -> Module | None:
        if name not in package.children:
            package.children[name] = self._find_child(package, name)
        return package.children[name]

    def find(self, importer: Tree, level: int, dotted: str) -> Module | str:
        """The module that an import with `level` dots names, or its full name if it is absent."""
        if not level and dotted.partition(".")[0] == "goerr":
            return dotted
        module = self._base(importer.path.rpartition(os.sep)[0] or os.sep, level)
        parts = dotted.split(".") if dotted else []
        # Only an absolute import has several folders to look in.
        while len(module.folders) > 1 and self._is_namesake(importer, module, parts[0]):
            module = self._in_roots(module.folders[1:])
        for depth, part in enumerate(parts):
            child = self.child(module, part)
            if child is None:
                return module.prefix + ".".join(parts[depth:])
            module = child
        return module

    def _is_namesake(self, importer: Tree, roots: Module, name: str) -> bool:
        """Whether the nearest file of this name is surely not the module that is imported.

        A folder with no `__init__.py` may hold scripts, which import each other by bare names. It
        may also be a namespace package, where `json.py` does not hide the standard module, nor
        `app/app.py` the package `app`.
        """
        found = self.child(roots, name)
        if found is None or found.file is None or found.folders:
            return False
        is_named_for_its_folder = os.path.basename(os.path.dirname(found.file)) == name
        is_standard = name in sys.stdlib_module_names
        return found.file == importer.path or is_standard or is_named_for_its_folder

    def _in_roots(self, roots: tuple[str, ...]) -> Module:
        return self._by_roots.setdefault(roots, Module("", None, roots))

    def _find_child(self, package: Module, name: str) -> Module | None:
        portions = []
        for folder in package.folders:
            # Python also goes by the listing, so case matters even if the file system ignores it.
            listing = self._folders.listing(folder)
            if name in listing and os.path.isdir(path := os.path.join(folder, name)):
                if self._folders.has(path, "__init__.py"):
                    return Module(LOST, os.path.join(path, "__init__.py"), (path,))
                portions.append(path)
            if f"{name}.py" in listing:
                return Module(LOST, os.path.join(folder, f"{name}.py"), ())
        if not portions or (not package.prefix and name in sys.stdlib_module_names):
            return None
        # A folder named `django` with no `__init__.py` does not hide the installed Django, so what
        # is not found in it gets its real name, such as `django.db`.
        return Module(f"{package.prefix}{name}.", None, tuple(portions))

    def _base(self, folder: str, level: int) -> Module:
        """What the first name of an import is looked up in."""
        key = folder, level
        if key not in self._bases:
            if level:
                package = os.path.normpath(os.path.join(folder, *[os.pardir] * (level - 1)))
                init = os.path.join(package, "__init__.py")
                base = Module(LOST, init if os.path.isfile(init) else None, (package,))
            else:
                base = self._in_roots(self._folders.import_roots(folder))
            self._bases[key] = base
        return self._bases[key]


def _parse(path: str) -> Tree | Unchecked:
    try:
        with open(path, "rb", buffering=0) as file:
            tree = Tree(path, decode_source(file.read()))
    except OSError as error:
        return Unchecked(f"cannot read: {error.strerror}")
    except (UnicodeError, LookupError) as error:
        return Unchecked(f"cannot decode: {error}; save it as UTF-8")
    except SyntaxError as error:
        position = f":{error.lineno}:{error.offset or 1}" if error.lineno else ""
        return Unchecked(f"cannot parse: {error.msg}", position)
    except ValueError as error:  # How early releases of 3.11 report a null byte.
        return Unchecked(f"cannot parse: {error}")
    except (RecursionError, MemoryError):  # The parser reports a full stack as MemoryError.
        return Unchecked("cannot parse: nested too deeply; split the deepest expression")
    declare(tree)
    return tree
