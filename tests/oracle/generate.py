"""Make a random program from a seed."""

from itertools import count
from random import Random
from typing import NamedTuple

from tests.oracle import syntax

_DEEPEST = 5
_STATEMENTS = range(6, 36)

_VALUES = {"string": 8, "int": 2, "error": 2, "nil": 2, "shared": 2, "sentinel": 2, "saved": 2}
_FAULTS = ("divide", "nil", "index", "slice", "unchecked")


class _Place(NamedTuple):
    """Where a statement stands, which decides what it may do."""

    depth: int = 0
    deferred: bool = False  # Directly in a deferred function.
    in_block: bool = False
    counters: tuple[str, ...] = ("n",)
    results: tuple[str, ...] = ()


def generate(seed):
    """Return the program's main function."""
    return _Generator(seed).function(_Place(), deferred=False)


class _Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.numbers = count(1)
        self.budget = self.random.choice(_STATEMENTS)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def function(self, outside, deferred):
        number = next(self.numbers)
        result = self.pick({"named": 1 if deferred else 4, "unnamed": 1, None: 3 * deferred})
        closure = outside.depth > 0 and self.chance(0.7 if deferred else 0.4)
        results = outside.results if closure else ()
        if result == "named":
            results += (f"r{number}",)
        place = _Place(outside.depth + 1, deferred, results=results)
        body = self.body(place, self.random.randint(*((0, 3) if deferred else (2, 6))))
        if deferred and self.chance(0.6):
            body.insert(self.random.randint(0, len(body)), self.recover(place))
        if not deferred and self.chance(0.4):  # Or most programs would end at their first panic.
            body.insert(0, self.guard(place))
        body.append(
            self.ending(place) if self.chance(0.25 if deferred else 0.5) else self.ret(place)
        )
        return syntax.Function(number, result, closure, body)

    def body(self, place, length):
        return [self.statement(place) for _ in range(length)]

    def branch(self, place):
        place = place._replace(depth=place.depth + 1)
        body = self.body(place, self.random.randint(1, 2))
        if self.chance(0.3):
            returns = not place.in_block and self.chance(0.3)
            body.append(self.ret(place) if returns else self.ending(place))
        return body

    def statement(self, place):
        self.budget -= 1
        weights = {self.emit: 3, self.deferred_ending: 0.7, self.assign: 2 * bool(place.results)}
        if not place.in_block:  # To `recover()`, Go's literal is a level and a block is not.
            weights |= {self.recover: 1, self.defer_recover: 1.5 if place.deferred else 0.5}
        if self.budget > 0 and place.depth < _DEEPEST:
            weights |= {self.defer: 9, self.call: 4, self.choose: 1.5, self.loop: 1, self.block: 1}
        return self.pick(weights)(place)

    def value(self, place):
        variable = self.random.choice([None, *place.counters, *place.results])
        return syntax.Sum(variable, self.random.randrange(4))

    def emit(self, place):
        return syntax.Emit(next(self.numbers), self.value(place), self.chance(0.7))

    def call(self, place):
        return syntax.Call(self.function(place, deferred=False), self.value(place), False)

    def defer(self, place):
        argument = self.value(place) if self.chance(0.5) else syntax.Sum(None, 0)
        return syntax.Call(self.function(place, deferred=True), argument, True)

    def guard(self, place):
        inside = place._replace(deferred=True)
        handler = syntax.Function(next(self.numbers), None, True, [self.recover(inside)])
        return syntax.Call(handler, syntax.Sum(None, 0), True)

    def panic(self, deferred):
        return syntax.Panic(next(self.numbers), self.pick(_VALUES), deferred)

    def ending(self, place):
        if self.chance(0.15):
            return syntax.Goexit(False)
        if self.chance(0.25):
            return syntax.Fault(self.random.choice(_FAULTS), self.random.choice([-1, 4, 5]))
        return self.panic(deferred=False)

    def deferred_ending(self, place):
        return syntax.Goexit(True) if self.chance(0.15) else self.panic(deferred=True)

    def recover(self, place):
        then = [self.assign(place)] if place.results and self.chance(0.4) else []
        if self.chance(0.2):
            then.append(syntax.Recover(next(self.numbers), []))
        if self.chance(0.2):
            then.append(syntax.Panic(next(self.numbers), "saved", False))
        return syntax.Recover(next(self.numbers), then)

    def defer_recover(self, place):
        return syntax.DeferRecover()

    def assign(self, place):
        return syntax.Assign(self.random.choice(place.results), self.value(place))

    def ret(self, place):
        return syntax.Return(self.value(place))

    def choose(self, place):
        otherwise = self.branch(place) if self.chance(0.4) else []
        return syntax.If(self.value(place), self.branch(place), otherwise)

    def loop(self, place):
        variable = f"i{next(self.numbers)}"
        body = self.branch(place._replace(counters=(*place.counters, variable)))
        return syntax.Loop(variable, self.random.randrange(4), body)

    def block(self, place):
        return syntax.Block(self.branch(place._replace(in_block=True)))
