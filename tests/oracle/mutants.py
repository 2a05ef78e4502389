"""Five ways to break the loaded runtime, to show that the oracle would notice.

Each mutant has a witness: a tiny program, with what it sees under the rule and without.
A patch that no longer applies, or that breaks something else instead, fails there.
"""

import sys
from collections.abc import Callable
from contextlib import contextmanager, suppress
from typing import NamedTuple
from unittest import mock

from goerr import Goexit, Panic, defer, goexit, panic, recover, scope
from goerr._core import endings, unwinder
from goerr._core.g import current_g
from goerr._core.scope import Scope


def _recover_at_any_depth():
    def newest_argp(caller):
        failed = reversed(current_g()._panic.items())
        return next((at for at, scope in failed if scope.exception is not None), None)

    return mock.patch.object(unwinder, "_find_argp", newest_argp)


def _recover_again_and_again():
    slot = Scope.recovered

    def read(scope):
        return sys._getframe(1).f_code is not recover.__code__ and slot.__get__(scope)

    return mock.patch.object(Scope, "recovered", property(read, slot.__set__))


def _resume(change):
    """Change which older records go on unwinding once a newer panic is recovered."""
    original = endings.still_applies

    def applies(record, *context):
        return change(record, original(record, *context))

    return mock.patch.object(endings, "still_applies", applies)


def _never_abort():
    return _resume(lambda record, applies: applies or not record.recovered)


def _lose_goexit():
    return _resume(lambda record, applies: applies and not isinstance(record.exception, Goexit))


def _unwind_oldest_first():
    slot = Scope.latest

    def write(scope, exception):
        if exception is not None and slot.__get__(scope) is None:
            calls, scope.calls = list(scope.pending()), None
            for call in calls:
                scope.calls = *call[:-1], scope.calls
        slot.__set__(scope, exception)

    return mock.patch.object(Scope, "latest", property(slot.__get__, write))


def _helper_recovers(see):
    def helper():
        see(recover())

    with scope():
        defer(lambda: helper())
        panic("boom")


def _recovers_twice(see):
    with scope():
        defer(lambda: see((recover(), recover())))
        panic("boom")


def _recovers_the_second_panic(see):
    with scope():
        defer(lambda: see(recover()))
        defer(lambda: see(recover()))
        defer(panic, "second")
        panic("first")


def _recovers_during_goexit(see):
    with scope():
        defer(lambda: see(recover()))
        defer(panic, "boom")
        goexit()
    see("carried on")


def _defers_two(see):
    with scope():
        defer(see, 1)
        defer(see, 2)
        panic("boom")


class Mutant(NamedTuple):
    patch: Callable
    witness: Callable
    right: list
    wrong: list


MUTANTS = {
    "direct-call check": Mutant(_recover_at_any_depth, _helper_recovers, [None], ["boom"]),
    "recover once": Mutant(
        _recover_again_and_again, _recovers_twice, [("boom", None)], [("boom", "boom")]
    ),
    "aborting": Mutant(
        _never_abort, _recovers_the_second_panic, ["second", None], ["second", "first"]
    ),
    "Goexit resuming": Mutant(
        _lose_goexit, _recovers_during_goexit, ["boom"], ["boom", "carried on"]
    ),
    "order": Mutant(_unwind_oldest_first, _defers_two, [2, 1], [1, 2]),
}


@contextmanager
def broken(rule):
    """Run the block with one of Go's rules broken."""
    mutant = MUTANTS[rule]
    _expect(rule, mutant.right)
    with mutant.patch():
        _expect(rule, mutant.wrong)
        yield


def _expect(rule, expected):
    seen = []
    with suppress(Panic, Goexit):
        MUTANTS[rule].witness(seen.append)
    if seen != expected:
        raise RuntimeError(f"The mutant for {rule!r} is out of date: saw {seen}, not {expected}.")
