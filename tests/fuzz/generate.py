"""Write a random function from a seed. `world` has the names that it uses.

It never returns an error from inside a block, nor lets `StopIteration` leave its body or
an async block. There the paths are allowed to differ.
"""

import random
from itertools import count
from textwrap import indent
from typing import NamedTuple

KINDS = ("function", "coroutine", "generator", "async generator")

# In all of these, `#` becomes a number that no other statement has.
VERBS = [
    *["defer(note, #)", "defer(note, x)", "defer(note, given)", "defer(note, #, key=x)"],
    *["defer(note, *[#, x])", "defer(lambda: note(x))", "defer(note, (x := x + 1))"],
    *["defer(handler)", "defer(handler)", "defer(recover)", "defer(typed_handler, KeyError)"],
    *["defer(again)", "defer(wrap_and_panic)"],
    *["defer(fail, KeyError, #)", "defer(panic, SENTINEL)"],
    *["defer(fail, KeyboardInterrupt, #)", "defer(goexit)", "defer(panics_twice, #)"],
    *[
        "defer(failing_boundary, #)",
        "defer(lambda: failing_boundary(#))",
        "defer(returns_error, #)",
    ],
    *["defer(catch, fail, KeyError, #)", "defer(Closable(#).close)", "defer(None)"],
    *["defer_on_raise(note, 'undo', #)", "enter(Manager(#))", "y = enter(Manager(#))"],
    *["enter(Manager(#, 'raise'))", "enter(Manager(#, 'suppress'))"],
    *["[defer(note, #, each) for each in 'ab']", "note({k: enter(Manager(#)) for k in 'a'})"],
    *["note(enter(Manager(#)) and x)", "def inner(default=enter(Manager(#))): pass"],
    "@defer\ndef closure():\n    note(#, x, recover())",
]
ASYNC_VERBS = [
    *["defer(slow_note, #)", "defer(slow_handler)", "defer(slow_fail, #)"],
    *["defer(lambda: slow_handler())", "await enter_async(Manager(#))"],
    *["await enter_async(Manager(#, 'suppress'))", "note(await enter_async(Manager(#, 'raise')))"],
]
NAMED = [
    *["result.value = #", "defer(setattr, result, 'value', #)", "note(result.value)"],
    *["defer(setattr, result, 'value', (0, OSError(#)))", "defer(setattr, result, 'value', None)"],
]
PLAIN = ["note(#)", "x += 1", "given = given", "class Inner: value = x", "panics_twice(#)"]
RAISES = ["raise KeyError(#)", "panic(#)", "panic(SENTINEL)", "raise SystemExit(#)", "goexit()"]
VALUES = ["return", "return None", "return x", "return x if x > 9 else None", "return #, None"]
ERRORS = ["return OSError(#)", "return None, OSError(#)", "return #, OSError(#)"]
PAUSES = {
    "coroutine": ["await Pause()"],
    "generator": ["yield #", "note((yield #))", "yield from 'ab'", "defer(note, (yield #))"],
    "async generator": ["yield #", "note((yield #))", "await Pause()"],
}
# Each `{}` is a nested suite, and a word before it says what that suite is inside.
COMPOUNDS = [
    "if x % 2:\n{}",
    "if (x := x + 1) % 2:\n{}else:\n{}",
    "for _ in range(2):\n{loop}",
    "for _ in range(2):\n{loop}else:\n{}",
    "turns = 0\nwhile (turns := turns + 1) < 3 and not tired():\n{loop}",
    "try:\n{}except KeyError:\n{}",
    "try:\n{}except Exception as caught:\n    note(caught)\n    raise\n",
    "try:\n{}except (OSError, KeyboardInterrupt):\n{}else:\n{}",
    "try:\n{}finally:\n{final}",
    "try:\n{}except Exception:\n{}finally:\n{final}",
    "try:\n{}except* KeyError:\n{final}",
    "with Manager(#):\n{}",
    "with Manager(#, 'suppress') as y, Manager(#):\n{}",
    "with scope():\n{block}",
    "with Manager(#), scope():\n{block}",
    "with raise_as(ValueError):\n{block}",
    "stored = scope()\nwith stored:\n{block}",
    "match x % 3:\n case 0:\n{} case other if other > 1:\n{}",
]
ASYNC_COMPOUNDS = [
    "async with scope():\n{async_block}",
    "async with Manager(#):\n{}",
    "async for _ in two_items():\n{loop}",
]
# Lets the runner tell whether a body has swallowed `GeneratorExit`.
_WATCHED = """\
try:
{}except BaseException:
    log.append("body raised")
    raise
finally:
    log.append("body ended")
"""


