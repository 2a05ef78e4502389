"""goerr does what Go was recorded doing."""

from dataclasses import is_dataclass

import pytest

from tests.oracle import harness, recording, syntax
from tests.oracle.as_python import FORMS
from tests.oracle.generate import generate
from tests.oracle.outcome import differences
from tests.oracle.runner import run_here, run_in_process


@pytest.fixture(scope="module")
def go_did():
    return recording.recorded()


@pytest.mark.parametrize("form", FORMS)
def test_traces_results_and_panic_lines_equal_gos(go_did, form, path):
    assert run_here(recording.SEEDS, form, path) == go_did


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("status", [0, 2])
def test_a_real_process_has_gos_status_and_stderr(go_did, form, status, path):
    seeds = [seed for seed, outcome in go_did.items() if outcome.status == status]
    seeds.sort(key=lambda seed: -len(go_did[seed].panics or go_did[seed].trace))
    seed = seeds[list(FORMS).index(form)]
    assert run_in_process(seed, form, path) == go_did[seed]


def test_a_function_on_the_wrong_path_is_a_difference(go_did, path, monkeypatch):
    mode = harness.defer_mode
    monkeypatch.setattr(
        harness, "defer_mode", lambda fn: mode(fn)._replace(open_coded=not mode(fn).open_coded)
    )
    assert differences(run_here(range(3), "functions", path), go_did) == [0, 1, 2]


def test_the_programs_use_every_statement_and_end_in_every_way(go_did):
    used = {type(each) for seed in go_did for each in syntax.walk(generate(seed).body)}
    assert set(filter(is_dataclass, vars(syntax).values())) - used == {syntax.Sum, syntax.Function}

    ended = [outcome.trace for outcome in go_did.values() if outcome.status == 0]
    returned = [any(event.startswith("0=") for event in trace) for trace in ended]
    assert returned.count(True) >= 20
    assert returned.count(False) >= 20  # By Goexit.
    lines = "\n".join(line for outcome in go_did.values() for line in outcome.panics)
    for text in ("[recovered]", "[recovered, repanicked]", "nil argument", "runtime error"):
        assert text in lines
