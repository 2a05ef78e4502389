"""GE013 and GE014."""

from textwrap import indent

import pytest

from tests.vet.marked import flags, message, passes


def under(decorator, body):
    others = "@boundary\ndef load(): ...\n@boundary\nasync def fetch(): ...\n"
    return f"{others}@{decorator}\nasync def f():\n{indent(body, '    ')}"


@pytest.mark.parametrize(
    "body",
    [
        "return load()  # GE013",
        "return await fetch()  # GE013",
        "return load() if a else 0  # GE013",
        "return catch(g)  # GE013",
        "pair = load()\nreturn pair  # GE013",
        "value, err = load()\nreturn value, err  # GE013",
        "if a: return None, err\nreturn value, None  # GE013",
        "if a: return 0, KeyError()\nreturn 1, None  # GE013",
    ],
)
def test_a_pair_inside_a_pair(body):
    flags(under("boundary", body))
    passes(under("gofunc", body))


@pytest.mark.parametrize(
    "body",
    [
        "return must(load())",
        "if a: return None, err\nreturn value",
        "return name, None",
        "pair = load()\nif not pair: return pair",
        "value, err = load()\nif err: return value, err\nreturn value",
        "value, err = load()\nif value is None: return value, err\nreturn value",
        "def inner(): return load()",
    ],
)
def test_a_boundary_that_returns_its_value_or_its_failure(body):
    passes(under("boundary", body))


DECORATORS = """
import backoff, contextlib, stamina, tenacity
from django.db import transaction
from django.db.transaction import atomic as all_or_nothing
def again(times):
    def decorate(fn):
        def wrapper():
            for _ in range(times):
                try: return fn()
                except OSError: pass
        return wrapper
    return decorate
def in_db(fn):
    async def wrapper():
        with db:
            result = await fn()
        return result
    return wrapper
@contextlib.contextmanager
def undoing():
    try: yield
    except Exception: db.rollback()
class Unit(contextlib.ContextDecorator):
    def __exit__(self, kind, *_):
        if kind: db.rollback()
class Again:
    def __call__(self, fn):
        def wrapper():
            try: return fn()
            except OSError: return fn()
        return wrapper

def timed(fn):
    def wrapper():
        try:
            with timer: return fn()
        except KeyboardInterrupt: pass
        finally: report()
    return wrapper
def retry_pairs(fn):
    def wrapper():
        try: value, err = fn()
        except Exception: pass
    return wrapper
def retry(fn):
    jobs.append(fn)
    return fn
class Retry:
    def __call__(self, fn):
        def guarded():
            try: return fn()
            except OSError: pass
        jobs.append(guarded)
        return fn
class Timer(contextlib.ContextDecorator):
    def __exit__(self, *_): report()
"""
NEED_EXCEPTIONS = [
    *("transaction.atomic", "transaction.atomic(using='a')", "all_or_nothing", "db.atomic()"),
    *("tenacity.retry", "stamina.retry(on=OSError)", "backoff.on_exception(expo, OSError)"),
    *("again(3)", "in_db", "undoing()", "Unit()", "Again()"),
]
DO_NOT = [
    *("app.route('/')", "app.task(autoretry_for=[])", "property", "functools.cache", "unknown"),
    *("timed", "retry_pairs", "retry", "Timer()", "tenacity.retry(retry=retry_if_result(g))"),
    "Retry()",
]


@pytest.mark.parametrize("decorator", NEED_EXCEPTIONS)
def test_a_decorator_that_needs_exceptions_goes_below_the_boundary(decorator):
    flags(f"{DECORATORS}@route\n@{decorator}  # GE014\n@boundary\ndef f(): pass")
    passes(f"{DECORATORS}@route\n@boundary\n@{decorator}\ndef f(): raise KeyError")


@pytest.mark.parametrize("decorator", NEED_EXCEPTIONS)
@pytest.mark.parametrize("above", ["@boundary", ""])
def test_it_cannot_see_a_returned_error(above, decorator):
    flags(f"{DECORATORS}{above}\n@{decorator}\ndef f():\n  return 0, err  # GE014")


@pytest.mark.parametrize("decorator", DO_NOT)
def test_a_decorator_that_needs_no_exceptions(decorator):
    passes(f"{DECORATORS}@{decorator}\n@boundary\ndef f(): return 0, err")


def test_a_retry_still_sees_what_only_lets_through():
    flags("""
        @transaction.atomic  # GE014
        @retry(on=OSError)
        @boundary(only=KeyError)
        def f(): pass
    """)


def test_a_rollback_by_hand():
    passes("@atomic\ndef f():\n  set_rollback(True)\n  return None, err")


def test_the_message_gives_the_whole_order():
    source = "@atomic\n@boundary\ndef f(): {}"
    assert message(source.format("pass")).endswith("so it commits; put @boundary above @atomic")
    assert message(source.format("defer(g)")).endswith("@atomic, and @gofunc on the def")
