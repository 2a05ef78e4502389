"""Compare goroutines with what they are built on: `python -m benchmarks.goroutines`.

Every task awaits `asyncio.sleep(0)` once, so all are alive together and nearly all of the cost
is overhead. Time is the process's CPU time, the best of several rounds in which the two sides
take turns. Memory is the peak that `tracemalloc` sees in a round of its own.

The status is 1 if tasks take more than twice the time or memory of bare asyncio, or if the
thread group uses more threads than its limit.
"""

import asyncio
import gc
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from goerr import Group, go

SIZES = 10_000, 100_000
ROUNDS = 5
LIMIT = 2.0
THREADS = 8

Workload = Callable[[int], None]


async def nap() -> None:
    await asyncio.sleep(0)


def with_go(count: int) -> None:
    async def main() -> None:
        for task in [go(nap) for _ in range(count)]:
            await task

    asyncio.run(main())


def with_create_task(count: int) -> None:
    async def main() -> None:
        for task in [asyncio.create_task(nap()) for _ in range(count)]:
            await task

    asyncio.run(main())


def far_down(call: str) -> Workload:
    """Return a workload that makes `call` from line 2,000 of one function."""
    lines = ["tasks = []"] * 1998 + [
        f"for _ in range(count): tasks.append({call})",
        "for task in tasks: await task",
    ]
    made: dict[str, Any] = {}
    exec("\n    ".join(["async def main(count):", *lines]), globals(), made)
    return lambda count: asyncio.run(made["main"](count))


def with_group(count: int) -> None:
    async def main() -> None:
        async with Group() as group:
            for _ in range(count):
                group.go(nap)

    asyncio.run(main())


def with_task_group(count: int) -> None:
    async def main() -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(nap())

    asyncio.run(main())


def with_thread_group(count: int) -> None:
    threads = set()
    with Group(limit=THREADS) as group:
        for _ in range(count):
            group.go(lambda: threads.add(threading.get_ident()))
    if len(threads) > THREADS:
        sys.exit(f"the group used {len(threads)} threads")


def with_thread_pool(count: int) -> None:
    threads = set()
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(count):
            pool.submit(lambda: threads.add(threading.get_ident()))


def seconds(workload: Workload, count: int) -> float:
    gc.collect()
    start = time.process_time()
    workload(count)
    return time.process_time() - start


def peak_bytes(workload: Workload, count: int) -> int:
    gc.collect()
    tracemalloc.start()
    workload(count)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(name: str, ours: Workload, bare: Workload, count: int, *, memory: bool) -> float:
    """Print one row, and return its worst ratio."""
    rounds = [(seconds(ours, count), seconds(bare, count)) for _ in range(ROUNDS)]
    our_time, bare_time = (min(side) / count * 1e6 for side in zip(*rounds, strict=True))
    ratios: list[float] = [our_time / bare_time]
    cells = [name, f"{count:,}", f"{our_time:.1f}", f"{bare_time:.1f}", f"{ratios[0]:.2f}x"]
    if memory:
        our_size, bare_size = (peak_bytes(side, count) / count for side in (ours, bare))
        ratios.append(our_size / bare_size)
        cells += f"{our_size:.0f}", f"{bare_size:.0f}", f"{ratios[1]:.2f}x"
    else:
        cells += "", "", ""
    print(f"| {' | '.join(cells)} |", flush=True)
    return max(ratios)


def report() -> int:
    print("| goerr / bare | count | µs | bare µs | time | bytes | bare bytes | memory |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios = [
        compare(name, ours, bare, count, memory=True)
        for name, ours, bare in [
            ("`go` / `create_task`", with_go, with_create_task),
            ("the same on line 2,000", far_down("go(nap)"), far_down("asyncio.create_task(nap())")),
            ("`Group` / `TaskGroup`", with_group, with_task_group),
        ]
        for count in SIZES
    ]
    for count in SIZES:  # Their memory is only a measure of how far the queue got ahead.
        name = f"`Group(limit={THREADS})` / `ThreadPoolExecutor({THREADS})`"
        compare(name, with_thread_group, with_thread_pool, count, memory=False)
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(report())
