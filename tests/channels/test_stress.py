"""Nothing is lost or repeated, among many senders and receivers that time out and are cancelled.

For more seeds than the suite runs: python -m tests.channels.test_stress 500
"""

import asyncio
import itertools
import random
import sys
import threading
from collections import Counter
from contextlib import suppress

import pytest

from goerr import Chan, ChanClosed, Group, Panic
from tests.channels.helpers import until
from tests.support import path as path

ITEMS = 600
TIMEOUTS = None, None, 0, 1e-5, 2e-4


class Trial:
    """Threads and the tasks of three loops share one channel, which is closed under them."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.ch = Chan(self.rng.choice([0, 0, 1, 2, 7]))
        self.sent = []  # Each `(sender, number)` whose send returned.
        self.received = []  # One list for each receiver.
        self.mishaps = []
        self.senders = itertools.count()

    def new_rng(self):
        return random.Random(self.rng.random())

    def new_log(self):
        self.received.append(log := [])
        return log

    def send(self, rng, sender):
        with suppress(Panic):
            for number in itertools.count():
                try:
                    self.ch.send((sender, number), timeout=rng.choice(TIMEOUTS))
                    self.sent.append((sender, number))
                except TimeoutError:
                    self.mishaps.append("timeout")

    def receive(self, rng, log):
        with suppress(ChanClosed):
            while True:
                with suppress(TimeoutError):
                    log.append(self.ch.recv(timeout=rng.choice(TIMEOUTS)))

    async def send_async(self, rng, sender):
        with suppress(Panic):
            for number in itertools.count():
                with self.surviving_mishaps():
                    async with asyncio.timeout(rng.choice(TIMEOUTS)):
                        await self.ch.send_async((sender, number), timeout=rng.choice(TIMEOUTS))
                        self.sent.append((sender, number))
                    await asyncio.sleep(0)

    async def receive_async(self, rng, log):
        with suppress(ChanClosed):
            while True:
                with self.surviving_mishaps():
                    async with asyncio.timeout(rng.choice(TIMEOUTS)):
                        log.append(await self.ch.recv_async(timeout=rng.choice(TIMEOUTS)))
                    await asyncio.sleep(0)

    def surviving_mishaps(self):
        mishaps = self.mishaps

        class Survivor:
            def __enter__(self):
                pass

            def __exit__(self, kind, error, traceback):
                if kind is asyncio.CancelledError and error.args == ("at random",):
                    mishaps.append("cancellation")
                    return asyncio.current_task().uncancel() == 0
                return kind is TimeoutError

        return Survivor()

    async def run_loop(self, rng, stop_at):
        """Cancel tasks at random. On returning, `asyncio.run` cancels the rest and closes."""
        jobs = [self.send_async(self.new_rng(), next(self.senders)) for _ in range(2)]
        jobs += [self.receive_async(self.new_rng(), self.new_log()) for _ in range(2)]
        tasks = [asyncio.create_task(job) for job in jobs]
        while len(self.sent) < stop_at and not all(task.done() for task in tasks):
            await asyncio.sleep(0)
            if rng.random() < 0.3 and not (task := rng.choice(tasks)).cancelling():
                task.cancel("at random")
        for task in tasks:
            if task.done() and not task.cancelled():
                task.result()

    def run_cancelled_threads(self):
        with Group() as group:
            group.go(self.send, self.new_rng(), next(self.senders))
            group.go(self.receive, self.new_rng(), self.new_log())
            until(lambda: len(self.sent) > ITEMS // 2)
            group.cancel()

    def run(self):
        with Group() as group:
            for _ in range(2):
                group.go(self.send, self.new_rng(), next(self.senders))
                group.go(self.receive, self.new_rng(), self.new_log())
            for stop_at in ITEMS // 3, float("inf"), float("inf"):
                group.go(asyncio.run, self.run_loop(self.new_rng(), stop_at))
            group.go(self.run_cancelled_threads)
            until(lambda: len(self.sent) > ITEMS or group.cancelled)
            self.ch.close()

    def check(self):
        assert len(self.ch) == 0
        assert sorted(itertools.chain(*self.received)) == sorted(self.sent)
        for log in self.received:
            latest = {}
            for sender, number in log:
                assert number > latest.get(sender, -1)
                latest[sender] = number


def run_trials(seeds):
    mishaps, interval = Counter(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for seed in seeds:
            trial = Trial(seed)
            trial.run()
            trial.check()
            mishaps.update(trial.mishaps, items=len(trial.sent))
    finally:
        sys.setswitchinterval(interval)
    return mishaps


@pytest.mark.usefixtures("no_goroutine_leaks")
def test_exactly_the_items_whose_send_returned_arrive_each_senders_in_order():
    mishaps = run_trials(range(8))
    assert mishaps["timeout"] and mishaps["cancellation"]


def test_a_burst_between_threads_that_never_time_out_loses_no_wake_up():
    def send(sender):
        together.wait()
        for number in range(1000):
            ch.send((sender, number))

    for size in 0, 1, 5:
        ch, together = Chan(size), threading.Barrier(3)
        with Group() as receivers:
            logs = [receivers.go(list, ch) for _ in range(3)]
            with ch, Group() as senders:
                for sender in range(3):
                    senders.go(send, sender)
        received = sorted(item for log in logs for item in log.result())
        assert received == list(itertools.product(range(3), range(1000)))


if __name__ == "__main__":
    print(run_trials(range(int(sys.argv[1]))))
