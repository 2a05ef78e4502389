"""The formats that findings are printed in."""

import json
from collections.abc import Callable, Iterable, Iterator

from goerr._vet.check import Finding

Findings = Iterable[tuple[str, Finding]]
"""Each finding with the path of its file."""

# How GitHub Actions escapes the message of a workflow command, and its properties.
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def _text(findings: Findings) -> Iterator[str]:
    for path, (line, column, code, message) in findings:
        yield f"{path}:{line}:{column}: {code} {message}"


def _json(findings: Findings) -> Iterator[str]:
    yield json.dumps([{"path": path, **found._asdict()} for path, found in findings], indent=2)


def _github(findings: Findings) -> Iterator[str]:
    for path, (line, column, code, message) in findings:
        place = f"file={path.translate(_PROPERTY_ESCAPES)},line={line},col={column}"
        yield f"::error {place},title={code}::{code} {message.translate(_MESSAGE_ESCAPES)}"


FORMATS: dict[str, Callable[[Findings], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "github": _github,
}
