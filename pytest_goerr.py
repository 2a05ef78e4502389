"""The pytest plugin: a goroutine's crash fails the test instead of ending the run.

pytest loads it in every project of the environment. It stands outside the package, so
that a project that does not use goerr never imports it.
"""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Generator
from typing import Any

import pytest

_LEAK_GRACE_SECONDS = 0.5

_EARLIER = pytest.StashKey[set[object]]()  # The handles of goroutines from before the test.
_IN_CALL = pytest.StashKey[bool]()
_LEAKS = pytest.StashKey[list[str]]()


class Run:
    """Collects the crashes of one process until a test, or the session, takes the blame."""

    def __init__(self) -> None:
        self._reports: deque[str] = deque()
        self.session: pytest.Session | None = None

    def add_crash(self, report: str) -> None:
        self._reports.append(report)

    def is_failure(self, exception: BaseException) -> bool:
        """Report whether it is from `pytest.fail`, as when `pytest.raises` sees nothing raised."""
        if isinstance(exception, BaseExceptionGroup):
            return any(map(self.is_failure, exception.exceptions))
        is_expected = isinstance(exception, pytest.xfail.Exception)
        return isinstance(exception, pytest.fail.Exception) and not is_expected

    def take_crashes(self) -> list[str]:
        return [self._reports.popleft() for _ in range(len(self._reports))]


# goerr looks here before it crashes. By process id: a forked child has nobody to read
# its reports, so it does end.
runs: dict[int, Run] = {}


def pytest_configure(config: pytest.Config) -> None:
    process = os.getpid()
    if process not in runs:  # It is there already if a test has called `pytest.main`.
        runs[process] = Run()
        config.add_cleanup(lambda: _show_late_crashes(runs.pop(process)))


@pytest.fixture
def no_goroutine_leaks(request: pytest.FixtureRequest) -> None:
    """Fail the test if a goroutine that it started is still running when it returns."""
    request.node.stash[_EARLIER] = set()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    # Only around the call: a fixture's goroutines are its own affair, and by teardown an
    # async plugin has cancelled the tasks that leaked.
    if _EARLIER in item.stash:
        item.stash[_EARLIER] = _handles()
    item.stash[_IN_CALL] = True
    yield
    item.stash[_IN_CALL] = False
    if _EARLIER in item.stash:
        item.stash[_LEAKS] = _leaks(item.stash[_EARLIER])
        item.stash[_EARLIER].clear()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if item.stash.get(_IN_CALL, False):
        return  # This is a subtest's report. The test's own comes later.
    problems = item.stash.get(_LEAKS, []) + _describe(_run().take_crashes())
    item.stash[_LEAKS] = []
    if problems and report.failed:
        report.sections.append(("goerr", "\n".join(problems)))
    elif problems:
        report.outcome, report.longrepr = "failed", "\n".join(problems)
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    run = _run()
    run.session = session
    if hasattr(session.config, "workeroutput"):  # xdist ignores a worker's own exit status.
        session.config.workeroutput["goerr_crashes"] = run.take_crashes()
    else:
        _show_late_crashes(run)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Take the crashes that an xdist worker had after its last test."""
    for report in getattr(node, "workeroutput", {}).pop("goerr_crashes", []):
        _run().add_crash(report)


def _run() -> Run:
    """A plugin that runs each test in a fork finds no entry, and has no crashes to show."""
    return runs.get(os.getpid()) or Run()


def _show_late_crashes(run: Run) -> None:
    if late := _describe(run.take_crashes()):
        from goerr._crash.stderr import write_stderr

        write_stderr("\n".join(["\nAfter the last test:", *late]))
        if run.session is not None:
            run.session.exitstatus = run.session.exitstatus or pytest.ExitCode.TESTS_FAILED


def _describe(reports: list[str]) -> list[str]:
    return [f"A goroutine crashed:\n\n{report}" for report in reports]


def _handles() -> set[object]:
    from goerr._core.g import running

    return set(running.copy())


def _leaks(earlier: set[object]) -> list[str]:
    from goerr._core.g import g_of
    from goerr._crash.stacks import format_origin

    deadline = time.monotonic() + _LEAK_GRACE_SECONDS
    while leaked := _handles() - earlier:
        if time.monotonic() > deadline:
            break
        time.sleep(0.01)  # A thread may be just ending.
    gs = sorted(map(g_of, leaked), key=lambda g: g.id)
    return [f"Leaked goroutine {g.id}\n{format_origin(g.origin)}" for g in gs if g.origin]