class Place(NamedTuple):
    depth: int
    awaits: bool  # Whether the innermost scope does.
    in_loop: bool = False
    in_block: bool = False
    may_jump: bool = True


class Program(NamedTuple):
    kind: str
    source: str
    ending: str  # What its caller does at the pause numbered `step`: "finish", "close" or throw.
    step: int
    while_handling: bool  # Whether its caller is inside an `except`.


def generate(seed):
    return _Writer(random.Random(seed)).program()


class _Writer:
    def __init__(self, rng):
        self._rng = rng
        self._kind = rng.choice(KINDS)
        self._is_async = self._kind in ("coroutine", "async generator")
        self._named = rng.random() < 0.3

    def program(self):
        rng, kind = self._rng, self._kind
        decorators = ["gofunc", "gofunc", "raise_as(LookupError)"]
        decorators += ["boundary"] * (kind in ("function", "coroutine"))
        ending = rng.choice(["finish", "finish", "close", "KeyError", "KeyboardInterrupt"])
        body = self._suite(Place(0, self._is_async), most=8)
        if kind in PAUSES:
            body += indent(PAUSES[kind][0] + "\n", "    ")
        if kind == "coroutine" and ending == "close":
            body = indent(_WATCHED.format(body), "    ")
        start = "    x = 0\n" + "    result = named_result(-1)\n" * self._named
        header = f"@{rng.choice(decorators)}\n{'async ' * self._is_async}def work(given):\n"
        numbers = count(1)
        source = "".join(str(next(numbers)) if c == "#" else c for c in header + start + body)
        return Program(kind, source, ending, rng.randrange(1, 4), rng.random() < 0.2)

    def _suite(self, place, most=3):
        statements = (self._statement(place) for _ in range(self._rng.randint(1, most)))
        return indent("".join(statements), "    ")

    def _statement(self, place):
        rng, luck = self._rng, self._rng.random()
        if luck < 0.25 and place.depth < 3:
            return self._compound(place)
        if luck < 0.33:
            options = RAISES
            if place.may_jump and rng.random() < 0.7:
                options = self._returns(place) + ["break", "continue"] * 3 * place.in_loop
            return f"{rng.choice(['', 'if x % 2: ', 'if not x % 2: '])}{rng.choice(options)}\n"
        if luck < 0.45:
            return rng.choice(PAUSES.get(self._kind, PLAIN)) + "\n"
        options = VERBS + PLAIN + ASYNC_VERBS * 2 * place.awaits + NAMED * 2 * self._named
        if not place.in_block:  # In a block's panic, the function's own calls are not yet listed.
            options += ["defer(look)"]
        if self._kind == "function" or not place.in_block:
            options += ["defer(fail, StopIteration, #)"]
        elif place.awaits:
            options += ["defer(handler); defer(fail, StopIteration, #)"]
        return rng.choice(options) + "\n"

    def _returns(self, place):
        if self._kind == "async generator":
            return ["return"]
        return VALUES + ERRORS * (not place.in_block)

    def _compound(self, place):
        place = place._replace(depth=place.depth + 1)
        inside = {
            "": place,
            "loop": place._replace(in_loop=True),
            "final": place._replace(may_jump=False),
            "block": place._replace(in_block=True, awaits=False),
            "async_block": place._replace(in_block=True, awaits=True),
        }
        first, *rest = self._rng.choice(COMPOUNDS + ASYNC_COMPOUNDS * 2 * self._is_async).split("{")
        parts = (part.split("}") for part in rest)
        return first + "".join(self._suite(inside[word]) + text for word, text in parts)
