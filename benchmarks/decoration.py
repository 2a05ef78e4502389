"""Time what goerr costs before a function's first call: importing and decorating."""

import functools
import linecache
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import count

from benchmarks.timing import best_times
from goerr import defer, gofunc
from goerr.runtime import defer_mode

TWENTY_LINES = """
def transfer(db, source, target, amount, *, log=print):
    total = named_result(0)
    enter(db.lock)
    cursor = db.cursor()
    defer(cursor.close)

    @defer
    def report():
        if (problem := recover()) is not None:
            log(f"transfer failed: {problem}")

    for account, change in ((source, -amount), (target, amount)):
        cursor.execute("select balance from accounts where id = ?", (account,))
        (balance,) = cursor.fetchone()
        if balance + change < 0:
            raise ValueError(f"{account} has only {balance}")
        cursor.execute("update accounts set balance = ?", (balance + change,))
        total.value += abs(change)
    defer(log, "moved", amount, KEYWORD=" ")
    return total.value
"""
# The same with a block, which gets a scaffold of its own.
WITH_A_BLOCK = TWENTY_LINES.replace(
    """        total.value += abs(change)
""",
    """        with scope():
            defer(log, account)
            total.value += abs(change)
""",
)
TIMED_IMPORT = "from time import perf_counter as now; t = now(); import {}; print(now() - t)"
_copies = count()


def five_fields():
    @dataclass
    class Point:
        a: int
        b: int
        c: int
        d: int
        e: int


def first_decoration(other_lines, function=TWENTY_LINES):
    """Return the best time, as a multiple of the best time for a dataclass."""
    best = {gofunc: float("inf"), five_fields: float("inf")}
    for _ in range(30):
        # Each copy differs in a keyword, so that no generated code is reused.
        name = f"copy{next(_copies)}"
        source = "\n" * other_lines + function.replace("KEYWORD", name)
        linecache.cache[name] = 0, None, source.splitlines(keepends=True), name
        namespace = {}
        exec("from goerr import *", namespace)
        exec(compile(source, name, "exec"), namespace)
        for step, arguments in ((gofunc, [namespace["transfer"]]), (five_fields, [])):
            start = time.perf_counter()
            step(*arguments)
            best[step] = min(best[step], time.perf_counter() - start)
        assert defer_mode(gofunc(namespace["transfer"])).open_coded
    return best[gofunc] / best[five_fields]


def decorating_again():
    def with_gofunc():
        @gofunc
        def nested():
            defer(int)

    def with_wraps():
        @functools.wraps(five_fields)
        def nested():
            defer(int)

    times = best_times({"gofunc": with_gofunc, "wraps": with_wraps})
    return times["gofunc"] / times["wraps"]


def importing():
    best = {"goerr": float("inf"), "logging": float("inf")}
    with tempfile.TemporaryDirectory() as cache:
        # -E and a cache of our own: both imports use bytecode, as after an install.
        python = [sys.executable, "-E", "-S", "-X", f"pycache_prefix={cache}", "-c"]
        for _ in range(20):
            for module in best:
                program = TIMED_IMPORT.format(module)
                best[module] = min(best[module], float(subprocess.check_output([*python, program])))
    return best["goerr"] / best["logging"]


def report():
    print("| cost | measured against | ratio | at most |")
    print("|---|---|--:|--:|")
    for title, against, ratio, limit in (
        ("decorating a 20-line function", "a five-field dataclass", first_decoration(0), 10),
        ("the same on line 50,000", "a five-field dataclass", first_decoration(50_000), 10),
        ("the same with a block", "a five-field dataclass", first_decoration(0, WITH_A_BLOCK), ""),
        ("decorating a nested function again", "`functools.wraps`", decorating_again(), 1),
        ("`import goerr`", "`import logging`", importing(), 2),
    ):
        print(f"| {title} | {against} | **{ratio:.1f}** | {limit} |")


if __name__ == "__main__":
    report()
