"""Both paths make the same calls, and give the same results and `__context__` chains."""

import pytest

from goerr._functions.opencode import sites
from tests.fuzz.generate import generate
from tests.fuzz.play import difference
from tests.support import path as path


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_on_random_functions(first):
    for seed in range(first, first + 100):
        assert difference(seed) is None, f"seed {seed}:\n{generate(seed).source}"


def test_the_comparison_notices_an_argument_that_is_read_too_late(monkeypatch):
    monkeypatch.setattr(sites.SiteRewriter, "_never_changes", lambda self, name, site: name == "x")
    assert any(map(difference, range(400)))
