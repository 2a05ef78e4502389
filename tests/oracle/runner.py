"""Run programs with goerr."""

import asyncio
import linecache
import os
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from goerr import go, set_crash_handler
from tests.oracle import harness
from tests.oracle.as_python import as_python
from tests.oracle.generate import generate
from tests.oracle.outcome import Outcome
from tests.support import run_program

PATHS = {"open-coded": "1", "chained": "0"}

_reports = ContextVar("reports")


def run_here(seeds, form, path):
    """Return the outcome of each program, by seed. A crash handler stands in for the exit."""
    previous = set_crash_handler(lambda exception, report: _reports.get().append(report))
    try:
        with mock.patch.dict(os.environ, GOERR_OPEN_CODE=PATHS[path]):
            return dict(zip(seeds, asyncio.run(_run_all(seeds, form)), strict=True))
    finally:
        set_crash_handler(previous)


def run_in_process(seed, form, path):
    """Return the outcome of one program, from the stderr and status of a real process."""
    source = as_python(generate(seed), form)
    source += "\nfrom tests.oracle.harness import run_alone\nrun_alone(main)\n"
    with TemporaryDirectory() as folder:
        process = run_program(Path(folder), source, GOERR_OPEN_CODE=PATHS[path])
    return Outcome.of(process.stdout, process.stderr, process.returncode)


async def _run_all(seeds, form):
    """Coroutines all run at once, so that one program's panic could reach another's."""
    return await asyncio.gather(*(_run(seed, form) for seed in seeds))


async def _run(seed, form):
    trace, reports = [], []
    harness.output.set(trace.append)
    _reports.set(reports)
    source, name = as_python(generate(seed), form), f"oracle/{form}_{seed}.py"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    try:
        module = {"__name__": "program"}
        exec(compile(source, name, "exec"), module)
        goroutine = go(module["main"])
        if isinstance(goroutine, asyncio.Task):
            await asyncio.wait([goroutine])
        failed = goroutine.exception() is not None
    finally:
        del linecache.cache[name]
    return Outcome.of("\n".join(trace), "".join(reports), 2 * failed)
