"""GE006."""

from textwrap import dedent, indent

import pytest

from tests.vet.marked import flags, passes

BOUNDARIES = """
@boundary
def load() -> bytes: ...
@boundary(only=KeyError)
async def fetch(): return get()
@boundary
@retry
def retried(): ...
@functools.cache
@boundary
def cached(): ...
by_hand = boundary(lambda: 1)
@boundary
def write(data):
    return written, errors.new("disk full")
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
        "stale and load()  # GE006",
        "[load() for _ in rows]  # GE006",
        "result = load()  # GE006",
        "[value, err] = load()\nreturn value  # GE006",
        "_, err = load()\ntry: _, err = load()  # GE006\nfinally: log(err)",
        "use(load()[0])  # GE006",
        "if load(): pass  # GE006",
        "assert await fetch()  # GE006",
        "if not catch(lambda: x == 1): pass  # GE006",
        "if await catch_async(lambda: x == 1): pass  # GE006",
        "retried()  # GE006\ncached()  # GE006\nby_hand()  # GE006",
        "result = load()\nif result: pass  # GE006",
        "_, err = load()  # GE006",
        "value, err = load()\nother()\nuse(value)  # GE006\nif err: return",
        "value, err = catch(g)\nreturn value.name  # GE006",
        "value, err = load()\nif value == 1: pass  # GE006",
        "_, err = load()\n_, err = load()  # GE006\nreturn err",
        "self.a, err = load()\nother()\nerr = None  # GE006\nreturn err",
        "_, err = load()\nwith lock: _, err = load()  # GE006\nreturn err",
        "if a: _, err = load()\n_, err = load()  # GE006\nreturn err",
        "for row in rows: _, err = load()  # GE006\nreturn err",
        "with lock: value, err = load()\nuse(value)  # GE006\nreturn err",
        "a, err = load()\nb, err = catch(g, a)  # GE006\nreturn err",
        "a, err = load()\nb, err = load()  # GE006\nif err: return\nuse(a, b)",
        "_, err = load()\nif err: return\n_, err = load()  # GE006",
        "_, err = load()\n_, err = catch(g, err)  # GE006",
        "result = load()\nmust(result)\nresult = load()  # GE006",
        "while rows: _, err = catch(g, rows.pop())  # GE006\nreturn err",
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
        "results = [load() for _ in rows]",
        "class Defaults: settings = load()",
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
        "_, err = load()\n_, err = catch(g, err)\nreturn err",
        "_, err = load()\nif err: return\n_, err = load()\nreturn err",
        "check = lambda: err\n_, err = load()\ncheck()\n_, err = load()\ncheck()",
        "for _ in range(3):\n  value, err = load()\n  if value is not None: break\nreturn err",
        "for row in rows:\n  _, err = load()\n  problems.append(err)",
        "try: _, err = load()\nexcept KeyError as e: err = e\nreturn err",
        "if catch(unknown): pass",
        "global err\n_, err = load()",
        "for row in rows:\n  if row and err: return\n  _, err = load()",
        "for row in rows:\n  log(result)\n  for _ in row: result = load()",
        "later(lambda: log(err))\n_, err = load()",
        "while value is None: value, err = load()\nreturn err",
        "while self.value is None: self.value, err = load()\nreturn err",
        "value, err = load()\nself.assertEqual(value, 1)\nself.assertIsNone(err)",
    ],
)
def test_an_error_that_is_seen_or_ignored_on_purpose(body):
    passes(in_function(body))


@pytest.mark.parametrize(
    "rest",
    [
        "if err is not None: use(value)  # GE006",
        "log(err)\nif err is not None: use(value)  # GE006",
        "if err: return value.name  # GE006",
        "if err != None and loud: use(value)  # GE006",
        "if errors.is_(err, KeyError): use(value)  # GE006",
        "if err is None: pass\nelse: use(value)  # GE006",
        "if not err: return 1\nuse(value)  # GE006",
        "return value.name if err else ''  # GE006",
    ],
)
def test_the_value_is_used_where_the_error_is_set(rest):
    flags(in_function(f"value, err = load()\n{rest}"))
    passes(in_function(f"value, err = write(data)\n{rest}"))  # It fails with a partial count.


@pytest.mark.parametrize(
    "rest",
    [
        "if err is None: use(value)",
        "if err is not None: return value, err",
        "if err is not None: assert value is None",
        "if err is not None:\n  value = default\n  use(value)",
        "if err is not None or stale: use(value)",
        "if err is None and fresh: return 1\nuse(value)",
        "if err is None: log()\nuse(value)",
        "if err is not NOT_FOUND: use(value)",
        "if report(err): use(value)",
        "log(err)\nvalue = 0\nif err: use(value)",
        "if err is None: return 1\nvalue, err = load()\nif err is None: use(value)",
        "if err is None: return 1\nerr = repair()\nuse(value, err)",
        "value = value if err is None else 0\nuse(value)",
    ],
)
def test_the_value_is_used_where_the_error_may_be_clear(rest):
    passes(in_function(f"value, err = load()\n{rest}"))


def truth_test_of(definition, mark=""):
    return f"def commit(): db.commit()\n@boundary\n{definition}\nif save(user): pass{mark}"


@pytest.mark.parametrize(
    "definition",
    [
        "def save(user) -> None: return db.add(user)",
        "def save(user) -> 'ValueError | None': return check(user)",
        "def save(user): db.add(user)",
        "def save(user): return None",
        "def save(user): return commit()",
        "def save(user): return None, ValueError(user)",
        "def save(user): return None if user else ValueError(user)",
    ],
)
def test_a_boundary_with_no_value_may_be_tested_for_truth(definition):
    passes(truth_test_of(definition))


@pytest.mark.parametrize("value", ["True", "'new' if user else 'old'", "{1: 'a', 2: err}[user]"])
def test_so_may_one_whose_value_is_always_true(value):
    passes(truth_test_of(f"def save(user): return {value}"))


@pytest.mark.parametrize(
    "definition",
    [
        "def save(user) -> 'bool': ...",
        "def save(user): return True if user else False",
        "def save(user): return {1: 'a', 2: ''}[user]",
        "def save(user) -> bool: ...",
        "def save(user) -> int | Exception: ...",
        "def save(user): return user.is_new",
        "def save(user): return db.add(user)",
    ],
)
def test_a_boundary_with_a_value_may_not(definition):
    flags(truth_test_of(definition, "  # GE006"))
