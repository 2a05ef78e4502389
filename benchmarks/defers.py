"""Time each workload for goerr on both paths, by hand, and for the peers.

`python -m benchmarks.defers WORD` runs only those with that word in their title.
"""

import os
import sys
from typing import NamedTuple
from unittest import mock

from benchmarks.panics import PANICS
from benchmarks.program import Transfers
from benchmarks.timing import best_times
from benchmarks.workloads import WORKLOADS, Item
from goerr import gofunc
from goerr.runtime import defer_mode

PEERS = ("ExitStack", "AsyncExitStack", "deferral", "deferrer", "quattro", "returns")


class Row(NamedTuple):
    title: str
    aim: float | None  # The least that `speedup` should be.
    by_hand: float
    goerr: float
    chained: float | None
    peer: str  # The fastest.
    peer_time: float

    @property
    def speedup(self):
        return self.peer_time / self.goerr


def on_path(decorator, fn, open_coded):
    with mock.patch.dict(os.environ, GOERR_OPEN_CODE=str(int(open_coded))):
        decorated = decorator(fn)
    assert defer_mode(decorated).open_coded is open_coded
    return decorated


def measure(workload):
    decorator = getattr(workload, "decorator", gofunc)
    contenders = {"by hand": workload.by_hand, "goerr": workload.goerr}
    if decorator is not None:
        contenders["goerr"] = on_path(decorator, workload.goerr, True)
        contenders["chained"] = on_path(decorator, workload.goerr, False)
    contenders |= {name: getattr(workload, name) for name in PEERS if hasattr(workload, name)}
    if hasattr(workload, "driver"):
        contenders = {name: workload.driver(fn) for name, fn in contenders.items()}
    times = best_times(contenders, Item(), *getattr(workload, "arguments", ()))
    own = times.pop("by hand"), times.pop("goerr"), times.pop("chained", None)
    return Row(
        workload.title,
        vars(workload).get("aim"),
        *own,
        *min(times.items(), key=lambda peer: peer[1]),
    )


def print_table(workloads):
    """Print the table, and return its rows."""
    print("| workload | by hand | goerr | chained | fastest peer | times as fast | aim | chained |")
    print("|---|--:|--:|--:|---|--:|--:|--:|")
    rows = []
    for row in map(measure, workloads):
        chained = (
            (f"{row.chained:,.0f}", f"{row.peer_time / row.chained:.2f}")
            if row.chained
            else ("", "")
        )
        print(
            f"| {row.title} | {row.by_hand:,.0f} | {row.goerr:,.0f} | {chained[0]} "
            f"| {row.peer} {row.peer_time:,.0f} | **{row.speedup:.2f}** "
            f"| {row.aim or ''} | {chained[1]} |"
        )
        rows.append(row)
    return rows


def report(word=""):
    """Print the tables, and return their rows."""
    rows = []
    for workloads in ((*WORKLOADS, Transfers), PANICS):
        rows += print_table([workload for workload in workloads if word in workload.title])
        print()
    return rows


if __name__ == "__main__":
    report(*sys.argv[1:])
