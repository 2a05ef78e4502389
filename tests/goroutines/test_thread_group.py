"""`with Group()`."""

import asyncio
import contextvars
import threading
import traceback

import pytest

from goerr import Goexit, Group, UsageError, go, goexit, runtime
from tests.goroutines.helpers import PATIENCE, Frozen, forever
from tests.support import fail
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")


def until_cancelled(group, started=None, then=None):
    """Sleep until `group` is cancelled, then fail with `then`."""
    if started is not None:
        started.wait(PATIENCE)
    try:
        group.sleep(PATIENCE)
    except asyncio.CancelledError:
        if then is not None:
            raise then from None
        raise
    raise AssertionError("the group was never cancelled")


def test_the_block_waits_for_children_and_their_children_and_ends_its_threads():
    def child(depth):
        threads.add(threading.current_thread())
        depths.append(depth)
        if depth < 50:
            group.go(child, depth=depth + 1)

    threads, depths = set(), []
    with Group() as group:
        group.go(child, 0)
    assert depths == list(range(51))
    assert not group.cancelled
    assert not any(thread.is_alive() for thread in threads)


def test_without_a_limit_all_children_run_at_once():
    everyone = threading.Barrier(20)
    with Group() as group:
        handles = [group.go(everyone.wait, PATIENCE) for _ in range(20)]
    assert sorted(handle.result() for handle in handles) == list(range(20))


def test_past_the_limit_go_does_not_block_and_children_wait_in_order():
    gate, order = threading.Event(), []
    with Group(limit=1) as group:
        group.go(gate.wait, PATIENCE)
        for n in range(100):
            group.go(order.append, n)
        assert order == []
        gate.set()
    assert order == list(range(100))


def test_a_limit_of_eight_means_eight_threads():
    eight = threading.Barrier(8)
    with Group(limit=8) as group:
        for _ in range(8):
            group.go(eight.wait, PATIENCE)
        handles = [group.go(threading.current_thread) for _ in range(2000)]
        assert [thread.name for thread in threading.enumerate()].count("goerr group") == 8
    assert len({handle.result() for handle in handles}) <= 8


def test_children_that_share_a_thread_share_no_id_and_no_context():
    variable = contextvars.ContextVar("variable")

    def child():
        seen = variable.get()
        variable.set("child")
        return seen, runtime.getg().id

    variable.set("parent")
    with Group(limit=1) as group:
        first, second = group.go(child), group.go(child)
    assert first.result()[0] == second.result()[0] == "parent"
    assert first.result()[1] != second.result()[1]


def test_the_first_failure_wakes_its_siblings_and_is_raised_in_the_parent():
    error, started = Frozen(1), threading.Barrier(3)
    with pytest.raises(Frozen) as raised, Group() as group:
        sleepers = [group.go(until_cancelled, group, started) for _ in range(2)]
        started.wait(PATIENCE)
        failed = group.go(fail, error)
    assert raised.value is error is failed.exception()
    assert [type(sleeper.exception()) for sleeper in sleepers] == [asyncio.CancelledError] * 2
    assert group.cancelled


def test_later_failures_are_shown_with_the_first():
    started = threading.Barrier(2)
    with pytest.raises(KeyError) as raised, Group() as group:
        group.go(until_cancelled, group, started, then=ValueError("later"))
        started.wait(PATIENCE)
        group.go(fail, KeyError("first"))
    assert "ValueError: later" in "".join(traceback.format_exception(raised.value))


def test_so_is_what_a_later_failure_was_handling():
    def child():
        try:
            until_cancelled(group, started, then=ValueError("aborted"))
        finally:
            raise OSError("later")

    started = threading.Barrier(2)
    with pytest.raises(KeyError) as raised, Group() as group:
        group.go(child)
        started.wait(PATIENCE)
        group.go(fail, KeyError("first"))
    shown = "".join(traceback.format_exception(raised.value))
    assert "OSError: later" in shown and "ValueError: aborted" in shown


def test_a_context_that_failures_share_is_shown_once():
    def child(n):
        try:
            raise shared
        finally:
            together.wait(PATIENCE)
            raise KeyError(n)

    shared, together = OSError("shared"), threading.Barrier(3)
    with pytest.raises(KeyError) as raised, Group() as group:
        for n in range(3):
            group.go(child, n)
    shown = "".join(traceback.format_exception(raised.value))
    assert (shown.count("KeyError: "), shown.count("OSError: shared")) == (3, 1)


def test_an_error_that_the_body_raises_again_is_not_shown_twice():
    with pytest.raises(KeyError) as raised, Group() as group:
        group.go(fail, KeyError()).result(PATIENCE)
    assert not hasattr(raised.value, "__notes__")


@pytest.mark.parametrize("kind", [SystemExit, KeyboardInterrupt, GeneratorExit, StopIteration])
def test_anything_that_escapes_a_child_is_a_failure(kind):
    with pytest.raises(kind), Group() as group:
        group.go(fail, kind())


def test_but_cancellation_and_goexit_are_not():
    with Group() as group:
        group.go(fail, asyncio.CancelledError())
        left = group.go(goexit)
    assert left.result() is None and not group.cancelled


