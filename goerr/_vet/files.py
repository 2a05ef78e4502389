"""Find the files to check."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


def python_files(paths: Iterable[str], on_error: Callable[[OSError], None]) -> list[Path]:
    """List each file once. A path that is named outright is never skipped."""
    found: list[Path] = []
    for path in paths:
        found += _below(path, on_error) if os.path.isdir(path) else [Path(path)]
    return list(dict.fromkeys(found))


def _below(root: str, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(root, onerror=on_error):
        subfolders[:] = sorted(name for name in subfolders if not _is_skipped(Path(folder, name)))
        for name in sorted(files):
            if name.endswith(".py") and not name.startswith("."):
                yield Path(folder, name)


def _is_skipped(folder: Path) -> bool:
    return folder.name.startswith(".") or any(
        os.path.exists(folder / marker) for marker in _ENVIRONMENT_MARKERS
    )
