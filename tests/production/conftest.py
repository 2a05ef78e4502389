"""goerr under the real servers and trackers. These tests need the `production` extra."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import environment
from tests.support import path as path


def pytest_ignore_collect(config):
    """These tests are slow, so they run only when the command names this folder."""
    return None if any("production" in argument for argument in config.args) else True


@pytest.fixture
def serve(tmp_path):
    """Start `python -m ...` in `tmp_path`, with its output in `server.log` there."""
    servers = []

    def start(*arguments, **options):
        with open(tmp_path / "server.log", "w") as log:
            server = subprocess.Popen(
                [sys.executable, "-m", *arguments],
                cwd=tmp_path,
                env=environment(),
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        servers.append(server)
        return server

    yield start
    for server in servers:
        with suppress(ProcessLookupError):  # Only a failing test leaves any process.
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
