"""Time several contenders in turns, so that a noisy moment hits them all alike."""

import asyncio
import inspect
import time
from itertools import repeat

ROUNDS = 40
SECONDS_PER_TURN = 0.003


def best_times(contenders):
    """Return each contender's best time for one call, in nanoseconds."""
    if any(map(_is_async, contenders.values())):
        return asyncio.run(_best_times(contenders, _await_many))
    rounds = _best_times(contenders, _call_many)
    try:
        rounds.send(None)  # Sync code is timed with no event loop running.
    except StopIteration as finished:
        return finished.value


async def _best_times(contenders, many):
    counts = {}
    for name, fn in contenders.items():
        await many(fn, 3)
        counts[name] = max(1, int(SECONDS_PER_TURN / (await many(fn, 10) / 10)))
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, fn in contenders.items():
            best[name] = min(best[name], await many(fn, counts[name]) / counts[name] * 1e9)
    return best


def _is_async(fn):
    return inspect.iscoroutinefunction(fn)


async def _call_many(fn, count):
    # A new copy for each contender, or they would share one call site's specialization.
    loop = _LOOPS[inspect.isgeneratorfunction(fn)]
    loop = type(loop)(loop.__code__.replace(), globals())
    start = time.perf_counter()
    loop(fn, count)
    return time.perf_counter() - start


async def _await_many(fn, count):
    start = time.perf_counter()
    for _ in repeat(None, count):
        await fn()
    return time.perf_counter() - start


def _call(fn, count):
    for _ in repeat(None, count):
        fn()


def _exhaust(fn, count):
    for _ in repeat(None, count):
        for _ in fn():
            pass


_LOOPS = _call, _exhaust
