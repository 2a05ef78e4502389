"""Read `[tool.goerr.vet]` from the `pyproject.toml` that applies to a folder."""

import os
import posixpath
import tomllib
from fnmatch import fnmatch
from typing import NamedTuple

from goerr._vet.folders import Folders
from goerr._vet.rules import CODES

_FILE = "pyproject.toml"
_EXAMPLES = {"exclude": "migrations", "ignore": "GE005", "select": "GE006"}


class BadSettings(Exception):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(reason)
        self.path = path


class Settings(NamedTuple):
    folder: str = ""  # What the patterns are relative to.
    exclude: tuple[str, ...] = ()
    codes: frozenset[str] = CODES

    def matches(self, path: str) -> bool:
        """Whether a pattern names this very path, which is at or below `folder`."""
        if not self.exclude:
            return False
        relative = path[len(self.folder) :].lstrip(os.sep).replace(os.sep, "/")
        # The second spelling lets `**/build` match a `build` at the top too.
        return any(
            fnmatch(relative, pattern) or (pattern[:3] == "**/" and fnmatch(relative, pattern[3:]))
            for pattern in self.exclude
        )


class SettingsByFolder:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._found: dict[str, Settings | None] = {}

    def for_file(self, path: str) -> Settings | None:
        """The settings for an absolute path, or `None` if it is excluded."""
        settings = self.for_folder(os.path.dirname(path))
        return None if settings is None or settings.matches(path) else settings

    def for_folder(self, folder: str) -> Settings | None:
        """The nearest table applies. One in an excluded folder is not even read."""
        if folder not in self._found:
            settings: Settings | None = Settings()
            for step in reversed(self._folders.up_to_the_repository(folder)):
                if step not in self._found:
                    if settings is None or settings.matches(step):
                        settings = None
                    elif self._folders.has(step, _FILE):
                        settings = _read(step) or settings
                    self._found[step] = settings
                settings = self._found[step]
        return self._found[folder]


def _read(folder: str) -> Settings | None:
    path = os.path.join(folder, _FILE)
    try:
        with open(path, encoding="utf-8-sig") as file:
            table: object = tomllib.loads(file.read())
    except OSError as error:
        raise BadSettings(path, f"cannot read: {error.strerror}") from None
    except UnicodeError as error:
        raise BadSettings(path, f"cannot decode: {error}; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadSettings(path, f"cannot parse: {error}") from None
    try:
        for key in ("tool", "goerr"):
            table = table.get(key) if isinstance(table, dict) else None
        return None if table is None else _settings(folder, table)
    except ValueError as error:
        raise BadSettings(path, str(error)) from None


def _settings(folder: str, goerr: object) -> Settings | None:
    table = _table(goerr, "tool.goerr", ["vet"]).get("vet")
    if table is None:
        return None
    lists = {}
    for key, value in _table(table, "tool.goerr.vet", list(_EXAMPLES)).items():
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError(f'{key} must be a list of strings, as in {key} = ["{_EXAMPLES[key]}"]')
        if key != "exclude" and (unknown := [code for code in value if code not in CODES]):
            known = f"{min(CODES)} to {max(CODES)}"
            raise ValueError(f"unknown code {unknown[0]!r} in {key}; the codes are {known}")
        lists[key] = value
    codes = frozenset(lists.get("select", CODES)).difference(lists.get("ignore", ()))
    return Settings(folder, tuple(map(_pattern, lists.get("exclude", ()))), codes)


def _pattern(text: str) -> str:
    """Spell a pattern as the paths that it is matched against are, in any locale."""
    return posixpath.normpath(os.fsdecode(text.encode()).replace("\\", "/")).lstrip("/")


def _table(value: object, name: str, keys: list[str]) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a table, which starts with the line [tool.goerr.vet]")
    for key in value:
        if key not in keys:
            raise ValueError(f"unknown key {key!r} in [{name}], which takes {', '.join(keys)}")
    return value
