import pytest

from goerr import set_crash_handler
from tests.goroutines.helpers import on_loop as on_loop
from tests.goroutines.helpers import program as program


@pytest.fixture
def crashes():
    """Collect `(exception, report)` for each crash."""
    seen = []
    previous = set_crash_handler(lambda *crash: seen.append(crash))
    yield seen
    set_crash_handler(previous)
