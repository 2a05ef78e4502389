"""Helpers that tests of several topics share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def path():
    """Import this into a module whose tests do not depend on the path, to run them once."""


def environment(**extra):
    # With no cached bytecode, each process would spend most of its time compiling goerr.
    return {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "", **extra}


def python(*arguments, cwd=ROOT, timeout=60, **env):
    """Run Python in a real process, with this checkout importable."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment(**env),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )


def write_program(folder, source):
    """Save `source` as a file, since only a function with a source is open-coded."""
    program = folder / "program.py"
    program.write_text(textwrap.dedent(source), encoding="utf-8")
    return program


def run_program(folder, source, *arguments, **env):
    return python(write_program(folder, source), *arguments, cwd=folder, **env)


def contexts(exception):
    """Return `exception` and its `__context__` chain, newest first."""
    chain = {}
    while exception is not None:
        assert id(exception) not in chain, "the chain has a cycle"
        chain[id(exception)] = exception
        exception = exception.__context__
    return list(chain.values())


def fail(exception):
    raise exception


def finish(coroutine):
    """Run a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as stopped:
        return stopped.value
    raise AssertionError("the coroutine suspended")
