"""All that is compared about one run of a program."""

from itertools import takewhile
from typing import NamedTuple


class Outcome(NamedTuple):
    trace: list[str]  # The last event, number 0, is the result, if the program returns.
    panics: list[str]
    status: int

    @classmethod
    def of(cls, stdout, stderr, status):
        """Keep stderr down to the stack, less the lines on a signal or a Python error."""
        heading = takewhile(bool, stderr.splitlines())
        return cls(stdout.splitlines(), [line for line in heading if line[0] != "["], status)


def differences(expected, actual):
    """Return the seeds at which two sets of outcomes differ."""
    return [seed for seed in expected if expected[seed] != actual[seed]]
