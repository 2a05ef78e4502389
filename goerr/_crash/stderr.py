"""Get a report onto standard error."""

import sys
from contextlib import suppress


def write_stderr(text: str) -> None:
    with suppress(Exception):  # There is nowhere left to complain.
        encoding = sys.stderr.encoding or "utf-8"
        sys.stderr.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stderr.flush()
