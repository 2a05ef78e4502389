"""The oracle notices when a rule is broken."""

from contextlib import nullcontext

import pytest

from tests.oracle import recording
from tests.oracle.mutants import MUTANTS, broken
from tests.oracle.runner import run_here
from tests.support import path as path


@pytest.mark.parametrize("rule", MUTANTS)
def test_a_broken_rule_changes_what_some_program_does(rule):
    go_did = recording.recorded()

    def agrees(seed):
        return run_here([seed], "functions", "chained")[seed] == go_did[seed]

    with broken(rule):
        caught = next((seed for seed in go_did if not agrees(seed)), None)
    assert caught is not None
    assert agrees(caught)


def test_a_mutant_that_no_longer_applies_says_so(monkeypatch):
    monkeypatch.setitem(MUTANTS, "order", MUTANTS["order"]._replace(patch=nullcontext))
    with pytest.raises(RuntimeError, match="out of date"), broken("order"):
        pass
