"""Find the files to check."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from goerr._vet.settings import Settings, SettingsByFolder

_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


class File(NamedTuple):
    shown: str  # As the user would write it.
    path: str  # Absolute.
    settings: Settings


def python_files(
    paths: Iterable[str], settings: SettingsByFolder, on_error: Callable[[OSError], None]
) -> list[File]:
    """List each file once. A path that is named outright is skipped only by `exclude`."""
    found: dict[str, File] = {}
    for named in paths:
        for shown in _below(named, settings, on_error) if os.path.isdir(named) else [named]:
            path = os.path.abspath(shown)
            if applied := settings.for_file(path):
                found.setdefault(path, File(os.path.normpath(shown), path, applied))
    return list(found.values())


def _below(
    root: str, settings: SettingsByFolder, on_error: Callable[[OSError], None]
) -> Iterator[str]:
    for folder, subfolders, files in os.walk(root, onerror=on_error):
        subfolders[:] = [
            name for name in sorted(subfolders) if not _is_skipped(folder, name, settings)
        ]
        for name in sorted(files):
            if name.endswith(".py") and not name.startswith("."):
                yield os.path.join(folder, name)


def _is_skipped(outer: str, name: str, settings: SettingsByFolder) -> bool:
    folder = os.path.abspath(os.path.join(outer, name))
    return (
        name.startswith(".")
        or any(os.path.exists(os.path.join(folder, marker)) for marker in _ENVIRONMENT_MARKERS)
        or settings.for_folder(folder) is None
    )
