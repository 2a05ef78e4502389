"""Many defers, many panics and a full stack."""

import gc
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import product
from traceback import walk_stack

import pytest

from goerr import catch, defer, enter, errors, gofunc, panic, recover, scope
from tests.core.counting import count_lines
from tests.core.forms import in_scopes
from tests.support import contexts, fail, finish, run_program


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


@in_scopes
def test_three_thousand_defers_that_all_fail_lose_no_error(form):
    failures = [ValueError(number) for number in range(3_000)]

    @form
    def work():
        for failure in failures:
            defer(fail, failure)

    with pytest.raises(ValueError) as caught:
        work()
    assert contexts(caught.value) == failures


@in_scopes
def test_recovered_panics_leave_memory_flat_with_gc_off(form, no_gc):
    @form
    def work(number):
        defer(lambda: recover())
        panic(number)

    work(0)
    before = sys.getallocatedblocks()
    for number in range(5_000):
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


@pytest.fixture
def short_stack():
    """Bring the recursion limit closer, as every level of an overflow takes time."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(lowered := len(list(walk_stack(sys._getframe()))) + 200)
    yield
    assert sys.getrecursionlimit() == lowered
    sys.setrecursionlimit(limit)


def nested(depth, action):
    return nested(depth - 1, action) if depth else action()


@pytest.mark.untraced
@pytest.mark.parametrize("offset", range(4))
@pytest.mark.usefixtures("short_stack")
class TestAtRecursionError:
    """`offset` shifts the stack, so that the limit falls on each frame in turn."""

    def overflow(self, offset, action):
        with pytest.raises(RecursionError):
            nested(offset, action)

    def test_builtin_cleanups_run(self, offset):
        tally = [0]

        @gofunc
        def first():
            defer(tally.append, "undone")
            tally[0] += 1
            second()

        def second():
            first()

        self.overflow(offset, first)
        assert tally[0] == len(tally) - 1

    def test_a_lock_that_the_deepest_frame_took_is_released(self, offset, path):
        lock = threading.RLock()

        @gofunc
        def descend():
            lock.acquire()
            defer(lock.release)
            descend()

        self.overflow(offset, descend)
        # Chained, `defer` is itself a call, for which the deepest frame may have no room.
        assert lock._recursion_count() <= (path == "chained")

    def test_python_cleanups_run(self, offset):
        registered, ran = [], []

        @gofunc
        def descend():
            defer(lambda: ran.append(0))
            registered[:0] = [0]
            descend()

        self.overflow(offset, descend)
        # The deepest `defer` may have raised, after it had recorded its call.
        assert ran in (registered, [*registered, 0])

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

    @pytest.mark.parametrize("in_a_loop", [False, True])
    def test_they_also_run_if_the_deepest_frame_catches_the_error(self, offset, in_a_loop):
        registered, ran = [], []

        @gofunc
        def converts():
            defer(lambda: ran.append(0))
            registered[:0] = [0]
            try:
                converts()
            except RecursionError:
                raise ValueError from None

        @gofunc
        def returns():
            for _ in "1":
                defer(lambda: ran.append(0))
            registered[:0] = [0]
            try:  # noqa: SIM105 (`suppress` needs a frame of its own.)
                returns()
            except RecursionError:
                pass

        with suppress(ValueError):
            nested(offset, returns if in_a_loop else converts)
        assert registered
        assert ran in (registered, [*registered, 0])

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


@pytest.mark.untraced
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")  # The deepest cannot start.
@in_scopes
@pytest.mark.parametrize("depth", [0, 5])
def test_at_recursion_error_a_call_has_the_room_that_finally_would_have(form, depth, short_stack):
    """Each level checks for just the room that its cleanup needs, and no more."""
    held = []
    # No `with` can match `finally`: a block's calls are made under `__exit__` and the unwinder.
    room = 1 + depth + 2 * form.is_block

    def give_back():
        nested(depth, int)
        del held[0]

    def with_finally():
        nested(room, int)
        try:
            held[:0] = [0]
            with_finally()
        finally:
            give_back()

    @form
    def with_defer():
        nested(room, int)
        defer(give_back)
        held[:0] = [0]
        with_defer()

    for descend, offset in product([with_finally, with_defer], range(4)):
        with pytest.raises(RecursionError):
            nested(offset, descend)
        assert held == [], (descend, offset)


@pytest.mark.untraced
@in_scopes
@pytest.mark.parametrize(
    "again",
    [
        pytest.param(panic, id="the same"),
        pytest.param(lambda value: panic(OSError()), id="another"),
        pytest.param(lambda value: panic(errors.wrap(value, "level")), id="wrapped"),
    ],
)
@pytest.mark.usefixtures("no_gc")  # Collecting an earlier test's panic would change the counts.
def test_a_panic_raised_anew_in_each_nested_frame_costs_the_same_in_each(form, again):
    @form
    def descend(depth):
        defer(lambda: again(recover()))
        descend(depth - 1) if depth else fail(KeyError())

    def cost(depth):
        return count_lines(lambda: catch(descend, depth))

    cost(1)  # The first call may have more to do.
    shallow, middle, deep = cost(10), cost(50), cost(90)
    assert deep - middle <= (middle - shallow) * 1.05


@in_scopes
def test_calls_run_at_memory_error_and_it_can_be_recovered(form):
    seen = []

    @form
    def work():
        defer(lambda: seen.append(type(recover())))
        defer(seen.append, "ran")
        bytearray(sys.maxsize)

    work()
    assert seen == ["ran", MemoryError]


@pytest.mark.untraced
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
@pytest.mark.parametrize("megabytes", [4, 11])
def test_a_lock_is_released_when_memory_really_runs_out(tmp_path, megabytes):
    source = """
        import os, resource, sys, threading
        from goerr import defer, gofunc

        @gofunc
        def fill(limit):
            lock.acquire()
            defer(lock.release)
            rows = []
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
            while True:
                rows.append([0] * 10)

        lock = threading.Lock()
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        try:
            fill(used + (int(sys.argv[1]) << 20))
        except MemoryError:
            os._exit(41 if lock.locked() else 40)
    """
    # The free-threaded allocator would otherwise have reserved a gigabyte to fill first.
    finished = run_program(tmp_path, source, megabytes, MIMALLOC_ARENA_RESERVE="0")
    assert finished.returncode == 40, finished.stderr
