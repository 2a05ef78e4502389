"""Wait for what other processes do."""

import os
import time

from tests.goroutines.helpers import PATIENCE


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def lines_of(file):
    return file.read_text().splitlines() if file.exists() else []


def has_ended(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False
