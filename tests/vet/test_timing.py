"""GE011 and GE012."""

from textwrap import indent

import pytest

from tests.vet.marked import flags, passes

HEADER = """
import contextlib, datetime, sqlite3, tempfile, time
from time import perf_counter as now
class Log:
    def __enter__(self): return self
    def __exit__(self, *_): self.close()
@gofunc
def f(started):
    mark = time.monotonic()
"""


def in_function(body):
    return HEADER + indent(body, "    ")


@pytest.mark.parametrize(
    "argument",
    [
        "time.monotonic() - mark",
        "f'took {time.monotonic() - mark:.1f}'",
        "seconds=round((now() - started) * 1000)",
        "(datetime.datetime.now() - started).total_seconds()",
    ],
)
def test_elapsed_time_is_an_argument(argument):
    flags(in_function(f"defer(record, {argument})  # GE011"))
    passes(in_function(f"defer(lambda: record({argument}))"))


@pytest.mark.parametrize(
    "argument", ["time.monotonic()", "mark", "time.time() - 3600", "now() - max_age", "g() - mark"]
)
def test_other_times_as_arguments(argument):
    passes(in_function(f"defer(record, {argument})"))


@pytest.mark.parametrize(
    "body",
    [
        "with open(p) as file: defer(file.flush)  # GE012",
        "with p.open() as file, lock: defer(lambda: file.write('end'))  # GE012",
        "with tempfile.NamedTemporaryFile() as file: defer_on_raise(file.truncate)  # GE012",
        "with contextlib.closing(connect()) as db: defer(db.commit)  # GE012",
        "with Log() as log: defer(log.flush)  # GE012",
        "file = open(p)\nwith file: defer(file.flush)  # GE012",
        "with scope(), open(p) as file: defer(file.flush)  # GE012",
        "with open(p) as file:\n  @defer  # GE012\n  def end(): file.flush()",
    ],
)
def test_a_deferred_call_comes_after_the_block_that_closes(body):
    flags(in_function(body))


@pytest.mark.parametrize(
    "body",
    [
        "file = enter(open(p))\ndefer(file.flush)",
        "with open(p) as file, scope(): defer(file.flush)",
        "with open(p) as file:\n  with scope(): defer(file.flush)",
        "with open(p) as file: defer(file.close)",
        "with open(p) as file: defer(os.remove, file.name)",
        "with open(p) as file: defer(other.flush)",
        "with open(p) as file: defer(lambda file=other: file.flush())",
        "with sqlite3.connect(p) as db: defer(db.commit)",
        "with unknown() as file: defer(file.flush)",
    ],
)
def test_a_deferred_call_that_finds_nothing_closed(body):
    passes(in_function(body))
