"""Count the cleanups that Ctrl-C makes goerr and `ExitStack` miss."""

import contextlib
import os
import sys
import warnings
from collections import Counter
from unittest import mock

import goerr
from tests.faults.interrupting import at_every_line, with_signals
from tests.faults.scenarios import exit_stack, panics, returns, scenarios

SIGNALS = 5_000  # For each ending.


def row(title, call, folder):
    lines, signals = Counter(), Counter()
    for ending in (returns, panics):
        lines += at_every_line(call, ending, folder)
        signals += with_signals(call, ending, SIGNALS)
    print(
        f"| {title} | {lines['missed']} of {lines['tried']} "
        f"| {signals['missed']:,} of {signals['tried']:,} | {lines['twice'] + signals['twice']} |"
    )


def report():
    print("| call | lines where a cleanup is missed | signals that miss one | run twice |")
    print("|---|--:|--:|--:|")
    # An interrupt can strand a coroutine that has not started, or land in a finalizer.
    with warnings.catch_warnings(action="ignore"), mock.patch.object(sys, "unraisablehook", id):
        for switch, path in (("1", "open-coded"), ("0", "chained")):
            with mock.patch.dict(os.environ, GOERR_OPEN_CODE=switch):
                calls = scenarios()
            for name in ("function", "generator", "coroutine", "blocks in a function"):
                row(f"{path} {name}", calls[name], goerr.__path__[0])
        row("`with scope()`", calls["block"], goerr.__path__[0])
        row("`async with scope()`", calls["async block"], goerr.__path__[0])
        row("`ExitStack`", exit_stack, contextlib.ExitStack.__exit__.__code__.co_filename)


if __name__ == "__main__":
    report()
