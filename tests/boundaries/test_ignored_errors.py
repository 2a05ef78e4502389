"""`defer(catch, f)` drops an error, whose traceback leads back to the deferring function."""

import weakref
from contextlib import suppress

import pytest

from goerr import catch, defer, gofunc
from tests.support import fail, finish


class Local:
    pass


def watched(refs):
    refs.append(weakref.ref(local := Local()))
    return local


def once(refs, ending):
    _local = watched(refs)
    defer(catch, fail, KeyError)
    ending()


def in_a_loop(refs, ending):
    _local = watched(refs)
    for _ in range(2):
        defer(catch, fail, KeyError)
    ending()


async def once_async(refs, ending):
    _local = watched(refs)
    defer(catch, fail, KeyError)
    ending()


async def in_a_loop_async(refs, ending):
    _local = watched(refs)
    for _ in range(2):
        defer(catch, fail, KeyError)
    ending()


@pytest.mark.parametrize("ending", [int, lambda: fail(ValueError)], ids=["returns", "panics"])
@pytest.mark.parametrize("body", [once, in_a_loop, once_async, in_a_loop_async])
def test_the_locals_still_die_at_once(no_gc, body, ending):
    refs, work = [], gofunc(body)
    with suppress(ValueError):
        if (coroutine := work(refs, ending)) is not None:
            finish(coroutine)
    assert [ref() for ref in refs] == [None]
