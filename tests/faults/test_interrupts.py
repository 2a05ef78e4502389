"""Wherever Ctrl-C lands, no defer is missed or runs twice, and the next call is sound."""

import contextlib
import gc
import signal

import pytest

import goerr
from goerr import defer, gofunc, scope
from goerr._core.awaiting import await_calls
from goerr._core.g import thread_g
from goerr._core.lookup import parked
from goerr._core.unwinder import awaiting_frames, unwind
from goerr.runtime import getg
from tests.faults.interrupting import at_every_line, with_signals
from tests.faults.loops import unguarded_loops
from tests.faults.scenarios import Log, exit_stack, panics, returns, scenarios

# An interrupt can strand a coroutine that has not started, or land in a finalizer.
pytestmark = pytest.mark.filterwarnings(
    "ignore:coroutine .* was never awaited", "ignore::pytest.PytestUnraisableExceptionWarning"
)
NAMES = ["function", "boundary", "recovers", "generator", "coroutine", "block", "async block"]
NAMES += ["blocks in a function"]
needs_timer = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")


@pytest.fixture(params=NAMES)
def call(request):
    call = scenarios()[request.param]
    yield call
    gc.collect()
    log = Log()
    call(log, returns)
    assert log.ran == [3, 2, 1]
    assert getg().defers == getg().panics == ()


@pytest.mark.parametrize("ending", [returns, panics])
def test_at_every_line_of_goerr(call, ending):
    tally = at_every_line(call, ending, goerr.__path__[0])
    assert tally.pop("tried") > 0
    assert +tally == {}


@pytest.mark.untraced
@needs_timer
@pytest.mark.parametrize("ending", [returns, panics])
def test_with_real_signals(call, ending):
    def linked():
        g = thread_g()
        return {*g._defer, *g._panic, *awaiting_frames, *parked}

    before = linked()
    assert +with_signals(call, ending, 200) == {"tried": 200}
    gc.collect()
    assert linked() <= before


def test_the_measurement_does_find_missed_cleanups():
    source = contextlib.ExitStack.__exit__.__code__.co_filename
    assert at_every_line(exit_stack, returns, source)["missed"] > 0


def spins_in_while(log):
    while log is not None:
        if not log:
            defer(log.append, "ran")
            log.append(signal.setitimer(signal.ITIMER_REAL, 0.001))


def spins_in_for(log):
    defer(log.append, "ran")
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    for item in iter(int, 1):
        if item:
            return


def spins_in_a_comprehension(log):
    defer(log.append, "ran")
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    return [item for item in iter(int, 1) if item]


def spins_from_the_start(log):
    while True:
        if log:
            continue
        defer(log.append, "ran")
        log.append(signal.setitimer(signal.ITIMER_REAL, 0.001))


def spins_at_the_top_of_a_try(log):
    defer(log.append, "ran")
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    try:
        while True:
            if not log:
                continue
    except KeyError:
        pass


SPINS = spins_in_while, spins_in_for, spins_in_a_comprehension  # For 3.13 and 3.14.
SPINS += spins_from_the_start, spins_at_the_top_of_a_try  # For 3.11 and 3.12.


@needs_timer
@pytest.mark.parametrize("spins", SPINS)
def test_a_signal_in_a_loop_of_the_users(spins):
    """Around each of these, some Python skips a plain `finally`."""
    log, work = [], gofunc(spins)
    assert unguarded_loops(work.__code__) == []
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        work(log)
    signal.signal(signal.SIGALRM, previous)
    assert log[-1] == "ran"


@needs_timer
def test_a_signal_in_a_loop_inside_nested_blocks():
    log = []
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)

    def spins():
        with scope():
            defer(log.append, "outer")
            with scope():
                defer(log.append, "inner")
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                for item in iter(int, 1):
                    if item:
                        return

    with pytest.raises(KeyboardInterrupt):
        spins()
    signal.signal(signal.SIGALRM, previous)
    assert log == ["inner", "outer"]


@pytest.mark.parametrize("fn", [unwind, await_calls, goerr.run])
def test_goerrs_own_loops_keep_a_signal_inside_their_try(fn):
    assert unguarded_loops(fn.__code__) == []
