"""The API with no Python frame above it, as at the root of a greenlet or under `atexit`."""

from contextlib import nullcontext

import pytest
from greenlet import greenlet

from goerr import Group, UsageError, defer, defer_on_raise, enter, go, named_result, recover
from goerr.runtime import getg, stack
from tests.support import path as path
from tests.support import run_program


def with_no_caller(fn, *args):
    return greenlet(fn).switch(*args)


@pytest.mark.parametrize(
    ("verb", "argument"),
    [(defer, print), (defer_on_raise, print), (enter, nullcontext()), (named_result, 0)],
)
def test_a_verb_finds_no_scope(verb, argument):
    with pytest.raises(UsageError, match=rf"{verb.__name__}\(\) found no scope"):
        with_no_caller(verb, argument)


def test_goroutines_start():
    with Group() as group:
        handles = [with_no_caller(start, int, "7") for start in (go, group.go)]
    assert [handle.result() for handle in handles] == [7, 7]


def test_there_are_no_frames_to_show_and_nothing_to_recover():
    assert with_no_caller(getg)[1:] == ((), ())
    assert with_no_caller(stack).endswith("[running]:\n")
    assert with_no_caller(recover) is None


def test_fatal_is_still_fatal(tmp_path):
    source = """
        import atexit, goerr.runtime
        atexit.register(goerr.runtime.fatal, "late")
        """
    done = run_program(tmp_path, source)
    assert (done.returncode, done.stderr) == (2, "fatal error: late\n")
