"""`@gofunc` as a pytest test and as a yield fixture."""

from tests.support import python, write_program

TESTS = """
    import asyncio

    import pytest

    from goerr import defer, gofunc, panic, runtime

    log = []

    @gofunc
    def open_database():
        defer(log.append, "database closed")
        yield "db"

    database = pytest.fixture(open_database, name="database")

    @pytest.fixture
    @gofunc
    async def session(database):
        defer(log.append, "session closed")
        defer(asyncio.sleep, 0)
        yield f"session on {database}"

    @pytest.fixture
    @gofunc
    def half_built():
        defer(log.append, "first half undone")
        panic("no second half")
        yield

    @pytest.mark.parametrize("number", [1, 2])
    @gofunc
    def test_passes(database, number):
        defer(log.append, f"{database} {number}")

    @gofunc
    async def test_async(session):
        defer(log.append, session)

    @gofunc
    def test_fails():
        defer(log.append, "after the assert")
        numbers = [1, 2]
        assert len(numbers) == 3

    class TestClass:
        @gofunc
        def test_skips(self):
            defer(log.append, "after the skip")
            pytest.skip()

    def test_setup_fails(half_built):
        pass

    def test_log():
        modes = map(runtime.defer_mode, [test_passes, open_database])
        print("open-coded:", [mode.open_coded for mode in modes])
        assert log == [
            "db 1", "database closed", "db 2", "database closed",
            "session on db", "session closed", "database closed",
            "after the assert", "after the skip", "first half undone",
        ]
"""


def test_tests_and_fixtures_run_their_defers_and_keep_pytests_reports(tmp_path, path):
    options = (
        "-qs",
        "-Werror",
        "--asyncio-mode=auto",
        "-oasyncio_default_fixture_loop_scope=function",
    )
    plugins = "-ppytest_asyncio.plugin", "-ppytest_goerr"
    tests = write_program(tmp_path, TESTS)
    output = python(
        "-m", "pytest", *options, *plugins, tests, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    ).stdout
    assert "1 failed, 4 passed, 1 skipped, 1 error" in output
    assert f"open-coded: {[path == 'open-coded'] * 2}" in output
    assert "where 2 = len([1, 2])" in output  # The rewritten `assert` survived.
    assert "Panic: no second half" in output
    assert "gofunc_wrapper" not in output
