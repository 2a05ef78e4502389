"""`go`, `run` and `set_crash_handler`, as far as they can be seen without ending the process."""

import asyncio
import concurrent.futures
import contextvars
import functools
import gc
import inspect
import signal
import sys
import threading
import weakref
from unittest import mock

import pytest

from goerr import Group, UsageError, boundary, go, goexit, panic, run, runtime, set_crash_handler
from goerr._core import g
from tests.goroutines.helpers import PATIENCE, Frozen, fail_async, forever, turns
from tests.support import fail
from tests.support import path as path

variable = contextvars.ContextVar("variable")


def test_a_plain_function_gets_a_daemon_thread_and_a_future():
    handle = go(lambda a, fn: (a, fn, threading.current_thread()), 1, fn=2)
    a, fn, thread = handle.result(PATIENCE)
    assert isinstance(handle, concurrent.futures.Future)
    assert (a, fn) == (1, 2)
    assert thread.daemon and thread is not threading.current_thread()


def test_an_async_function_gets_a_task(on_loop):
    async def work(a, fn):
        return a, fn, asyncio.current_task()

    async def main():
        handle = go(work, 1, fn=2)
        assert isinstance(handle, asyncio.Task)
        assert await handle == (1, 2, handle)

    on_loop(main)


async def test_async_functions_are_seen_through_partials_methods_and_objects():
    class Worker:
        async def __call__(self, n=1):
            return n

    forms = Worker(), Worker().__call__, functools.partial(Worker(), 1)
    assert [await go(form) for form in forms] == [1, 1, 1]


async def test_whatever_inspect_takes_for_async_gets_a_task():
    async def work():
        return 1

    forms = [mock.AsyncMock(return_value=1), mock.create_autospec(work, return_value=1)]
    if hasattr(inspect, "markcoroutinefunction"):
        forms.append(inspect.markcoroutinefunction(lambda: work()))
    for form in filter(inspect.iscoroutinefunction, forms):
        assert await go(form) == 1


async def test_context_variables_are_copied():
    def change():
        seen = variable.get()
        variable.set("child")
        return seen

    async def change_async():
        return change()

    variable.set("parent")
    assert go(change).result(PATIENCE) == await go(change_async) == variable.get() == "parent"


def test_each_goroutine_has_its_own_id(on_loop):
    async def own_id():
        return runtime.getg().id

    async def main():
        thread = go(lambda: runtime.getg().id).result(PATIENCE)
        return {await own_id(), await go(own_id), await go(own_id), thread}

    assert len(on_loop(main)) == 4


def test_each_goroutine_names_the_line_that_started_it():
    first, second = [], []
    for _ in range(2):
        first.append(go(runtime.stack))
        second.append(go(runtime.stack))
    lines = [{handle.result(PATIENCE).splitlines()[-1] for handle in h} for h in (first, second)]
    assert len(lines[0]) == len(lines[1]) == 1 and lines[0] != lines[1]


def test_one_line_can_start_children_in_different_groups():
    with Group() as outer, Group() as inner:
        inner.cancel()
        handles = [group.go(int) for group in (outer, inner, outer)]
    assert [handle.cancelled() for handle in handles] == [False, True, False]


def test_a_stack_dump_that_asks_for_a_goroutines_state_as_it_does_gets_the_same(monkeypatch):
    class Handle:
        pass

    def overtaken(*args):
        monkeypatch.undo()
        theirs.append(g.g_of(handle))
        return g.G(*args)

    handle, theirs = Handle(), []
    monkeypatch.setattr(g, "G", overtaken)
    assert g.g_of(handle) is theirs[0] is g.g_of(handle)


async def test_the_result_after_goexit_is_none():
    async def leave():
        goexit()

    assert go(goexit).result(PATIENCE) is None
    assert await go(leave) is None


async def test_a_goroutine_whose_handle_is_dropped_still_finishes():
    waited_on, finished = [], []

    async def work():
        future = asyncio.get_running_loop().create_future()
        waited_on.append(weakref.ref(future))
        finished.append(await future)

    go(work)
    await turns()
    gc.collect()
    waited_on[0]().set_result("done")
    await turns()
    assert finished == ["done"]


@pytest.mark.parametrize("steps", [0, 3])
def test_the_handle_is_let_go_once_it_ends_even_if_it_never_started(on_loop, steps):
    async def main():
        handle = go(forever)
        await turns(steps)
        handle.cancel()
        await turns()
        assert handle.cancelled()
        return weakref.ref(handle)

    handle = on_loop(main)
    gc.collect()
    assert handle() is None


def test_a_failed_boundary_is_only_a_result():
    error = KeyError()
    assert go(boundary(lambda: fail(error))).result(PATIENCE) == (None, error)


