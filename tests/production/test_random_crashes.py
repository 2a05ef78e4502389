"""200 crashes at random moments, in threads, tasks and forked children."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.goroutines.helpers import PATIENCE
from tests.production.waiting import lines_of
from tests.support import environment

PROGRAM = Path(__file__).with_name("random_crash.py")


@pytest.mark.parametrize("seed", range(200))
def test_one_report_status_2_no_process_left_and_no_line_twice(tmp_path, seed):
    with subprocess.Popen(
        [sys.executable, "-Wignore::DeprecationWarning", PROGRAM, str(seed)],
        cwd=tmp_path,
        env=environment(),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            # Every descendant holds the pipe, so it ends only when none is left.
            _, stderr = process.communicate(timeout=PATIENCE)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 2, stderr
    assert stderr.count("panic: ") == stderr.count("panic: boom\n") == 1, stderr
    assert stderr.count(" [running]:\n") == 1, stderr
    lines = lines_of(tmp_path / "ledger.txt")
    assert len(lines) == len(set(lines))
    assert {"opened", "atexit"} <= set(lines)
