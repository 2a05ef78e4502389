"""Compare `Chan` with the queues that it replaces: `python -m benchmarks.channels`.

Producers send numbers to one consumer, which does nothing with them, so all of the cost is the
channel's. `Chan` runs in a `Group`, as it does in a program. Time is on the wall clock, the
median of several rounds in which the contenders take turns. Size 0 means unbounded to every
peer but anyio, so they have no such row.

The status is 1 if a row falls below its floor.
"""

import asyncio
import gc
import queue
import statistics
import sys
import time
from functools import partial

import anyio
import culsans
import janus

from goerr import Chan, Group

SIZES = 0, 2, 100
PRODUCERS = 1, 4
ROUNDS = 7


def produce(send, count):
    for item in range(count):
        send(item)


def consume(receive, count):
    for _ in range(count):
        receive()


async def produce_async(send, count):
    for item in range(count):
        await send(item)


async def consume_async(receive, count):
    for _ in range(count):
        await receive()


def between_threads(make, size, producers, count):
    send, receive = make(size)
    with Group() as group:
        group.go(consume, receive, count)
        for _ in range(producers):
            group.go(produce, send, count // producers)


def into_a_task(producer, make, size, producers, count):
    async def main():
        send, receive, *cleanups = make(size)
        async with Group() as group:
            group.go(consume_async, receive, count)
            for _ in range(producers):
                group.go(producer, send, count // producers)
        for cleanup in cleanups:
            cleanup()

    asyncio.run(main())


def ends(kind, send, receive):
    def make(size):
        channel = kind(size)
        return getattr(channel, send), getattr(channel, receive)

    return make


def anyio_ends(size):
    sender, receiver = anyio.create_memory_object_stream(size)
    return sender.send, receiver.receive, sender.close, receiver.close


def two_sided_ends(kind, size):
    channel = kind(size)
    return channel.sync_q.put, channel.async_q.get


# The name, how to run it, the floor, then `Chan` and its peers.
WORKLOADS = [
    (
        "between threads",
        between_threads,
        1.5,
        ends(Chan, "send", "recv"),
        {"`queue.Queue`": ends(queue.Queue, "put", "get")},
    ),
    (
        "between tasks",
        partial(into_a_task, produce_async),
        1.0,
        ends(Chan, "send_async", "recv_async"),
        {"`asyncio.Queue`": ends(asyncio.Queue, "put", "get"), "anyio": anyio_ends},
    ),
    (
        "thread to task",
        partial(into_a_task, produce),
        2.0,
        ends(Chan, "send", "recv_async"),
        {
            "janus": partial(two_sided_ends, janus.Queue),
            "culsans": partial(two_sided_ends, culsans.Queue),
        },
    ),
]


def nanoseconds_per_item(run, contenders, size, producers):
    count = 20_000 if size == 100 else 2_000
    rounds = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, make in contenders.items():
            gc.collect()
            start = time.perf_counter()
            run(make, size, producers, count)
            rounds[name].append((time.perf_counter() - start) / count * 1e9)
    return {name: statistics.median(times) for name, times in rounds.items()}


def report(workloads=WORKLOADS):
    print("| `Chan` | size | producers | ns an item | peers, ns | times as fast as the fastest |")
    print("|---|--:|--:|--:|---|--:|")
    is_too_slow = False
    for title, run, floor, ours, all_peers in workloads:
        for size in SIZES:
            peers = {name: make for name, make in all_peers.items() if size or name == "anyio"}
            for producers in PRODUCERS:
                times = nanoseconds_per_item(run, {"ours": ours, **peers}, size, producers)
                our_time = times.pop("ours")
                ratio = min(times.values()) / our_time if times else None
                is_too_slow |= ratio is not None and ratio < floor
                theirs = ", ".join(f"{name} {time:,.0f}" for name, time in times.items())
                cells = title, size, producers, f"{our_time:,.0f}", theirs, ratio and f"{ratio:.1f}"
                print("|", " | ".join("" if c is None else str(c) for c in cells), "|", flush=True)
    return int(is_too_slow)


if __name__ == "__main__":
    sys.exit(report())
