"""Time several contenders in turns, so that a noisy moment hits them all alike."""

import asyncio
import inspect
import time
from functools import cache
from itertools import repeat

ROUNDS = 40
SECONDS_PER_TURN = 0.003


def best_times(contenders, *arguments):
    """Return each contender's best time for one call, in nanoseconds. It may raise `ValueError`."""
    is_async = any(map(inspect.iscoroutinefunction, contenders.values()))
    rounds = _best_times(contenders, arguments, is_async)
    if is_async:
        return asyncio.run(rounds)
    try:
        rounds.send(None)  # Sync code is timed with no event loop running.
    except StopIteration as finished:
        return finished.value


async def _best_times(contenders, arguments, is_async):
    @cache
    def loop_for(fn):
        return _new_loop(fn, len(arguments), is_async)

    async def seconds_each(fn, count):
        start = time.perf_counter()
        await loop_for(fn)(fn, count, *arguments)
        return (time.perf_counter() - start) / count

    counts = {}
    for name, fn in contenders.items():
        await seconds_each(fn, 3)
        counts[name] = max(1, int(SECONDS_PER_TURN / await seconds_each(fn, 10)))
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, fn in contenders.items():
            best[name] = min(best[name], await seconds_each(fn, counts[name]) * 1e9)
    return best


_LOOP = """
async def loop(fn, count, {names}):
    for _ in repeat(None, count):
        try:
            {use}
        except ValueError:
            pass
"""


def _new_loop(fn, arity, is_async):
    """Compile a loop for one contender. A shared one would be specialized for only one of them."""
    names = ", ".join(f"argument{number}" for number in range(arity))
    use = f"fn({names})"
    if is_async:
        use = f"await {use}"
    elif inspect.isgeneratorfunction(fn):
        use = f"for _ in {use}: pass"
    namespace = {"repeat": repeat}
    exec(_LOOP.format(names=names, use=use), namespace)
    return namespace["loop"]
