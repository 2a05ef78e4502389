"""GE006."""

from textwrap import dedent, indent

import pytest

from tests.vet.marked import flags, passes

BOUNDARIES = """
@boundary
def load(): ...
@boundary(only=KeyError)
async def fetch(): ...
@unpacked
@boundary
def wrapped(): ...
@raise_as(KeyError)
def raising(): ...
"""


def in_function(body):
    return f"{BOUNDARIES}async def f():\n{indent(dedent(body), '    ')}"


@pytest.mark.parametrize(
    "body",
    [
        "load()  # GE006",
        "await fetch()  # GE006",
        "with lock: load()  # GE006",
        "use(load()[0])  # GE006",
        "if load(): pass  # GE006",
        "assert await fetch()  # GE006",
        "if not catch(g): pass  # GE006",
        "if await catch_async(g): pass  # GE006",
        "result = load()\nif result: pass  # GE006",
        "_, err = load()  # GE006",
        "value, err = load()\nother()\nuse(value)  # GE006\nif err: return",
        "value, err = catch(g)\nreturn value.name  # GE006",
        "value, err = load()\nif value == 1: pass  # GE006",
        "a, err = load()\nb, err = load()  # GE006\nif err: return\nuse(a, b)",
    ],
)
def test_an_error_that_goes_unseen(body):
    flags(in_function(body))


@pytest.mark.parametrize(
    "body",
    [
        "must(load())",
        "return load()",
        "_ = load()",
        "value, _ = load()\nuse(value)",
        "if load()[1]: pass",
        "catch(file.close)",
        "task = asyncio.create_task(fetch())",
        "wrapped()\nraising()\nother.load()",
        "with pytest.raises(KeyboardInterrupt): load()",
        "value, err = load()\nif err is not None: return\nuse(value)",
        "value, err = load()\nreturn value, err",
        "value, err = load()\nreturn value if err is None else 0",
        "value, err = load()\nif value is None: raise err",
        "value, err = load()\nif value is None: log()\nreturn err",
        "value, err = load()\nassert value == 1\nassert err is None",
        "value, err = load()\nshow = lambda: value\nif err: return",
        "value, err = load()\nvalue = 0\nuse(value, err)",
        "value, err = load()\nif stale: value, err = load()\nif err: return",
        "if a: value, err = load()\nelse: value, err = await fetch()\nif err: return\nuse(value)",
        "while err is not None: value, err = load()\nuse(value)",
        "global err\n_, err = load()",
    ],
)
def test_an_error_that_is_seen_or_ignored_on_purpose(body):
    passes(in_function(body))
