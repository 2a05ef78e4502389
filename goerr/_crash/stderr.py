"""Get a report onto standard error, whatever the program has made of `sys.stderr`."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from goerr._crash.forks import in_forked_child


class Report(NamedTuple):
    """A report that is yet to be formatted. That calls `__str__` methods, which may be slow."""

    heading: Callable[[], str]
    plain_heading: str  # Stands in if `heading` does not return.
    sections: Iterable[str] = ()

    def text(self) -> str:
        return "\n".join([self.heading(), *self.sections])


def write_stderr(text: str) -> None:
    """Write through `sys.stderr`, or on descriptor 2 if that fails. It never raises an error."""
    stream = sys.stderr
    try:
        if in_forked_child() and _is_buffered_file(stream):
            # The buffer may hold the parent's text, and the fork may have copied its lock held.
            return _write_descriptor(stream.fileno(), text)
        encoding = getattr(stream, "encoding", None) or "utf-8"
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    except Exception:
        return _write_descriptor(2, text)
    with suppress(Exception):  # A stand-in may have only `write`.
        stream.flush()


def _is_buffered_file(stream: object) -> bool:
    return type(stream) is io.TextIOWrapper and type(stream.buffer) is io.BufferedWriter


def _write_descriptor(descriptor: int, text: str) -> None:
    data = text.encode("utf-8", "backslashreplace")
    with suppress(OSError):  # There is nowhere left to complain.
        while data:
            data = data[os.write(descriptor, data) :]


class ReportWriter:
    """Writes a report in two steps. The second may start while the first is stuck."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._heading_taken = threading.Lock()  # Kept for good by the step that writes it.
        self._unwritten: str | None = None  # The heading, until `sys.stderr` has accepted it.
        self._write: Callable[[str], None] = write_stderr

    def write_heading(self) -> None:
        heading = self._report.heading()
        if self._heading_taken.acquire(blocking=False):
            self._unwritten = heading
            write_stderr(heading)
            self._unwritten = None

    def write_rest(self) -> None:
        self.rescue_heading()
        for section in self._report.sections:
            self._write(f"\n{section}")

    def rescue_heading(self) -> None:
        """Write the heading another way if `write_heading` has not got it out."""
        heading, self._unwritten = self._unwritten, None
        if self._heading_taken.acquire(blocking=False):
            write_stderr(self._report.plain_heading)
        elif heading is not None and sys.stderr is not sys.__stderr__:
            # A stand-in is blocked. If the real stream is, then so is descriptor 2.
            self._write = lambda text: _write_descriptor(2, text)
            self._write(heading)
