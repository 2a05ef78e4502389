"""Check files, print what is wrong and choose the exit status."""

import sys
import warnings
from collections.abc import Iterable

from goerr._vet.check import Checker, Finding
from goerr._vet.files import File, python_files
from goerr._vet.folders import Folders
from goerr._vet.modules import Modules, Unchecked
from goerr._vet.output import FORMATS
from goerr._vet.settings import BadSettings, SettingsByFolder

CLEAN, FINDINGS, UNCHECKED = 0, 1, 2


def vet(paths: Iterable[str], output_format: str) -> int:
    """Check every file at or below `paths`, carrying on past those that cannot be checked."""
    folders = Folders()
    unlisted: list[OSError] = []
    try:
        files = python_files(paths, SettingsByFolder(folders), on_error=unlisted.append)
    except BadSettings as error:
        print(f"{error.path}: {error}", file=sys.stderr)
        return UNCHECKED
    complaints = [f"{error.filename}: cannot list: {error.strerror}" for error in unlisted]
    findings: list[tuple[str, Finding]] = []
    outcomes = _check_all(files, Modules(folders))
    for file in files:
        outcome = outcomes[file.path]
        if isinstance(outcome, Unchecked):
            complaints.append(f"{file.shown}{outcome.position}: {outcome.reason}")
        else:
            findings += [(file.shown, finding) for finding in outcome]
    for line in FORMATS[output_format](findings):
        print(line)
    for complaint in complaints:
        print(complaint, file=sys.stderr)
    return UNCHECKED if complaints else FINDINGS if findings else CLEAN


def _check_all(files: list[File], modules: Modules) -> dict[str, list[Finding] | Unchecked]:
    """Check each file soon after an import has parsed it, while it is in the processor's cache."""
    checker = Checker(modules)
    waiting = {file.path: file for file in files}
    outcomes = {}
    with warnings.catch_warnings(action="ignore"):  # Bad escapes are the compiler's business.
        for first in files:
            modules.recent.append(first.path)
            while modules.recent:
                if file := waiting.pop(modules.recent.pop(), None):
                    outcomes[file.path] = _check(file, modules, checker)
    return outcomes


def _check(file: File, modules: Modules, checker: Checker) -> list[Finding] | Unchecked:
    tree = modules.load(file.path)
    if isinstance(tree, Unchecked):
        return tree
    try:
        return checker.check(tree, file.settings.codes)
    except RecursionError:
        return Unchecked("cannot check: a chain of aliases or imports is too long; split it")
