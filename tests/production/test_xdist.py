"""The pytest plugin under pytest-xdist."""

import pytest

from tests.support import python


def run_with_a_worker(folder):
    plugins = "--disable-plugin-autoload", "-ppytest_goerr", "-pxdist.plugin"
    return python("-m", "pytest", *plugins, "-n1", cwd=folder)


def test_a_crash_in_a_worker_fails_only_its_test(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "from goerr import go, panic\n"
        "def test_crashing(): go(panic, 'boom').exception()\n"
        "def test_innocent(): pass\n"
    )
    done = run_with_a_worker(tmp_path)
    assert "1 failed, 1 passed" in done.stdout and "panic: boom" in done.stdout


def test_a_crash_after_a_workers_last_test_fails_the_run(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_nothing(): pass")
    (tmp_path / "conftest.py").write_text(
        "from goerr import go, panic\n"
        "def pytest_sessionfinish(session):\n"
        "    if hasattr(session.config, 'workerinput'):\n"
        "        go(panic, 'late').exception()\n"
    )
    done = run_with_a_worker(tmp_path)
    assert done.returncode == pytest.ExitCode.TESTS_FAILED
    assert done.stderr.count("panic: late\n") == 1
