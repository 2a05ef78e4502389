"""A test runs twice, open-coded and chained, unless its module has a `path` of its own."""

import gc

import coverage
import pytest
from hypothesis import given, settings, strategies

from goerr._functions import gofunc

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

pytest_plugins = ["pytester"]

# These need the `check` extra and a package index, so `.ci/run` asks for them by name.
collect_ignore = ["release"]


def pytest_collection_finish():
    """Many tests run the collector. Spare it all that pytest has loaded, which is most."""
    given(strategies.none())(lambda _: None)()  # Its first use needs to see all objects.
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("untraced") and coverage.Coverage.current() is not None:
        pytest.skip("needs an interpreter that nothing traces")


@pytest.fixture(params=["open-coded", "chained"], autouse=True)
def path(request, monkeypatch):
    """Choose the path for all that the test decorates, in subprocesses too.

    An open-coded run fails if any function fell back. pytest rewrites `assert`, so keep
    asserts out of decorated functions, or mark the test `may_chain`.
    """
    open_coded = request.param == "open-coded"
    monkeypatch.setenv("GOERR_OPEN_CODE", "1" if open_coded else "0")
    fallbacks = []
    make_plan = gofunc._make_plan

    def watched(fn, edge):
        plan = make_plan(fn, edge)
        if not plan.mode.open_coded:
            fallbacks.append(f"{fn.__qualname__}: {plan.mode.reason}")
        return plan

    monkeypatch.setattr(gofunc, "_make_plan", watched)
    yield request.param
    if open_coded and not request.node.get_closest_marker("may_chain"):
        assert not fallbacks


@pytest.fixture
def no_gc():
    """Turn the cycle collector off, so that only reference counts free anything."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()
