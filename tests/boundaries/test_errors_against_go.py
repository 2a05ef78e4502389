"""`is_`, `as_`, `unwrap`, `join` and the messages answer as Go's do on the same trees."""

import json
import shutil

import pytest

from tests.boundaries.go_errors import RECORDED_SEEDS, RECORDING, ask_go, ask_goerr
from tests.support import path as path


def assert_same(seeds, answers_of_go):
    for seed, line in zip(seeds, answers_of_go.splitlines(), strict=True):
        assert ask_goerr(seed) == json.loads(line), f"seed {seed}"


def test_on_recorded_answers():
    assert_same(RECORDED_SEEDS, RECORDING.read_text(encoding="utf-8"))


@pytest.mark.skipif(shutil.which("go") is None, reason="needs Go")
def test_on_live_answers():
    seeds = range(1000)
    assert_same(seeds, ask_go(seeds))
