"""Measure work in a way that gives the same figure on any machine, however busy."""

import sys
from itertools import count


def count_lines(action):
    """Count the lines of Python that `action` runs, and its calls and returns."""
    events = count()

    def trace(frame, event, arg):
        next(events)
        return trace

    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(None)
    return next(events)
