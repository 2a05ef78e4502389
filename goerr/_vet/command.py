"""Check files, print what is wrong and choose the exit status."""

import sys
from collections.abc import Iterable
from importlib.util import decode_source
from pathlib import Path

from goerr._vet.check import check
from goerr._vet.files import python_files

CLEAN, FINDINGS, UNCHECKED = 0, 1, 2


def vet(paths: Iterable[str]) -> int:
    """Check every file at or below `paths`, carrying on past those that cannot be checked."""
    unlisted: list[OSError] = []
    statuses = [_vet_file(path) for path in python_files(paths, on_error=unlisted.append)]
    statuses += [_give_up(error.filename, f"cannot list: {error.strerror}") for error in unlisted]
    return max(statuses, default=CLEAN)


def _vet_file(path: Path) -> int:
    try:
        findings = check(decode_source(path.read_bytes()))
    except OSError as error:
        return _give_up(path, f"cannot read: {error.strerror}")
    except (UnicodeError, LookupError) as error:
        return _give_up(path, f"cannot decode: {error}; save it as UTF-8")
    except SyntaxError as error:
        place = f"{path}:{error.lineno}:{error.offset or 1}" if error.lineno else path
        return _give_up(place, f"cannot parse: {error.msg}")
    except (RecursionError, MemoryError):  # The parser reports a full stack as MemoryError.
        return _give_up(path, "cannot parse: nested too deeply; split the deepest expression")
    for line, column, code, message in findings:
        print(f"{path}:{line}:{column}: {code} {message}")
    return FINDINGS if findings else CLEAN


def _give_up(place: Path | str, reason: str) -> int:
    print(f"{place}: {reason}", file=sys.stderr)
    return UNCHECKED
