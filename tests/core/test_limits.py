"""Many defers, many panics and a full stack."""

import gc
import sys
from contextlib import contextmanager

import pytest

from goerr import defer, enter, gofunc, panic, recover, scope
from tests.support import contexts, fail, finish


@pytest.mark.parametrize("panics", [False, True])
def test_a_hundred_thousand_defers_all_run(panics):
    log = []

    @gofunc
    def work():
        defer(lambda: recover())
        for number in range(100_000):
            defer(log.append, number)
        if panics:
            panic("boom")

    work()
    assert log == list(reversed(range(100_000)))


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_three_thousand_defers_that_all_fail_lose_no_error(kind):
    errors = [ValueError(number) for number in range(3_000)]

    @gofunc
    def sync():
        for error in errors:
            defer(fail, error)

    @gofunc
    async def asynchronous():
        for error in errors:
            defer(fail, error)

    with pytest.raises(ValueError) as caught:
        sync() if kind == "sync" else finish(asynchronous())
    assert contexts(caught.value) == errors


def test_recovered_panics_leave_memory_flat_with_gc_off(no_gc):
    @gofunc
    def work(number):
        defer(lambda: recover())
        panic(number)

    work(0)
    before = sys.getallocatedblocks()
    for number in range(200_000):
        work(number)
    assert sys.getallocatedblocks() - before < 1_000
    assert gc.collect() < 100


def test_a_recursion_error_leaves_the_limit_alone():
    limits, limit = [], sys.getrecursionlimit()

    def descend():
        descend()

    with pytest.raises(RecursionError), scope():
        defer(lambda: limits.append(sys.getrecursionlimit()))
        descend()
    assert limits == [limit]


def nested(depth, action):
    return nested(depth - 1, action) if depth else action()


@pytest.mark.untraced
@pytest.mark.parametrize("offset", range(4))
class TestAtRecursionError:
    """`offset` shifts the stack, so that the limit falls on each frame in turn."""

    @pytest.fixture(autouse=True)
    def limit_is_restored(self):
        limit = sys.getrecursionlimit()
        yield
        assert sys.getrecursionlimit() == limit

    def overflow(self, offset, action):
        with pytest.raises(RecursionError):
            nested(offset, action)

    def test_builtin_cleanups_run(self, offset):
        count = [0]

        @gofunc
        def first():
            defer(count.append, "undone")
            count[0] += 1
            second()

        def second():
            first()

        self.overflow(offset, first)
        assert count[0] == len(count) - 1

    def test_python_cleanups_run(self, offset):
        registered, ran = [], []

        @gofunc
        def descend():
            defer(lambda: ran.append(0))
            registered[:0] = [0]
            descend()

        self.overflow(offset, descend)
        assert ran == registered

    @pytest.mark.parametrize("depth", [0, 1, 2, 3, 8])
    @pytest.mark.parametrize("form", ["function", "coroutine", "block"])
    def test_what_could_be_acquired_is_released(self, offset, depth, form):
        held = []

        @contextmanager
        def resource():
            nested(depth, lambda: held.append(0))
            try:
                yield
            finally:
                nested(depth, lambda: held.pop())

        @gofunc
        def function():
            enter(resource())
            function()

        @gofunc
        async def coroutine():
            enter(resource())
            await coroutine()

        def block():
            with scope():
                enter(resource())
                block()

        start = {"function": function, "coroutine": lambda: finish(coroutine()), "block": block}
        with pytest.raises(RecursionError) as caught:  # Holds the generators, unfinalized.
            nested(offset, start[form])
        assert held == [], caught

    def test_no_handler_mistakes_it_for_a_success(self, offset):
        outcomes = []

        def handler():
            value = recover()
            outcomes[:0] = [value is None]
            if value is not None:
                raise value

        @gofunc
        def descend():
            defer(handler)
            descend()

        self.overflow(offset, descend)
        assert outcomes
        assert not any(outcomes)

    def test_it_can_be_recovered(self, offset):
        seen = []

        @gofunc
        def descend():
            defer(int)
            descend()

        with scope():
            defer(lambda: seen.append(type(recover())))
            nested(offset, descend)
        assert seen == [RecursionError]
