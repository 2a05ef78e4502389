"""Misuse gets a `UsageError` that names the cause and shows the fix."""

import re
from functools import cache, wraps

import pytest

from goerr import UsageError, boundary, catch, catch_async, errors, must, raise_as
from tests.support import finish
from tests.support import path as path


def generator():
    yield


async def async_generator():
    yield


async def coroutine():
    pass


hidden = wraps(coroutine)(lambda: coroutine())
ERR = KeyError("k")
MISTAKES = [
    (lambda: boundary(generator), "generator, which is a generator", "@raise_as(YourError)"),
    (lambda: boundary(async_generator), "is a generator", "@raise_as(YourError)"),
    (lambda: boundary(staticmethod(generator)), "is a generator", "@raise_as(YourError)"),
    (lambda: boundary(KeyError), "got the class KeyError", "@boundary(only=KeyError)"),
    (lambda: boundary(property(coroutine)), "is of type property", "below `@property`"),
    (lambda: boundary(cache(len)), "is of type _lru_cache_wrapper", "Call it from a plain `def`"),
    (lambda: boundary(only=ERR), "got KeyError('k')", "only=YourError"),
    (lambda: boundary(only=[KeyError]), "a tuple of types", "only=(OneError, OtherError)"),
    (lambda: raise_as(OSError, only="KeyError"), "raise_as(only=...)", "only=YourError"),
    (lambda: raise_as(generator), "got generator", "@raise_as(YourError)"),
    (lambda: raise_as(ERR), "needs an Exception class", "@raise_as(YourError)"),
    (lambda: raise_as(SystemExit), "got SystemExit", "@raise_as(YourError)"),
    (lambda: catch(coroutine), "coroutine, which is async", "await catch_async(fn, arg)"),
    (lambda: catch(lambda: coroutine()), "is async", "await catch_async(fn, arg)"),
    (lambda: catch(async_generator().aclose), "aclose, which is async", "await catch_async("),
    (lambda: boundary(hidden)(), "@boundary cannot see how coroutine", "on an `async def`"),
    (lambda: raise_as(OSError)(hidden)(), "@raise_as(...) cannot see", "on an `async def`"),
    (lambda: catch(int("1")), "got int", "catch(fn, arg)"),
    (lambda: finish(catch_async(coroutine())), "got coroutine", "catch_async(fn, arg)"),
    (lambda: must(7), "got int", "must(catch(f))"),
    (lambda: must((1, 2, 3)), "got tuple", "must(catch(f))"),
    (lambda: must((1, "failed")), "got (int, str)", "must(catch(f))"),
    (lambda: must(coroutine()), "got coroutine", "must(await f())"),
    (lambda: errors.new(ERR), "needs a message, but got KeyError", 'errors.new("not found")'),
    (lambda: errors.wrap("load", ERR), "an error or None first, but got str", "wrap(err, "),
    (lambda: errors.wrap(KeyError, "load"), "got the class KeyError", "wrap(err, "),
    (lambda: errors.wrap(ERR, ERR), "needs a message, but got KeyError", "wrap(err, "),
    (lambda: errors.wrap(None, ERR), "needs a message", "wrap(err, "),
    (lambda: errors.unwrap("boom"), "got str", "errors.from_panic(value)"),
    (lambda: errors.is_(KeyError, ERR), "got the class KeyError", "is_(err, target)"),
    (lambda: errors.is_(ERR, "k"), "to look for, but got str", "is_(err, KeyError)"),
    (lambda: errors.is_(ERR, (KeyError, OSError)), "one error or class", "is_(err, KeyError)"),
    (lambda: errors.as_((None, ERR), KeyError), "got tuple", "as_(err, KeyError)"),
    (lambda: errors.as_(None, ERR), "a class to look for", "is_(err, sentinel)"),
    (lambda: errors.join([ERR]), "got list", "errors.join(*errs)"),
    (lambda: errors.join(ERR, SystemExit()), "got SystemExit", "errors.from_panic(value)"),
]


@pytest.mark.parametrize(("mistake", "cause", "fix"), MISTAKES, ids=[row[1] for row in MISTAKES])
def test_the_error_names_the_cause_and_shows_the_fix(mistake, cause, fix):
    with pytest.raises(UsageError, match=f"{re.escape(cause)}.*{re.escape(fix)}"):
        mistake()


def test_a_plain_wrapper_that_runs_the_coroutine_itself_is_no_mistake():
    assert boundary(wraps(coroutine)(lambda: finish(coroutine())))() == (None, None)
