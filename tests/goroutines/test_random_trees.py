"""Random trees of groups that fail, time out and are cancelled at random points."""

import asyncio
import random
import traceback

import pytest

from goerr import Group, defer, goexit, gofunc
from tests.goroutines.helpers import turns

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


class Ledger:
    """Accounts for each child and each failure of one tree."""

    def __init__(self):
        self.alive = set()  # Paths from the root.
        self.raised, self.delivered, self.violations = [], [], []

    def fail(self, where):
        self.raised.append(name := f"<failure at {where} #{len(self.raised)}>")
        raise KeyError(name)

    def deliver(self, exception):
        pending, seen = [exception], []
        while pending:  # Also the contexts that a cause hides from the printout.
            if (link := pending.pop()) is not None and link not in seen:
                seen.append(link)
                pending += link.__context__, link.__cause__
                self.delivered += traceback.format_exception_only(link)

    def block_ended(self, where):
        self.violations += [p for p in self.alive.copy() if p != where and p.startswith(where)]

    def check(self, seed):
        assert not self.alive and not self.violations, seed
        delivered = "".join(self.delivered)
        assert [name for name in self.raised if name not in delivered] == [], seed


def build(ledger):
    """Return the sync and the async node. What a node does depends only on its path."""

    def choose_group(rng):
        on_error = ledger.deliver if rng.random() < 0.2 else None
        return Group(rng.choice([None, None, 1, 2]), on_error)

    def act(rng, where, group):
        roll = rng.random()
        if roll < 0.12:
            ledger.fail(where)
        elif roll < 0.2 and group is not None:
            group.cancel()
        elif roll < 0.23:
            goexit()

    @gofunc
    def thread(where, parent):
        rng = random.Random(where)
        ledger.alive.add(where)
        defer(ledger.alive.remove, where)
        if rng.random() < 0.1:
            defer(ledger.fail, where)
        defer(ledger.block_ended, where)
        with choose_group(rng) as group:
            for n in range(rng.randrange(4) if where.count("/") < 4 else 0):
                group.go(thread, f"{where}{n}/", group)
            parent.sleep(rng.choice([0, 0, 0.001]))
            act(rng, where, rng.choice([parent, group]))

    @gofunc
    async def task(where, parent):
        rng = random.Random(where)
        ledger.alive.add(where)
        defer(ledger.alive.remove, where)
        defer(turns, rng.randrange(3))
        if rng.random() < 0.1:
            defer(ledger.fail, where)
        defer(ledger.block_ended, where)
        try:
            async with asyncio.timeout(None) as timeout, choose_group(rng) as group:
                for n in range(rng.randrange(5) if where.count("/") < 4 else 0):
                    kind = thread if rng.random() < 0.15 else task
                    handle = group.go(kind, f"{where}{n}/", group)
                    await turns(rng.randrange(3))
                    if rng.random() < 0.1:
                        handle.cancel()
                    if rng.random() < 0.1 and not timeout.expired():
                        timeout.reschedule(0)
                await turns(rng.randrange(4))
                act(rng, where, rng.choice([parent, group]))
        except TimeoutError as expired:
            ledger.deliver(expired)

    return thread, task


def test_no_task_outlives_its_group_and_no_failure_is_lost(on_loop):
    async def main():
        failures = 0
        for seed in range(60):
            ledger = Ledger()
            try:
                async with Group() as group:
                    group.go(build(ledger)[1], f"{seed}/", None)
            except KeyError as failure:
                ledger.deliver(failure)
            ledger.check(seed)
            assert asyncio.current_task().cancelling() == 0
            failures += len(ledger.raised)
        return failures

    assert on_loop(main) > 20


def test_no_thread_outlives_its_group_and_no_failure_is_lost():
    failures = 0
    for seed in range(60):
        ledger = Ledger()
        try:
            with Group() as group:
                group.go(build(ledger)[0], f"{seed}/", group)
        except KeyError as failure:
            ledger.deliver(failure)
        ledger.check(seed)
        failures += len(ledger.raised)
    assert failures > 10
