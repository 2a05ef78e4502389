"""The source check and the rewrite hold on code that was not written for them."""

from tests.support import path as path
from tests.support import python


def trial(mode):
    finished = python("-m", "tests.opencode.trial", mode, timeout=300)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.splitlines()


def test_the_source_check_accepts_99_percent():
    accepted, total = map(int, trial("check")[-1].split())
    assert total > 3_000
    assert accepted / total >= 0.99


def test_rewritten_modules_give_the_same_results():
    results, *counts = trial("rewrite")
    rewritten, total, deferred_calls = map(int, counts)
    assert results == trial("plain")[0]
    assert rewritten / total >= 0.99
    assert deferred_calls > 10_000
