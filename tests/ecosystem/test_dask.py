"""Beyond one process, goerr rides on Dask."""

import json
from pathlib import Path

from tests.support import python


def test_defers_run_on_the_worker_and_the_caller_recovers_the_panic(tmp_path, path):
    program = Path(__file__).with_name("dask_program.py")
    result = python(program, cwd=tmp_path, timeout=180, DASK_TEMPORARY_DIRECTORY=str(tmp_path))
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {
        "open-coded": path == "open-coded",
        "value": {"code": 7},
        "own exception": True,
        "unpicklable": True,
        "wrapped": ["load: 'k'", True],
        "two panics": "second",
        "coroutine": "in a coroutine",
        "recover": "recovered on the worker",
        "boundary": True,
        "defers on workers": ["coroutine", "own", "unpicklable", "value", "wrapped"],
    }
