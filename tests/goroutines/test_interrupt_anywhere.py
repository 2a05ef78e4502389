"""A signal may land anywhere in the parent of a thread group."""

import _thread
import itertools
import signal
import sys
import threading

import pytest

from goerr import Group
from tests.goroutines.helpers import PATIENCE, posix_only
from tests.support import contexts
from tests.support import path as path

pytestmark = pytest.mark.usefixtures("no_goroutine_leaks")

# Python ignores an interrupt in these. The last is Hypothesis's hook on the cycle collector.
FINALIZERS = {"__del__", "remove", "_remove", "gc_callback"}


@pytest.fixture(autouse=True)
def default_sigint():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may ignore it.
    yield
    signal.signal(signal.SIGINT, previous)


def is_watched(frame):
    while frame is not None and frame.f_code.co_name not in FINALIZERS:
        if frame.f_code is Group.go.__code__ or frame.f_code is Group.__exit__.__code__:
            return True
        frame = frame.f_back
    return False


class Tripwire:
    """Sends SIGINT at the `step`th call or line below `group.go` and `__exit__`."""

    def __init__(self, step):
        self.remaining = step
        self.tripped = False

    def __enter__(self):
        self.tracer = sys.gettrace()
        sys.settrace(self.trace)

    def __exit__(self, *details):
        sys.settrace(self.tracer)

    def trace(self, frame, event, argument):
        if event == "call" and not is_watched(frame):
            return None
        if event not in ("call", "line"):
            return self.trace
        if event == "call" and frame.f_code is Group.__exit__.__code__:
            return self.trace  # In 3.11 that is earlier than a signal can land. See below.
        self.remaining -= 1
        if self.remaining < 0:
            self.tripped = True
            signal.raise_signal(signal.SIGINT)
        return self.trace


def interrupted_blocks(block):
    """Run `block` once for each place, and yield what left it and the children's log."""
    for step in itertools.count():
        wire, log, outcome = Tripwire(step), [], None
        try:
            with wire:
                block(log)
        except (KeyboardInterrupt, KeyError) as raised:
            outcome = raised
        at_exit = log.copy()
        assert KeyboardInterrupt in map(type, contexts(outcome)) or not wire.tripped, step
        if not wire.tripped:
            assert step > 50 and not isinstance(outcome, KeyboardInterrupt)
            return
        assert isinstance(outcome, KeyboardInterrupt), step
        for thread in threading.enumerate():
            if thread.name == "goerr group" and thread.is_alive():
                thread.join(PATIENCE)
                assert not thread.is_alive()
        assert log == at_exit and log.count("start") == log.count("end"), step
        yield outcome, log


def child(log, group, seconds=0.001, error=None):
    log.append("start")
    try:
        group.sleep(seconds)
        if error is not None:
            log.append(error)
            raise error
    finally:
        log.append("end")


@pytest.mark.parametrize("limit", [None, 1])
def test_the_block_neither_hangs_nor_leaves_a_child_running(limit):
    def block(log):
        with Group(limit) as group:
            group.go(child, log, group)
            group.go(child, log, group)

    assert list(interrupted_blocks(block))


@pytest.mark.untraced
def test_nor_when_the_signal_is_pending_as_the_body_ends():
    class Trigger:
        __neg__ = staticmethod(_thread.interrupt_main)  # Python checks after calls, not operators.

    log, trigger = [], Trigger()
    with pytest.raises(KeyboardInterrupt), Group() as group:
        handle = group.go(child, log, group, PATIENCE)
        _ = -trigger
    assert group.cancelled and handle.done()


def test_nor_when_the_parent_is_already_panicking():
    def block(log):
        with Group() as group:
            group.go(child, log, group, PATIENCE)
            raise KeyError

    assert list(interrupted_blocks(block))


def test_an_interrupt_that_threading_turns_into_a_runtime_error_is_still_raised(monkeypatch):
    def interrupted(thread):
        monkeypatch.undo()
        try:
            raise KeyboardInterrupt
        finally:
            threading.Lock().release()

    with pytest.raises(KeyboardInterrupt) as raised, Group() as group:
        group.go(int)
        monkeypatch.setattr(threading.Thread, "is_alive", interrupted)
    assert raised.value.__context__ is None


def test_a_childs_failure_is_never_lost():
    def block(log):
        with Group() as group:
            group.go(child, log, group, 0, KeyError()).exception(PATIENCE)

    for outcome, log in interrupted_blocks(block):
        assert all(error in contexts(outcome) for error in log if isinstance(error, KeyError))


def test_nor_is_the_interrupt_when_the_child_fails_after_it():
    def fails_in_the_end(log, group, started):
        started.set()
        try:
            group.sleep(0.005)
        finally:
            log.append(KeyError())
            raise log[-1]

    def block(log):
        with Group() as group:
            group.go(fails_in_the_end, log, group, started := threading.Event())
            started.wait(PATIENCE)

    blocks = list(interrupted_blocks(block))
    assert all(error in contexts(outcome) for outcome, log in blocks for error in log)
    assert any(log for _, log in blocks)


def test_a_body_that_catches_the_interrupt_still_has_a_working_group():
    def block(log):
        caught = None
        with Group(limit=1) as group:
            try:
                group.go(child, log, group)
            except KeyboardInterrupt as interrupt:
                caught = interrupt
            if caught is not None:
                assert group.go(str, "works").result(PATIENCE) == "works"
                raise caught

    assert list(interrupted_blocks(block))


@pytest.mark.untraced
@posix_only
def test_nor_with_signals_from_a_timer(program):
    """Unlike a trace function, these also land between the lines."""
    done = program("""
        import random
        rng, active = random.Random(1), set()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        sys.setswitchinterval(1e-5)
        ignored = []
        sys.unraisablehook = ignored.append  # A signal that lands in a finalizer.

        def child(group, token):
            active.add(token)
            try:
                group.sleep(0.0002)
            finally:
                active.remove(token)

        for _ in range(500):
            ignored.clear()
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 1e-3))
                with Group(limit=2) as group:
                    for _ in range(4):
                        group.go(child, group, object())
                while not ignored:
                    time.sleep(0.0001)
            except KeyboardInterrupt:
                assert not active
        for thread in threading.enumerate():
            while thread.name == "goerr group" and thread in threading.enumerate():
                time.sleep(0.001)
        """)
    assert (done.returncode, done.stderr) == (0, "")
