"""Time each workload for goerr on both paths, by hand, and for the peers."""

import os
from typing import NamedTuple
from unittest import mock

from benchmarks.timing import best_times
from benchmarks.workloads import WORKLOADS
from goerr import gofunc
from goerr.runtime import defer_mode

PEERS = ("ExitStack", "AsyncExitStack", "deferral", "deferrer", "quattro", "returns")


class Row(NamedTuple):
    title: str
    target: float | None
    by_hand: float
    goerr: float
    chained: float | None
    peers: dict[str, float]

    @property
    def speedup(self):
        return min(self.peers.values()) / self.goerr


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
    times = best_times(contenders)
    own = times.pop("by hand"), times.pop("goerr"), times.pop("chained", None)
    return Row(workload.title, workload.target, *own, times)


def report():
    """Print the table, and return its rows."""
    print("| workload | by hand | goerr | chained | peers | times as fast | target |")
    print("|---|--:|--:|--:|---|--:|--:|")
    rows = []
    for row in map(measure, WORKLOADS):
        fastest_first = sorted(row.peers.items(), key=lambda peer: peer[1])
        peers = ", ".join(f"{name} {time:,.0f}" for name, time in fastest_first)
        chained = f"{row.chained:,.0f}" if row.chained else ""
        print(
            f"| {row.title} | {row.by_hand:,.0f} | {row.goerr:,.0f} | {chained} | {peers} "
            f"| **{row.speedup:.1f}** | {row.target or ''} |"
        )
        rows.append(row)
    return rows


if __name__ == "__main__":
    report()
