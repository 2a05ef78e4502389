"""A frame that is dropped with its scope open leaves nothing for the next at its address."""

import gc
import sys
import weakref

import pytest

from goerr import defer, gofunc, scope
from goerr._core.lookup import parked
from goerr.runtime import getg

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


class Never:
    def __await__(self):
        yield


@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_async_generators_that_cannot_finish_their_defers_do_not_pile_up(in_a_cycle):
    ran = []

    @gofunc
    async def numbers(holder):
        defer(ran.append, "ran")
        defer(Never)
        yield 1

    before = set(parked)
    holders = [[] for _ in range(50)]
    for holder in holders:
        holder.append(numbers(holder if in_a_cycle else None))
        next(holder[0].asend(None), None)
    del holder, holders
    gc.collect()
    gc.collect()  # Closing one in a cycle revives it, until its await is collected in turn.
    assert ran == ["ran"] * 50
    assert set(parked) <= before


def test_a_scope_that_has_died_at_a_frames_address_hides_nothing(monkeypatch):
    ran = []

    def haunted(value):
        monkeypatch.setitem(parked, id(sys._getframe(1)), weakref.ref(Never()))
        return value

    with scope():
        [defer(ran.append, haunted(number)) for number in (1, 2)]
        pending = haunted(getg)().defers
    assert [call.args for call in pending] == [(2,), (1,)]
    assert ran == [2, 1]
