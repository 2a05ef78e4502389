"""The pytest plugin: a goroutine's crash fails the test instead of ending the run."""

import time
from collections import deque
from collections.abc import Generator
from typing import Any

import pytest

from goerr._core.g import ids, running
from goerr._goroutines import crash
from goerr._goroutines.ending import write_stderr
from goerr._goroutines.stacks import format_origin

_LEAK_GRACE_SECONDS = 0.5

_reports: deque[str] = deque()
_first_id: pytest.StashKey[int] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    previous = crash.set_crash_handler(_record), crash.exit_handler
    crash.exit_handler = _record

    def restore() -> None:
        crash.set_crash_handler(previous[0])
        crash.exit_handler = previous[1]

    config.add_cleanup(restore)


@pytest.fixture
def no_goroutine_leaks(request: pytest.FixtureRequest) -> None:
    """Fail the test if a goroutine that it started is still running when it returns."""
    request.node.stash[_first_id] = next(ids)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    problems = []
    # Not at teardown: by then an async plugin has cancelled the tasks that leaked.
    if _first_id in item.stash:
        if report.when == "setup":
            item.stash[_first_id] = next(ids)  # A fixture's goroutines are its own affair.
        elif report.when == "call":
            problems += _leaks(item.stash[_first_id])
    problems += _crashes()
    if problems and report.failed:
        report.sections.append(("goerr", "\n".join(problems)))
    elif problems:
        report.outcome, report.longrepr = "failed", "\n".join(problems)
        vars(report).pop("wasxfail", None)
    if report.when == "teardown":
        _keep_a_handler()


def pytest_sessionfinish(session: pytest.Session) -> None:
    if late := _crashes():
        write_stderr("\n".join(["\nAfter the last test:", *late]))
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def _record(exception: BaseException, report: str) -> None:
    _reports.append(report)


def _keep_a_handler() -> None:
    """A test that ends with `set_crash_handler(None)` must not expose the next one."""
    crash.set_crash_handler(crash.set_crash_handler(_record) or _record)


def _crashes() -> list[str]:
    return [f"A goroutine crashed:\n\n{_reports.popleft()}" for _ in range(len(_reports))]


def _leaks(first_id: int) -> list[str]:
    deadline = time.monotonic() + _LEAK_GRACE_SECONDS
    while leaked := [origin for origin in running.copy().values() if origin.id > first_id]:
        if time.monotonic() > deadline:
            break
        time.sleep(0.01)  # A thread may be just ending.
    return [f"Leaked goroutine {origin.id}\n{format_origin(origin)}" for origin in leaked]
