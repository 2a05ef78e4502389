"""Get a crash report without crashing, and pick it apart."""

import re
from contextlib import suppress

from goerr import run, set_crash_handler


def crash_report(main, *args):
    reports = []
    previous = set_crash_handler(lambda exception, report: reports.append(report))
    try:
        with suppress(Exception):
            run(main, *args)
    finally:
        set_crash_handler(previous)
    [report] = reports
    return report


def heading(report):
    return report.partition("\n\n")[0]


def without_places(text):
    return re.sub(r"(?m)^\t.*:\d+\n", "", text)


def functions(text):
    """Return the names in the first stack of `text`, innermost first."""
    first = text[text.index("goroutine ") :].partition("\n\n")[0]
    return re.findall(r"(?m)([^.\n]+)\(\.\.\.\)$", first)


def goroutines(text):
    """Return each goroutine's section of `text`."""
    return [part for part in text.split("\n\n") if part.startswith("goroutine ")]
