"""The plugin, in pytest runs of their own. Installing goerr is all that turns it on."""

import textwrap

import pytest

from tests.goroutines.helpers import posix_only
from tests.support import path as path

PRELUDE = """\
import asyncio, os, sys, threading, pytest
from goerr import go, panic, run, set_crash_handler
"""


@pytest.fixture
def run_tests(pytester):
    def run(source):
        pytester.makeini(
            "[pytest]\nasyncio_mode = auto\nasyncio_default_fixture_loop_scope = function"
        )
        pytester.makepyfile(test_it=PRELUDE + textwrap.dedent(source))
        result = pytester.runpytest_subprocess("-v", "-p", "no:hypothesispytest", timeout=120)
        lines = [line.split() for line in result.outlines if line.startswith("test_it.py::")]
        result.verdicts = [f"{words[0].partition('::')[2]} {words[1]}" for words in lines]
        return result

    return run


def test_a_crash_fails_the_running_test_and_the_run_goes_on(run_tests):
    result = run_tests("""
        def test_thread():
            go(panic, "in a thread").exception()

        async def test_task():
            async def child():
                panic("in a task")

            await asyncio.wait([go(child)])

        async def test_exit():
            async def child():
                sys.exit(3)

            await asyncio.wait([go(child)])

        def test_failing_anyway():
            go(panic, "twice over").result()

        def test_run_raises():
            with pytest.raises(Exception, match="caught"):
                run(panic, "caught")

        def test_pytest_fail():
            def expects_an_error():
                with pytest.raises(ValueError):
                    pass

            go(expects_an_error).exception()

        @pytest.mark.xfail
        def test_expected_to_fail():
            go(panic, "no excuse").result()

        def test_own_handler():
            set_crash_handler(print)
            go(panic, "handled").exception()
            set_crash_handler(None)

        def test_after_a_reset():
            go(panic, "still caught").exception()

        def test_nested_run(tmp_path):
            pytest.main([str(tmp_path), "-qq"])
            go(panic, "after a nested run").exception()

        def test_innocent():
            pass
        """)
    passed = [verdict for verdict in result.verdicts if "PASSED" in verdict]
    assert passed == ["test_run_raises PASSED", "test_own_handler PASSED", "test_innocent PASSED"]
    result.assert_outcomes(failed=8, passed=3)
    result.stdout.fnmatch_lines(
        [
            "panic: in a thread",
            "created by test_it.test_thread in goroutine 1",
            "panic: in a task",
            "panic: SystemExit: 3",
            "*- goerr -*",
            "panic: twice over",
            "panic: Failed: DID NOT RAISE*",
        ]
    )


@pytest.mark.parametrize("hook", ["pytest_sessionfinish", "pytest_unconfigure"])
def test_a_crash_after_the_last_test_fails_the_run(run_tests, pytester, hook):
    pytester.makeconftest(f"""{PRELUDE}
@pytest.hookimpl(tryfirst=True)
def {hook}():
    go(panic, "late").exception()
""")
    result = run_tests("def test_nothing(): pass")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stderr.fnmatch_lines(["After the last test:", "panic: late"])


def test_no_goroutine_leaks_names_where_each_was_created(run_tests):
    result = run_tests("""
        never = threading.Event()

        @pytest.fixture
        def server():
            go(never.wait)

        def test_thread(no_goroutine_leaks):
            go(never.wait)

        async def test_task(no_goroutine_leaks):
            go(asyncio.Event().wait)

        def test_unwatched():
            go(never.wait)

        def test_tidy(no_goroutine_leaks, server):
            go(int).result()
        """)
    assert result.verdicts == [
        "test_thread FAILED",
        "test_task FAILED",
        "test_unwatched PASSED",
        "test_tidy PASSED",
    ]
    result.stdout.fnmatch_lines(
        [
            "Leaked goroutine *",
            "created by test_it.test_thread in goroutine 1",
            "\t*test_it.py:11",
            "Leaked goroutine *",
            "created by test_it.test_task in goroutine *",
            "\t*test_it.py:14",
        ]
    )


def test_a_child_that_a_fixture_queued_is_no_leak_though_it_starts_in_the_test(run_tests):
    result = run_tests("""
        from goerr import Group

        @pytest.fixture
        def start_server():
            gate, started, stop = threading.Event(), threading.Event(), threading.Event()
            with Group(limit=1) as group:
                group.go(gate.wait)
                group.go(lambda: (started.set(), stop.wait()))
                yield lambda: (gate.set(), started.wait())
                stop.set()

        def test_tidy(no_goroutine_leaks, start_server):
            start_server()
        """)
    assert result.verdicts == ["test_tidy PASSED"]


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_test_with_subtests_is_judged_when_it_returns(run_tests):
    result = run_tests("""
        def test_tidy(no_goroutine_leaks, subtests):
            stop = threading.Event()
            server = go(stop.wait)
            with subtests.test():
                pass
            stop.set()
            server.result()

        def test_crashing(subtests):
            with subtests.test():
                go(panic, "in a subtest").exception()
        """)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["panic: in a subtest", "FAILED test_it.py::test_crashing*"])


@posix_only
def test_a_forked_child_really_crashes(run_tests):
    result = run_tests("""
        def test_fork():
            if (pid := os.fork()) == 0:
                try:
                    go(panic, "boom").exception()
                finally:
                    os._exit(0)
            assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 2
        """)
    result.assert_outcomes(passed=1)


def test_a_project_that_does_not_use_goerr_never_imports_it(pytester):
    pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    pytester.makepyfile("""
        import sys

        def test_other():
            assert "pytest_goerr" in sys.modules and "goerr" not in sys.modules
        """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
