"""A generator's defers run when it ends, wherever that happens, and never at a `yield`."""

import asyncio
import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from goerr import defer, gofunc, panic, recover, scope
from tests.support import fail, finish


class Holder:
    pass


@pytest.fixture(params=["gofunc", "block"])
def counter(request):
    """A generator function that defers once before each of two yields."""

    @gofunc
    def decorated(log, keep=None):
        defer(lambda keep: log.append("first"), keep)
        yield 1
        defer(log.append, "second")
        yield 2

    def with_a_block(log, keep=None):
        with scope():
            defer(lambda keep: log.append("first"), keep)
            yield 1
            defer(log.append, "second")
            yield 2

    return decorated if request.param == "gofunc" else with_a_block


def test_they_run_when_it_finishes(counter):
    log = []
    for item in counter(log):
        log.append(item)
    assert log == [1, 2, "second", "first"]


def test_they_run_when_it_is_closed(counter):
    log = []
    generator = counter(log)
    next(generator)
    generator.close()
    assert log == ["first"]


def test_they_run_when_it_is_collected_even_if_they_refer_to_it(counter):
    log, holder = [], Holder()
    holder.generator = counter(log, holder)
    next(holder.generator)
    del holder
    gc.collect()
    assert log == ["first"]


def test_generators_interleave_and_move_between_threads(counter):
    logs = [], []
    first, second = map(counter, logs)
    next(first), next(second)
    with ThreadPoolExecutor() as pool:
        pool.submit(list, first).result()
    assert logs == (["second", "first"], [])
    second.close()


def test_send_throw_and_return_pass_through():
    @gofunc
    def echo():
        defer(int)
        try:
            yield (yield "ready")
        except KeyError:
            return "thrown"

    generator = echo()
    assert (next(generator), generator.send("sent")) == ("ready", "sent")
    with pytest.raises(StopIteration, match="thrown"):
        generator.throw(KeyError())


def test_locals_are_alive_and_verbs_work_during_close():
    alive = []

    @gofunc
    def work():
        local = Holder()
        try:
            yield
        finally:
            defer(lambda ref: alive.append(ref() is not None), weakref.ref(local))

    generator = work()
    next(generator)
    generator.close()
    assert alive == [True]


def test_a_recovered_panic_ends_it_quietly():
    @gofunc
    def work():
        defer(lambda: recover())
        yield 1
        panic("boom")

    assert list(work()) == [1]


def test_generator_exit_never_leaves_its_generator():
    seen = []

    @gofunc
    def breaks_on_close():
        defer(fail, KeyError())
        yield

    @gofunc
    def closes():
        defer(lambda: seen.append(type(recover())))
        generator = breaks_on_close()
        next(generator)
        generator.close()

    closes()
    assert seen == [KeyError]


def test_generator_exit_resumes_within_its_generator():
    seen = []

    @gofunc
    def work():
        defer(lambda: seen.append(type(recover())))
        defer(lambda: recover())
        with scope():
            defer(fail, KeyError())
            yield

    generator = work()
    next(generator)
    generator.close()
    assert seen == [GeneratorExit]


class TestAsyncGenerators:
    @pytest.fixture
    def log(self):
        return []

    @pytest.fixture
    def stream(self, log):
        async def cleanup():
            await asyncio.sleep(0)
            log.append(type(recover()).__name__)

        @gofunc
        async def stream(keep=None):
            defer(lambda keep: log.append("last"), keep)
            defer(cleanup)
            try:
                yield (yield "ready")
            except KeyError:
                yield "thrown"

        return stream

    async def test_asend_and_athrow_pass_through(self, stream, log):
        items = stream()
        assert await anext(items) == "ready"
        assert await items.asend("sent") == "sent"
        assert await items.athrow(KeyError()) == "thrown"
        assert log == []
        assert [item async for item in items] == []
        assert log == ["NoneType", "last"]

    async def test_aclose_awaits_the_deferred_calls_in_any_task(self, stream, log):
        items = stream()
        await anext(items)
        await asyncio.ensure_future(items.aclose())
        assert log == ["GeneratorExit", "last"]

    async def test_a_thrown_panic_can_be_recovered(self, stream, log):
        items = stream()
        await anext(items)
        with pytest.raises(StopAsyncIteration):
            await items.athrow(OSError())
        assert log == ["OSError", "last"]

    @pytest.mark.parametrize("abandoned", [False, True])
    def test_the_loop_closes_it_once(self, stream, log, abandoned):
        kept = []

        async def main():
            asyncio.get_running_loop().set_exception_handler(lambda _, error: log.append(error))
            holder = Holder()
            holder.items = stream(holder)
            await anext(holder.items)
            if not abandoned:
                return kept.append(holder)
            del holder
            gc.collect()
            while "last" not in log:
                await asyncio.sleep(0)

        asyncio.run(main())
        assert log == ["GeneratorExit", "last"]

    def test_with_no_loop_to_await_in_the_other_calls_still_run(self, stream, log, monkeypatch):
        reported = []
        monkeypatch.setattr(sys, "unraisablehook", lambda info: reported.append(info.exc_type))
        items = stream()
        finish(anext(items))
        del items
        gc.collect()
        assert log == ["last"]
        assert set(reported) == {RuntimeError}


def test_generator_exit_resumes_when_a_function_that_its_generator_called_recovers():
    log = []

    @gofunc
    def handle():
        defer(lambda: recover())
        raise

    def work():
        try:
            with scope():
                defer(fail, KeyError())
                yield
        except KeyError:
            handle()
        log.append("the close was swallowed")

    generator = work()
    next(generator)
    generator.close()
    assert log == []


def test_verbs_work_while_the_collector_closes_it():
    log = []

    @gofunc
    def work():
        itself = yield
        try:
            yield
        finally:
            defer(log.append, type(itself).__name__)

    generator = work()
    next(generator), generator.send(generator)
    del generator
    gc.collect()
    assert log == ["generator"]


@pytest.mark.skipif(sys.version_info < (3, 13), reason="close() returns a value from 3.13")
def test_close_returns_what_the_generator_returns():
    @gofunc
    def work():
        defer(int)
        try:
            yield
        except GeneratorExit:
            return 7

    generator = work()
    next(generator)
    assert generator.close() == 7
