"""Crash at a random moment, while other goroutines write lines and start workers.

The argument is the seed. The program ends with the status of the process that crashed.
"""

import asyncio
import atexit
import itertools
import multiprocessing
import os
import random
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

from goerr import defer, go, gofunc, panic, run

PLACES = ("thread", "task", "main", "async main")
PROCESSES = ("parent", "os.fork", "multiprocessing")

seed = int(sys.argv[1])
choices = random.Random(seed)
place, process = PLACES[seed % len(PLACES)], PROCESSES[seed % len(PROCESSES)]
forking = multiprocessing.get_context("fork")


def write_lines():
    for number in itertools.count():
        ledger.write(f"line {number}\n")
        time.sleep(0.0002)


def use_pools(make_pool):
    with suppress(Exception):  # The crash stops the workers, and this goroutine may notice.
        while True:
            with make_pool(2) as pool:
                list(pool.map(time.sleep, [0.005] * 4))


@gofunc
def crash(delay):
    defer(int)
    time.sleep(delay)
    panic("boom")


async def crash_async(delay):
    await asyncio.sleep(delay)
    crash(0)


async def start_tasks(delays):
    await asyncio.gather(*[go(crash_async, delay) for delay in delays])


def crash_somewhere():
    make_pool = choices.choice([None, forking.Pool, lambda n: ProcessPoolExecutor(n, forking)])
    if make_pool is not None:
        go(use_pools, make_pool)
    first = choices.uniform(0, 0.06)
    delays = [first + choices.uniform(0, 0.002) for _ in range(choices.randint(1, 4))]
    # `multiprocessing` catches what leaves `run` in its child, so there only `go` crashes.
    start = run if process != "multiprocessing" else lambda *call: go(run, *call).result()
    if place == "thread":
        [go(crash, delay) for delay in delays][-1].result()
    elif place == "task":
        run(start_tasks, delays)
    else:
        for delay in delays[1:]:
            go(crash, delay)
        start(crash if place == "main" else crash_async, first)


def status_of_child():
    time.sleep(choices.uniform(0, 0.02))
    if process == "multiprocessing":
        child = forking.Process(target=crash_somewhere)
        child.start()
        child.join()
        return child.exitcode
    if (pid := os.fork()) == 0:
        crash_somewhere()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


ledger = open("ledger.txt", "w")  # noqa: SIM115
ledger.write("opened\n")
atexit.register(ledger.write, "atexit\n")
go(write_lines)
if process == "parent":
    crash_somewhere()
else:
    sys.exit(status_of_child())
