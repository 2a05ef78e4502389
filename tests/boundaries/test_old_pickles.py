"""Errors that goerr 0.1.0 pickled, into a job queue for example, load and read the same."""

import pickle
from pathlib import Path

import pytest

from tests.boundaries.old_errors import reading, samples
from tests.support import path as path

RECORDS = pickle.loads(Path(__file__).with_name("old_errors.pickle").read_bytes())


@pytest.mark.parametrize("name", samples())
def test_it_reads_the_same_and_can_be_pickled_again(name):
    pickled, expected = RECORDS[name]
    err = pickle.loads(pickled)
    assert reading(err) == expected
    assert reading(pickle.loads(pickle.dumps(err))) == expected