def test_a_crash_handler_gets_the_exception_and_report_and_the_handle_holds_it(crashes):
    error = Frozen(1)
    assert go(fail, error).exception(PATIENCE) is error
    [(exception, report)] = crashes
    assert exception is error
    assert report.startswith("panic: Frozen: 1\n\ngoroutine ")
    assert f"created by {__name__}.test_a_crash_handler_gets" in report


def test_a_task_that_crashed_holds_the_exception_and_asyncio_logs_nothing(crashes, on_loop):
    async def main():
        go(fail_async, KeyError("dropped"))
        handle = go(fail_async, KeyError("kept"))
        await asyncio.wait([handle])
        assert [exception.args for exception, _ in crashes] == [("dropped",), ("kept",)]
        assert handle.exception() is crashes[1][0]
        crashes.clear()
        await turns()
        gc.collect()

    on_loop(main)


@pytest.mark.parametrize("main", [fail, fail_async])
def test_run_raises_what_the_crash_handler_was_given(crashes, main):
    error = Frozen(1)
    with pytest.raises(Frozen) as raised:
        run(main, error)
    assert raised.value is error is crashes[0][0]


def test_set_crash_handler_returns_the_previous_one():
    assert set_crash_handler(print) is None
    assert set_crash_handler(None) is print


def test_another_base_exception_is_shown_as_threading_would(monkeypatch):
    class Stop(BaseException):
        pass

    shown = []
    monkeypatch.setattr(threading, "excepthook", shown.append)
    cancelled = go(fail, asyncio.CancelledError()).exception(PATIENCE)
    stop = go(fail, Stop()).exception(PATIENCE)
    assert type(cancelled) is asyncio.CancelledError
    assert [details.exc_value for details in shown] == [stop]


def test_a_keyboard_interrupt_in_a_task_reaches_main():
    async def main():
        go(fail_async, KeyboardInterrupt())
        await forever()

    with pytest.raises(KeyboardInterrupt):
        run(main)


def test_go_raises_when_no_thread_can_start(monkeypatch, no_goroutine_leaks):
    monkeypatch.setattr(threading.Thread, "start", lambda _: fail(RuntimeError("no threads")))
    with pytest.raises(RuntimeError, match="no threads"):
        go(print)


def test_run_passes_arguments_and_returns_the_result():
    def plain(a, main):
        return a, main, runtime.getg().id

    async def asynchronous(a, main):
        return plain(a, main)

    assert run(plain, 1, main=2) == run(asynchronous, 1, main=2) == (1, 2, 1)


def test_run_works_off_the_main_thread():
    assert go(run, asyncio.sleep, 0, "done").result(PATIENCE) == "done"


def test_run_puts_the_signal_handlers_back():
    def handlers():
        return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)

    before = handlers()
    run(turns)
    assert run(lambda: (run(turns), handlers()[0]))[1] is before[0]
    assert handlers() == before


def test_a_cancellation_that_no_signal_caused_leaves_run_as_it_is():
    with pytest.raises(asyncio.CancelledError):
        run(fail_async, asyncio.CancelledError())


def test_a_plain_function_that_returns_a_coroutine_is_refused(crashes):
    error = go(lambda: forever()).exception(PATIENCE)
    assert isinstance(error, UsageError) and "`go(work, arg)`" in str(error)
    with pytest.raises(UsageError, match="returned a coroutine"):
        run(lambda: forever())


def generator():
    yield


async def async_generator():
    yield


@pytest.mark.parametrize("verb", [go, run])
def test_what_cannot_be_a_goroutine_is_refused(verb):
    with pytest.raises(UsageError, match="needs a function, but got coroutine"):
        verb(forever())
    for fn in generator, async_generator:
        with pytest.raises(UsageError, match="a generator function"):
            verb(fn)


def test_go_of_an_async_function_needs_a_loop():
    with pytest.raises(UsageError, match=r"go\(forever\) in test_go_of.* needs a running asyncio"):
        go(forever)


async def test_run_cannot_nest_event_loops():
    with pytest.raises(UsageError, match=r"Write `await forever\(\)`"):
        run(forever)


def test_a_crash_handler_must_be_callable():
    with pytest.raises(UsageError, match="needs a function or None, but got str"):
        set_crash_handler("log")


def test_a_panic_value_reaches_the_handle_as_a_panic(crashes):
    assert go(panic, 7).exception(PATIENCE).value == 7


def test_an_async_crash_handler_is_refused():
    async def handler(exception, report):
        pass

    with pytest.raises(UsageError, match="Pass a plain one"):
        set_crash_handler(handler)
    assert set_crash_handler(None) is None


def test_the_aclose_of_an_async_generator_counts_as_a_coroutine(crashes):
    async def rows():
        yield

    assert type(go(rows().aclose).exception(PATIENCE)) is UsageError


def test_run_raises_a_panic_of_a_main_that_was_about_to_be_cancelled(monkeypatch):
    async def main():
        asyncio.current_task().cancel()
        raise KeyError

    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # `run` wraps it.
    with pytest.raises(KeyError):
        run(main)
