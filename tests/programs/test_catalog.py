"""The pipeline stores every file or none. A failure or a signal in any stage ends it at once."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.channels.helpers import until
from tests.goroutines.helpers import PATIENCE, posix_only
from tests.support import ROOT, environment
from tests.support import path as path

pytestmark = posix_only

# Each file is a shell script, so that it says what the command does with it.
HANG = 'echo $$ > "$PIDS/$$"; exec sleep 600'

# A shell may have told its children to ignore Ctrl-C.
LAUNCH = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("examples.catalog", run_name="__main__")
"""


class Job:
    def __init__(self, root):
        self.files, self.out, self.pids = root / "files", root / "out", root / "pids"
        for folder in self.files / "deep", self.out, self.pids:
            folder.mkdir(parents=True)
        self.database = self.out / "catalog.db"
        self.write({"a": "echo one", "b": "echo two", "deep/c": "echo three"})

    def write(self, scripts):
        for name, script in scripts.items():
            (self.files / name).write_text(script)

    def start(self, folder=None):
        arguments = folder or self.files, self.database, "sh", "-e"
        return subprocess.Popen(
            [sys.executable, "-W", "error", "-c", LAUNCH, *arguments],
            cwd=ROOT,
            env=environment(PIDS=str(self.pids)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process):
        """Return the status and the output, after checking that no command is left running."""
        with process:
            try:
                output = process.communicate(timeout=PATIENCE)[0]
            finally:
                process.kill()
        for pid in os.listdir(self.pids):
            with pytest.raises(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        return process.returncode, output

    def stored(self):
        assert os.listdir(self.out) == ["catalog.db"]
        with closing(sqlite3.connect(self.database)) as db:
            return [output for (output,) in db.execute("select output from files order by path")]


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def test_it_stores_every_file_and_a_failed_command_leaves_that_catalog_as_it_was(job):
    assert job.finish(job.start()) == (0, "stored 3 files\n")
    assert job.stored() == ["one", "two", "three"]

    fails_last = 'until [ "$(ls "$PIDS")" ]; do sleep 0.01; done; exit 3'
    job.write({"a": "echo changed", "b": HANG, "deep/c": fails_last})
    status, output = job.finish(job.start())
    assert (status, output) == (1, f"catalog: sh ended with status 3 on {job.files}/deep/c\n")
    assert job.stored() == ["one", "two", "three"]


def test_a_failure_in_the_first_stage_is_not_taken_for_an_empty_folder(job):
    status, output = job.finish(job.start(job.files / "missing"))
    assert status == 1 and output.startswith("catalog: [Errno 2]") and output.count("\n") == 1
    assert os.listdir(job.out) == []


def test_a_failure_in_the_last_stage_ends_the_others_however_much_is_left(job):
    job.write(dict.fromkeys(["a", "b", *(f"many{n}" for n in range(300))], HANG))
    job.database.write_text("This is not a database. " * 10)
    assert job.finish(job.start()) == (1, "catalog: file is not a database\n")
    assert os.listdir(job.out) == ["catalog.db"]


@pytest.mark.parametrize(("name", "status"), [("SIGINT", -signal.SIGINT), ("SIGTERM", 143)])
def test_a_signal_ends_every_stage_and_leaves_nothing_behind(job, name, status):
    job.write({f"many{n}": HANG for n in range(300)})  # The first stage is waiting to send.
    process = job.start()
    until(lambda: len(os.listdir(job.pids)) == 4 or process.poll() is not None)
    process.send_signal(getattr(signal, name))
    assert job.finish(process)[0] == status
    assert os.listdir(job.out) == []
