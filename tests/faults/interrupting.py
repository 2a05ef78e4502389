"""Two ways to interrupt a call: at each line of a library in turn, and with real signals."""

import random
import signal
import sys
from collections import Counter
from contextlib import suppress
from itertools import count

from tests.faults.scenarios import Log


def at_every_line(call, ending, folder):
    """Raise `KeyboardInterrupt` at each line under `folder` in turn, and count the harm."""
    tally = Counter()
    for target in count():
        log, escaped = Log(), False
        lines = _trace_lines(folder, target)
        previous = sys.gettrace()
        try:
            sys.settrace(lines)
            with suppress(KeyError):
                call(log, ending)
        except KeyboardInterrupt:
            escaped = True
        finally:
            sys.settrace(previous)
        if lines.struck is None:
            return tally
        missed, twice = log.verdict()
        # Python reports an exception from a finalizer, and does not propagate it.
        swallowed = not escaped and lines.struck != "__del__"
        tally.update(tried=1, missed=bool(missed), twice=bool(twice), swallowed=swallowed)
        if missed or twice or swallowed:
            tally[f"in {lines.struck}"] += 1


def _trace_lines(folder, target):
    seen = count()

    def lines(frame, event, arg):
        if not frame.f_code.co_filename.startswith(folder):
            return None
        if event == "line" and next(seen) == target:
            lines.struck = frame.f_code.co_name
            raise KeyboardInterrupt
        return lines

    lines.struck = None
    return lines


def with_signals(call, ending, signals):
    """Call in a loop until a timer's signal lands, `signals` times, and count the harm."""
    tally, rng = Counter(), random.Random(0)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(signals):
            log = Log()
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(20e-6, 200e-6))
                # A signal that lands in a finalizer is dropped, so do not wait for ever.
                for _ in range(2_000):
                    log = Log()
                    try:
                        call(log, ending)
                    except KeyError:
                        continue
                signal.setitimer(signal.ITIMER_REAL, 0)
            missed, twice = log.verdict()
            tally.update(tried=1, missed=bool(missed), twice=bool(twice))
    finally:
        signal.signal(signal.SIGALRM, previous)
    return tally
