"""The pytest plugin: a goroutine's crash fails the test instead of ending the run.

pytest loads it in every project of the environment. It stands outside the package, so
that a project that does not use goerr never imports it.
"""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Generator
from typing import Any

import pytest

_LEAK_GRACE_SECONDS = 0.5

# goerr looks here before it crashes. By process id: a forked child has nobody to read
# its reports, so it does end.
runners: dict[int, Callable[[str], object]] = {}

_reports: deque[str] = deque()
_first_ids: dict[object, int] = {}  # For each test that is watched for leaks.


def pytest_configure(config: pytest.Config) -> None:
    process = os.getpid()
    if process not in runners:  # It is there in a run that a test has started.
        runners[process] = _reports.append
        config.add_cleanup(lambda: _resign(process))


@pytest.fixture
def no_goroutine_leaks(request: pytest.FixtureRequest) -> Generator[None]:
    """Fail the test if a goroutine that it started is still running when it returns."""
    _first_ids[request.node] = _next_id()
    yield
    del _first_ids[request.node]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    problems = []
    if item in _first_ids:
        if report.when == "setup":
            _first_ids[item] = _next_id()  # A fixture's goroutines are its own affair.
        else:  # Not at teardown: by then an async plugin has cancelled the tasks that leaked.
            problems += _leaks(_first_ids[item])
    problems += _crashes()
    if problems and report.failed:
        report.sections.append(("goerr", "\n".join(problems)))
    elif problems:
        report.outcome, report.longrepr = "failed", "\n".join(problems)
        vars(report).pop("wasxfail", None)


def pytest_sessionfinish(session: pytest.Session) -> None:
    if _show_late_crashes():
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def _resign(process: int) -> None:
    del runners[process]
    _show_late_crashes()


def _show_late_crashes() -> bool:
    if late := _crashes():
        from goerr._crash.stderr import write_stderr

        write_stderr("\n".join(["\nAfter the last test:", *late]))
    return bool(late)


def _crashes() -> list[str]:
    return [f"A goroutine crashed:\n\n{_reports.popleft()}" for _ in range(len(_reports))]


def _next_id() -> int:
    from goerr._core.g import ids

    return next(ids)


def _leaks(first_id: int) -> list[str]:
    from goerr._core.g import running
    from goerr._crash.stacks import format_origin

    deadline = time.monotonic() + _LEAK_GRACE_SECONDS
    while leaked := [origin for origin in running.copy().values() if origin.id > first_id]:
        if time.monotonic() > deadline:
            break
        time.sleep(0.01)  # A thread may be just ending.
    return [f"Leaked goroutine {origin.id}\n{format_origin(origin)}" for origin in leaked]
