"""Run a random function on one path, and say all that could be seen of it."""

import builtins
import gc
import linecache
import os
import sys
from contextlib import suppress
from itertools import count
from unittest import mock

import goerr
from goerr.runtime import defer_mode
from tests.fuzz import world
from tests.fuzz.generate import generate
from tests.fuzz.world import Pause, describe, log

FILE = "<random function>"


@mock.patch.object(sys, "unraisablehook", lambda details: None)  # For a body that is collected.
def difference(seed):
    """Return what each path did, if that differs in a way that it must not."""
    program = generate(seed)
    open_coded, chained = (observe(program, path) for path in (True, False))
    if program.kind == "coroutine" and "closing" in chained:
        # Python closes a coroutine's body and its wrapper with a `GeneratorExit` each. So the
        # wrapper cannot tell that the body has swallowed its own, nor see that one's context.
        had_ended = "body ended" in chained[: chained.index("closing")]
        if "ignored GeneratorExit" in str(chained) or "body ended" not in chained:
            gc.collect()  # The body has outlived its wrapper, and must not run in a later test.
        if not had_ended and "body raised" not in open_coded:
            return None
        if "async with scope" in program.source and _only_reordered(open_coded[-1], chained[-1]):
            chained[-1] = open_coded[-1]
        open_coded, chained = _cut_at_close(open_coded), _cut_at_close(chained)
    return None if open_coded == chained else (open_coded, chained)


def _only_reordered(one, other):
    """Python puts the body's exception right under an error that leaves a closed `__aexit__`."""
    both_raised = one[0] == other[0] == "raised"
    return both_raised and one[1][0] == other[1][0] and sorted(one[1]) == sorted(other[1])


def _cut_at_close(seen):
    if type(seen) is list and "GeneratorExit()" in seen:
        return seen[: seen.index("GeneratorExit()") + 1]
    return type(seen)(map(_cut_at_close, seen)) if type(seen) in (list, tuple) else seen


def observe(program, open_coded):
    work = _define(program.source, open_coded)
    log.clear()
    if program.while_handling:
        try:
            raise ArithmeticError("the caller's")
        except ArithmeticError:
            _drive(work, program)
    else:
        _drive(work, program)
    seen = list(log)
    goerr.catch(goerr.panic, world.SENTINEL)  # It lets go of the frames of this run.
    return seen


def _define(source, open_coded):
    linecache.cache[FILE] = 0, None, source.splitlines(keepends=True), FILE
    namespace = {**vars(goerr), **vars(world)}
    with mock.patch.dict(os.environ, GOERR_OPEN_CODE=str(int(open_coded))):
        exec(compile(source, FILE, "exec"), namespace)
    mode = defer_mode(namespace["work"])
    assert mode.open_coded is open_coded, mode.reason
    return namespace["work"]


def _drive(work, program):
    running = None
    try:
        running = work("given")
        if program.kind == "function":
            return log.append(("returned", describe(running)))
        steps = _AsyncSteps(running) if program.kind == "async generator" else running
        item = steps.send(None)
        for step in count(1):
            log.append("paused" if isinstance(item, Pause) else ("yielded", item))
            if step != program.step or program.ending == "finish":
                item = steps.send(None if isinstance(item, Pause | str) else step)
            elif program.ending == "close":
                log.append("closing")
                return log.append(("closed", describe(steps.close())))
            else:
                item = steps.throw(getattr(builtins, program.ending)("thrown"))
    except BaseException as error:
        ended = isinstance(error, StopIteration) and program.kind != "function"
        log.append(("returned", describe(error.value)) if ended else ("raised", describe(error)))
    finally:
        seen = len(log)
        if running is not None and program.kind != "function":
            _run_out(running)
        del log[seen:]


def _run_out(running):
    """Finish a function that ignored its ending, so that the collector finds nothing to do."""
    steps = _AsyncSteps(running) if hasattr(running, "asend") else running
    with suppress(BaseException):
        while True:
            steps.send(None)


class _AsyncSteps:
    """Drives an async generator as if each of its awaits and items were a generator's item."""

    def __init__(self, generator):
        self._generator, self._awaiting = generator, None

    def send(self, value):
        return self._step(self._awaiting or self._generator.asend(value), "send", None)

    def throw(self, error):
        if self._awaiting is None:
            return self._step(self._generator.athrow(error), "send", None)
        return self._step(self._awaiting, "throw", error)

    def close(self):
        while self._awaiting is not None:  # Only one that is at a `yield` can be closed.
            self.send(None)
        self._step(self._generator.aclose(), "send", None)
        while self._awaiting is not None:
            self.send(None)

    def _step(self, awaitable, method, argument):
        self._awaiting = None
        try:
            pause = getattr(awaitable, method)(argument)
        except StopIteration as item:
            return item.value
        self._awaiting = awaitable
        return pause
