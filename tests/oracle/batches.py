"""The work of one process: check some seeds against live Go.

Each function returns rows of a name, the number of programs run, and the seeds that differed.
"""

from itertools import product

from tests.oracle.as_python import FORMS
from tests.oracle.mutants import MUTANTS, broken
from tests.oracle.outcome import differences
from tests.oracle.runner import PATHS, run_here, run_in_process
from tests.oracle.toolchain import run_in_go

BATCH = 250


def compare(seeds):
    expected = run_in_go(seeds)
    rows, samples = [], []
    for number, (form, path) in enumerate(product(FORMS, PATHS)):
        found = differences(expected, run_here(seeds, form, path))
        rows.append((f"{form}, {path}", len(seeds), found))
        sample = {seed: run_in_process(seed, form, path) for seed in seeds[number : number + 1]}
        samples.append(("real processes", len(sample), differences(sample, expected)))
    return rows + samples


def mutate(seeds):
    """Count only programs that agree with Go until the rule is broken."""
    expected = run_in_go(seeds)
    wrong_anyway = differences(expected, run_here(seeds, "functions", "chained"))
    rows = []
    for rule in MUTANTS:
        with broken(rule):
            found = differences(expected, run_here(seeds, "functions", "chained"))
        rows.append((rule, len(seeds), [seed for seed in found if seed not in wrong_anyway]))
    return rows
