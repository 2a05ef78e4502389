"""Compare goroutines with what they are built on: `python -m benchmarks.goroutines`.

Every task awaits `asyncio.sleep(0)` once, so all are alive together and nearly all of the cost
is overhead. The same goes for threads, except in the rows that say what each call does. Time is
on the wall clock, the best of several rounds in which the two sides take turns. Memory is the
peak that `tracemalloc` sees in a round of its own.

The status is 1 if `go` takes more than 1.5 times the time of bare asyncio, a group more than
1.25 times that of its peer, tasks more than twice the memory, or if the memory of a map grows
with its input.
"""

import asyncio
import gc
import sys
import threading
import time
import tracemalloc
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from goerr import Group, go

SIZES = 10_000, 100_000
ROUNDS = 5
GO_LIMIT, GROUP_LIMIT, MEMORY_LIMIT = 1.5, 1.25, 2.0
THREADS = 8
BLOCK = bytes(1 << 20)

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


def wait_briefly(item: int) -> int:
    time.sleep(0.001)
    return item


def checksum(item: int) -> int:
    return zlib.crc32(BLOCK, item)


def with_map(fn: Callable[[int], int], count: int) -> None:
    with Group(limit=THREADS) as group:
        sum(group.map(fn, range(count)))


def with_pool_map(fn: Callable[[int], int], count: int) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        sum(pool.map(fn, range(count)))


def with_slow_first_item(count: int) -> None:
    def work(item: int) -> int:
        if item == 0:
            time.sleep(1)  # Long enough for the others to run far ahead, if they could.
        return item

    with Group(limit=THREADS) as group:
        sum(group.map(work, range(count)))


def seconds(workload: Workload, count: int) -> float:
    gc.collect()
    start = time.perf_counter()
    workload(count)
    return time.perf_counter() - start


def peak_bytes(workload: Workload, count: int) -> int:
    gc.collect()
    tracemalloc.start()
    workload(count)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(
    name: str, ours: Workload, bare: Workload, count: int, limit: float, *, memory: bool
) -> bool:
    """Print one row, and report whether it is within its limits."""
    rounds = [(seconds(ours, count), seconds(bare, count)) for _ in range(ROUNDS)]
    our_time, bare_time = (min(side) / count * 1e6 for side in zip(*rounds, strict=True))
    is_within = our_time <= bare_time * limit
    cells = [name, f"{count:,}", f"{our_time:.1f}", f"{bare_time:.1f}"]
    cells.append(f"{our_time / bare_time:.2f}x")
    if memory:
        our_size, bare_size = (peak_bytes(side, count) / count for side in (ours, bare))
        is_within &= our_size <= bare_size * MEMORY_LIMIT
        cells += f"{our_size:.0f}", f"{bare_size:.0f}", f"{our_size / bare_size:.2f}x"
    else:
        cells += "", "", ""
    print(f"| {' | '.join(cells)} |", flush=True)
    return is_within


def report_speed() -> bool:
    print("| goerr / bare | count | µs | bare µs | time | bytes | bare bytes | memory |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    far = far_down("go(nap)"), far_down("asyncio.create_task(nap())")
    results = [
        compare(name, ours, bare, count, limit, memory=True)
        for name, ours, bare, limit in [
            ("`go` / `create_task`", with_go, with_create_task, GO_LIMIT),
            ("the same on line 2,000", *far, GO_LIMIT),
            ("`Group` / `TaskGroup`", with_group, with_task_group, GROUP_LIMIT),
        ]
        for count in SIZES
    ]
    # The memory of threads is only a measure of how far the queue got ahead.
    name = f"`Group(limit={THREADS})` / `ThreadPoolExecutor({THREADS})`"
    sides = with_thread_group, with_thread_pool
    results.append(compare(name, *sides, SIZES[0], GROUP_LIMIT, memory=False))
    for name, fn, count in [
        ("`group.map` / `ThreadPoolExecutor.map`", abs, SIZES[0]),
        ("the same, each call a checksum of 1 MiB", checksum, 1_000),
        ("the same, each call a wait of 1 ms", wait_briefly, 1_000),
    ]:
        sides = partial(with_map, fn), partial(with_pool_map, fn)
        results.append(compare(name, *sides, count, GROUP_LIMIT, memory=False))
    return all(results)


def report_map_memory() -> bool:
    print("| `group.map` whose first item is the slowest: items | peak KiB |")
    print("|--:|--:|")
    peaks = []
    for count in 1_000, 1_000_000:
        peaks.append(peak_bytes(with_slow_first_item, count))
        print(f"| {count:,} | {peaks[-1] / 1024:.0f} |", flush=True)
    return peaks[1] < 2 * peaks[0]


def report() -> int:
    is_fast = report_speed()
    print()
    return int(not (report_map_memory() and is_fast))


if __name__ == "__main__":
    sys.exit(report())
