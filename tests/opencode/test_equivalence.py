"""Random functions behave alike on both paths, and like nested `with` where Go is silent."""

import linecache
from itertools import count
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import goerr
from goerr.runtime import defer_mode
from tests.support import finish
from tests.support import path as path

PRELUDE = """
log = []

def note(*args, **kwargs):
    log.append((args, kwargs))

def fail(kind, number):
    raise kind(number)

def handler():
    log.append(repr(recover()))

class Manager:
    def __init__(self, number, action):
        self.number, self.action = number, action
    def __enter__(self):
        pass
    def __exit__(self, kind, error, traceback):
        log.append((self.number, repr(error)))
        if self.action == "raise":
            raise OSError(self.number)
        return self.action == "suppress"
"""
VERBS = [
    "defer(note, #)",
    "defer(note, key=#)",
    "defer(handler)",
    "defer(recover)",
    "defer(fail, KeyError, #)",
    "defer(fail, KeyboardInterrupt, #)",
    "defer(goexit)",
    "defer_on_raise(note, 'undo', #)",
    "enter(Manager(#, None))",
    "enter(Manager(#, 'raise'))",
    "enter(Manager(#, 'suppress'))",
    "defer(setattr, result, 'value', #)",
    "defer(setattr, result, 'value', (None, OSError(#)))",
]
PLACES = ["{}"] * 6 + ["if #%2: {}", "for _ in 'ab': {}", "[{}]", "with scope(): {}"]
ENDINGS = ["return", "return #", "return None, OSError(#)", "panic(#)", "goexit()", "exit(#)"]
FORMS = {
    "def": ("def", "", lambda work: work()),
    "coroutine": ("async def", "", lambda work: finish(work())),
    "generator": ("def", "yield\n", lambda work: exhaust(work())),
}
_files = count()


def exhaust(generator):
    next(generator)
    with pytest.raises(StopIteration) as stopped:
        next(generator)
    return stopped.value.value


def define(source):
    name = f"<random {next(_files)}>"
    linecache.cache[name] = 0, None, source.splitlines(keepends=True), name
    namespace = {**vars(goerr), "__name__": "random"}
    namespace["exit"] = lambda number: namespace["fail"](SystemExit, number)
    exec(compile(PRELUDE, "<prelude>", "exec"), namespace)
    exec(compile(source, name, "exec"), namespace)
    return namespace


def numbered(lines):
    return "".join(f"{line}\n".replace("#", str(at)) for at, line in enumerate(lines))


def observe(namespace, action):
    try:
        outcome = repr(action())
    except BaseException as error:
        outcome = f"raised {error!r}"
    return namespace["log"], outcome


@settings(max_examples=400)
@given(
    steps=st.lists(st.builds(str.format, st.sampled_from(PLACES), st.sampled_from(VERBS))),
    ending=st.sampled_from(ENDINGS),
    form=st.sampled_from(list(FORMS)),
    named=st.booleans(),
    decorator=st.sampled_from(["gofunc", "boundary", "raise_as(ValueError)"]),
)
def test_both_paths_agree(steps, ending, form, named, decorator):
    keyword, pause, call = FORMS[form]
    if form == "generator" and decorator == "boundary":
        decorator = "gofunc"
    first = "result = named_result(-1)" if named else "result = Manager(0, None)"
    body = numbered([first, *steps, pause + ending])
    observed = []
    for switch in "01":
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GOERR_OPEN_CODE", switch)
            namespace = define(f"@{decorator}\n{keyword} work():\n{indent(body, ' ')}")
        assert defer_mode(namespace["work"]).open_coded is (switch == "1")
        observed.append(observe(namespace, lambda work=namespace["work"]: call(work)))
    assert observed[0] == observed[1]


@settings(max_examples=200)
@given(
    actions=st.lists(st.sampled_from([None, "raise", "suppress"]), min_size=1, max_size=10),
    ending=st.sampled_from(["pass", "panic(#)"]),
    switch=st.sampled_from("01"),
)
def test_enter_agrees_with_nested_with_statements(actions, ending, switch):
    managers = [f"Manager(#, {action!r})" for action in actions]
    flat = numbered([*(f" enter({manager})" for manager in managers), f" {ending}"])
    lines = [*(f"with {manager}:" for manager in managers), ending]
    nested = numbered(" " * depth + line for depth, line in enumerate(lines, 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOERR_OPEN_CODE", switch)
        ours, pythons = define(f"@gofunc\ndef work():\n{flat}"), define(f"def work():\n{nested}")
    assert observe(ours, ours["work"]) == observe(pythons, pythons["work"])
