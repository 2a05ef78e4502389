"""Which callables count as async, and so start a task instead of a thread."""

import asyncio
import inspect
import sys
from functools import partial
from unittest.mock import AsyncMock, Mock

import pytest

from goerr import go, gofunc


async def later():
    return "done"


def now():
    return "done"


class Async:
    async def __call__(self):
        return "done"


class Plain:
    def __call__(self):
        return "done"


def marked():
    return inspect.markcoroutinefunction(lambda: later())


def with_an_attribute():
    fn = partial(now)
    fn.note = "no mark"
    return fn


from_3_12 = pytest.mark.skipif(sys.version_info < (3, 12), reason="the mark is new in 3.12")


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: later, id="async def"),
        pytest.param(lambda: gofunc(later), id="gofunc"),
        pytest.param(lambda: partial(later), id="partial"),
        pytest.param(lambda: Async().__call__, id="method"),
        pytest.param(Async, id="object"),
        pytest.param(lambda: partial(Async()), id="partial of an object"),
        pytest.param(lambda: AsyncMock(return_value="done"), id="AsyncMock"),
        pytest.param(marked, id="marked", marks=from_3_12),
        pytest.param(lambda: partial(marked()), id="partial of marked", marks=from_3_12),
    ],
)
async def test_these_start_a_task(make):
    handle = go(make())
    assert type(handle) is asyncio.Task
    assert await handle == "done"


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: now, id="def"),
        pytest.param(lambda: gofunc(now), id="gofunc"),
        pytest.param(with_an_attribute, id="partial"),
        pytest.param(Plain, id="object"),
        pytest.param(lambda: Async, id="the class of an async object"),
        pytest.param(lambda: Mock(), id="Mock"),
    ],
)
async def test_these_start_a_thread(make):
    handle = go(make())
    assert not asyncio.isfuture(handle)
    assert await asyncio.wrap_future(handle) is not None
