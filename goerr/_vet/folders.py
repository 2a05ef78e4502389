"""Which folders belong to a file's project, and what is in them.

The answers depend only on where the file is, not on where vet runs or which paths it was given.
"""

import os


class Folders:
    def __init__(self) -> None:
        self._exists: dict[tuple[str, str], bool] = {}
        self._listings: dict[str, set[str]] = {}

    def has(self, folder: str, name: str) -> bool:
        if (folder, name) not in self._exists:
            self._exists[folder, name] = os.path.exists(os.path.join(folder, name))
        return self._exists[folder, name]

    def listing(self, folder: str) -> set[str]:
        """The names in the folder, or none if it cannot be read."""
        if folder not in self._listings:
            try:
                self._listings[folder] = set(os.listdir(folder))
            except OSError:
                self._listings[folder] = set()
        return self._listings[folder]

    def up_to_the_repository(self, folder: str) -> list[str]:
        """The folder and those above it. A submodule, whose `.git` is a file, does not end them."""
        above = [folder]
        while (outer := os.path.dirname(folder)) != folder:
            if self.has(folder, os.path.join(".git", "")):  # With the slash, only a folder counts.
                break
            above.append(folder := outer)
        return above

    def _up_to_the_project(self, folder: str) -> list[str]:
        """The same, but stop at a submodule, or else at the nearest `pyproject.toml`."""
        above = self.up_to_the_repository(folder)
        for marker in (".git", "pyproject.toml"):
            for depth, candidate in enumerate(above, 1):
                if self.has(candidate, marker):
                    return above[:depth]
        return above

    def import_roots(self, folder: str) -> tuple[str, ...]:
        """Where an absolute import in this folder is looked for, nearest first."""
        roots: list[str] = []
        candidates = self._up_to_the_project(folder)
        top = candidates[-1]
        for candidate in candidates:
            if not self.has(candidate, "__init__.py"):
                roots.append(candidate)
                if self.has(candidate, "src"):
                    roots.append(os.path.join(candidate, "src"))
            elif candidate != top:
                roots.clear()  # The folders inside a package are packages too.
        if top not in roots:  # The top of the project is itself a package.
            roots += [top, os.path.dirname(top)]
        return tuple(dict.fromkeys(roots))
