"""Build and run Go source with the `go` on PATH."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.oracle.as_go import as_go
from tests.oracle.generate import generate
from tests.oracle.outcome import Outcome
from tests.oracle.syntax import UNCHECKED_INDEX

needs_go = pytest.mark.skipif(shutil.which("go") is None, reason="needs `go` on PATH")

# With cgo, Go cannot tell that no goroutine is left.
_SETTINGS = {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOTRACEBACK": "single", "GODEBUG": ""}


def execute(*command, cwd=None, **env):
    env = os.environ | _SETTINGS | env
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")


def version():
    return execute("go", "env", "GOVERSION").stdout.strip()


def build(folder, source):
    """Compile `source` in `folder`, and return the executable."""
    (folder / "main.go").write_text(source, encoding="utf-8")
    built = execute("go", "build", "-o", "main", "main.go", cwd=folder)
    if built.returncode:
        raise RuntimeError(f"go build failed:\n{built.stderr}")
    return folder / "main"


def run_in_go(seeds):
    """Return the outcome of each program, by seed. Each runs in a process of its own."""
    with TemporaryDirectory() as folder:
        executable = build(Path(folder), as_go({seed: generate(seed) for seed in seeds}))
        return {seed: _outcome(execute(executable, str(seed))) for seed in seeds}


def _outcome(process):
    numbers = f" [{UNCHECKED_INDEX}] with length 3"
    stdout, stderr = (text.replace(numbers, "") for text in (process.stdout, process.stderr))
    return Outcome.of(stdout, stderr, process.returncode)