def test_after_cancel_waiting_children_never_start_and_the_body_carries_on():
    ran, started = [], threading.Barrier(2)
    with Group(limit=1) as group:
        group.go(until_cancelled, group, started)
        waiting = group.go(ran.append, "waiting")
        started.wait(PATIENCE)
        group.cancel()
        late = group.go(ran.append, "late")
        ran.append("body")
    assert ran == ["body"] and waiting.cancelled() and late.cancelled()


def test_one_waiting_child_can_be_cancelled_by_its_handle():
    gate, ran = threading.Event(), []
    with Group(limit=1) as group:
        group.go(gate.wait, PATIENCE)
        group.go(ran.append, "cancelled").cancel()
        group.go(ran.append, "kept")
        gate.set()
    assert ran == ["kept"]


def test_check_and_sleep_raise_only_once_the_group_is_cancelled():
    with Group() as group:
        group.check()
        group.sleep(0.001)
        group.sleep(-1)
        group.cancel()
        with pytest.raises(asyncio.CancelledError):
            group.sleep(float("inf"))
        group.check()  # Ends the body, but is no error of the block's.
        pytest.fail("check() returned")


def test_a_cancellation_that_is_not_the_groups_own_passes_through():
    with pytest.raises(asyncio.CancelledError), Group():
        raise asyncio.CancelledError


async def test_a_task_cancelled_inside_a_cancelled_thread_group_stays_cancelled():
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            with Group() as group:
                group.cancel()
                await forever()


@pytest.mark.parametrize("kind", [KeyError, KeyboardInterrupt, SystemExit])
def test_a_panic_or_interrupt_in_the_parent_cancels_and_then_waits(kind):
    started = threading.Barrier(2)
    with pytest.raises(kind), Group() as group:
        child = group.go(until_cancelled, group, started)
        started.wait(PATIENCE)
        raise kind
    assert type(child.exception(0)) is asyncio.CancelledError


def test_goexit_in_the_parent_waits_without_cancelling():
    with pytest.raises(Goexit), Group() as group:
        child = group.go(group.sleep, 0.01)
        goexit()
    assert child.result(0) is None and not group.cancelled


def test_on_error_takes_each_panic_and_the_rest_carry_on():
    errors, seen = [KeyError(1), KeyError(2)], []
    with Group(limit=1, on_error=seen.append) as group:
        handles = [group.go(fail, error) for error in errors]
        last = group.go(str, "ran")
    assert seen == errors == [handle.exception() for handle in handles]
    assert last.result() == "ran"


def test_on_error_takes_neither_an_exit_nor_the_parents_panic():
    seen = []
    with pytest.raises(SystemExit), Group(on_error=seen.append) as group:
        group.go(fail, SystemExit())
    with pytest.raises(KeyError), Group(on_error=seen.append):
        raise KeyError
    assert seen == []


def test_an_on_error_that_raises_fails_the_group():
    error = KeyError()
    with pytest.raises(ValueError) as raised, Group(on_error=lambda _: int("x")) as group:
        group.go(fail, error)
    assert raised.value.__context__ is error


def test_cancelling_a_group_cancels_those_its_children_have_open():
    started, after = threading.Barrier(2), []

    def child():
        with Group() as inner:
            inner.go(until_cancelled, inner, started)
        after.append("went on as if the work was done")

    with Group() as outer:
        outer.go(child)
        started.wait(PATIENCE)
        outer.cancel()
    assert after == []


def test_a_group_opened_for_cleanup_is_left_alone():
    started, cleaned = threading.Barrier(2), []

    def child():
        try:
            until_cancelled(outer, started)
        finally:
            with Group() as cleanup:
                outer.cancel()
                cleanup.go(cleaned.append, True)

    with Group() as outer:
        outer.go(child)
        started.wait(PATIENCE)
        outer.cancel()
    assert cleaned == [True]


def test_an_outside_thread_gets_its_child_waited_for_or_refused():
    def submit(group, handles, first):
        with pytest.raises(UsageError, match="outside its block"):
            while True:
                handles.append(group.go(int))
                first.set()
                handles[-1].result(PATIENCE)

    for _ in range(20):
        handles, first = [], threading.Event()
        with Group() as group:
            outsider = go(submit, group, handles, first)
            first.wait(PATIENCE)
        assert all(handle.done() for handle in handles.copy())
        outsider.result(PATIENCE)


def test_go_raises_when_no_thread_can_start(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: fail(RuntimeError("no threads")))
    with Group() as group, pytest.raises(RuntimeError, match="no threads"):
        group.go(print)


@pytest.mark.parametrize("limit", [0, -1, 1.5, "2"])
def test_the_limit_must_be_a_positive_whole_number(limit):
    with pytest.raises(UsageError, match="Pass a positive whole number"):
        Group(limit)


@pytest.mark.parametrize("on_error", ["log", forever])
def test_on_error_must_be_a_plain_function(on_error):
    with pytest.raises(UsageError, match="needs a plain function for on_error"):
        Group(on_error=on_error)


def test_its_repr_says_how_far_it_has_got():
    with Group() as group:
        assert repr(group) == "<Group running its body>"
        group.cancel()
    assert repr(group) == "<Group closed, cancelled>"


def test_a_group_serves_one_block():
    group = Group()
    with pytest.raises(UsageError, match="outside its block"):
        group.go(print)
    with group, pytest.raises(UsageError, match="Use `async with Group"):
        group.go(forever)
    with pytest.raises(UsageError, match="outside its block"):
        group.go(print)
    with pytest.raises(UsageError, match="entered twice"), group:
        pass
