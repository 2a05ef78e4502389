"""The verbs bind lexically, and misuse is explained without losing a deferred call."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

import goerr
from goerr import UsageError, defer, defer_on_raise, enter, enter_async, gofunc, named_result, scope
from goerr import defer as later
from tests.core.forms import in_functions, in_scopes


def test_comprehensions_count_as_their_function():
    log = []

    @gofunc
    def work():
        [[defer(log.append, (a, b)) for b in "b"] for a in "a"]
        {defer(log.append, "set") and 0 for _ in "x"}
        values = {key: enter(nullcontext(1)) for key in enter(nullcontext("k"))}
        log.append(sum(n for n in enter(nullcontext([1, 2]))))
        return values

    assert work() == {"k": 1}
    assert log == [3, "set", ("a", "b")]


async def test_an_async_comprehension_counts_too():
    @gofunc
    async def work():
        return [await enter_async(nullcontext(n)) for n in range(2)]

    assert await work() == [0, 1]


def test_attributes_and_aliases_work():
    log, local_alias = [], defer

    @gofunc
    def work():
        goerr.defer(log.append, 1)
        later(log.append, 2)
        local_alias(log.append, 3)

    work()
    assert log == [3, 2, 1]


@pytest.mark.may_chain
def test_a_verb_used_as_a_value_or_imported_in_the_body_works():
    log = []

    @gofunc
    def as_a_value():
        list(map(defer, [log.append], [1]))

    @gofunc
    def imported():
        from goerr import defer as afterwards

        afterwards(log.append, 2)

    as_a_value(), imported(), gofunc(lambda: defer(log.append, 3))()
    assert log == [1, 2, 3]


def test_a_verb_that_arrives_at_run_time_is_never_dropped(path):
    log = []

    @gofunc
    def work(verb):
        verb(log.append, "ran")

    if path == "chained":
        work(defer)
        assert log == ["ran"]
    else:
        with pytest.raises(UsageError, match="by name"):
            work(defer)


def test_a_block_that_arrives_at_run_time_takes_the_verbs_inside_it():
    log = []

    @gofunc
    def work(block):
        with nullcontext(), block, nullcontext():
            defer(log.append, "deferred")
        log.append("after")

    work(scope()), work(nullcontext())
    assert log == ["deferred", "after", "after", "deferred"]


def helper():
    defer(print)


@pytest.mark.parametrize("where", ["helper", "lambda", "genexpr", "thread", "deferred"])
def test_nothing_attaches_to_a_callers_scope(where):
    log = []

    @gofunc
    def work():
        defer(log.append, "still ran")
        if where == "helper":
            helper()
        elif where == "lambda":
            (lambda: defer(print))()
        elif where == "genexpr":
            list(defer(print) for _ in "x")  # noqa: C400
        elif where == "deferred":
            defer(helper)
        else:
            enter(ThreadPoolExecutor()).submit(helper).result()

    name = where if where in ("lambda", "genexpr") else "helper"
    with pytest.raises(UsageError, match=rf"defer\(\) found no scope in .*{name}.*@gofunc"):
        work()
    assert log == ["still ran"]


def test_the_undecorated_original_does_not_borrow_the_scope():
    def original(again):
        defer(int)
        if again:
            original(False)

    with pytest.raises(UsageError):
        gofunc(original)(True)


async def test_a_child_task_or_an_awaited_helper_has_no_scope():
    async def child():
        defer(print)

    @gofunc
    async def work(start):
        defer(int)
        await start(child())

    for start in (asyncio.create_task, lambda coroutine: coroutine):
        with pytest.raises(UsageError, match="child"):
            await work(start)


@pytest.mark.parametrize("verb", [defer, defer_on_raise, enter, named_result])
def test_each_verb_needs_a_scope(verb):
    with pytest.raises(UsageError, match=rf"{verb.__name__}\(\) found no scope in test_each_verb"):
        verb(int)


def test_a_helper_that_a_block_calls_does_not_get_that_block():
    def helper():
        defer(int)

    with pytest.raises(UsageError, match=r"no scope in .*helper"), scope():
        helper()


class TestMisuse:
    """Each error names the function and the fix, and earlier defers still run."""

    @pytest.fixture
    def log(self):
        log = []
        yield log
        assert log == ["ran"]

    @pytest.mark.parametrize("site", ["slot", "loop", "expression", "on_raise"])
    @in_scopes
    def test_deferring_a_result(self, form, log, site):
        @form
        def careless():
            defer(log.append, "ran")
            if site == "slot":
                defer(None)
            elif site == "on_raise":
                defer_on_raise(None)
            while site == "loop":
                defer(None)
            return [defer(None)]

        with pytest.raises(UsageError, match=r"careless.*NoneType.*\(f\.close\) or"):
            careless()

    @in_scopes
    def test_deferring_a_coroutine_object(self, form, log):
        @form
        def careless():
            defer(log.append, "ran")
            defer(asyncio.sleep(0))

        with pytest.raises(UsageError, match="got coroutine"):
            careless()

    @pytest.mark.parametrize("panics", [False, True])
    def test_an_async_function_in_a_sync_scope(self, log, panics):
        @gofunc
        def careless():
            defer(log.append, "ran")
            defer(asyncio.sleep, 0)
            if panics:
                raise KeyError

        with pytest.raises(UsageError, match=r"careless deferred sleep.*async with scope"):
            careless()

    @in_scopes
    def test_a_generator_function(self, form, log):
        def cleanup():
            yield

        @form
        def careless():
            defer(log.append, "ran")
            defer(cleanup)
            defer(lambda: cleanup())  # A generator that is merely returned is a stray value.

        with pytest.raises(UsageError, match=r"careless deferred .*cleanup, a generator"):
            careless()

    @in_functions
    def test_a_second_named_result(self, form, log):
        @form
        def careless():
            defer(log.append, "ran")
            for number in range(2):
                named_result(number)

        with pytest.raises(UsageError, match=r"twice in one call of .*careless"):
            careless()

    def test_a_named_result_in_a_block(self, log):
        with pytest.raises(UsageError, match=r"in_a_block.*before the block"), scope():
            defer(log.append, "ran")
            named_result(0)

    @pytest.mark.parametrize(
        ("thing", "fix"),
        [(asyncio.Lock(), "await enter_async"), (threading.RLock, "Call it"), (1, "thing.close")],
    )
    @in_scopes
    def test_entering_what_is_no_context_manager(self, form, log, thing, fix):
        @form
        def careless():
            defer(log.append, "ran")
            enter(thing)

        with pytest.raises(UsageError, match=rf"careless needs a context manager.*{fix}"):
            careless()

    async def test_entering_a_sync_manager_asynchronously(self, log):
        @gofunc
        async def careless():
            defer(log.append, "ran")
            await enter_async(threading.Lock())

        with pytest.raises(UsageError, match=r"careless.*`enter\(manager\)`"):
            await careless()

    async def test_enter_async_in_a_sync_block(self, log):
        lock = asyncio.Lock()
        with pytest.raises(UsageError, match="async with scope"), scope():
            defer(log.append, "ran")
            await enter_async(lock)
        assert not lock.locked()

    def test_entering_one_scope_twice_at_once(self, log):
        block = scope()
        with pytest.raises(UsageError, match="already open"), block:
            defer(log.append, "ran")
            with block:
                pass
