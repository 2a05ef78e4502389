"""A sentinel from `errors.new` carries nothing over from one use to the next."""

import asyncio
import gc
import weakref

import pytest

from goerr import Group, boundary, catch, defer, errors, goexit, gofunc, must, panic
from tests.boundaries.edges import functions_in
from tests.support import contexts, fail


def size(error):
    return len(functions_in(error)), len(contexts(error)), len(vars(error))


def test_many_uses_do_not_grow_it():
    not_found = errors.new("not found")
    failure = None, not_found

    def use(times):
        for _ in range(times):
            try:
                panic(not_found)
            except Exception:
                try:  # noqa: SIM105, as `suppress` would double the time
                    must(failure)
                except Exception:
                    pass

    use(1)
    first = size(not_found)
    gc.collect()
    objects = len(gc.get_objects())
    use(20_000)
    assert size(not_found) == first
    assert len(gc.get_objects()) < objects + 1000


def test_a_trip_through_scopes_and_edges_does_not_grow_it(pair_of):
    not_found = errors.new("not found")

    @boundary
    def find():
        defer(panic, not_found)
        panic("aborted")

    sizes = set()
    for _ in range(50):
        assert pair_of(lambda: must(find())) == (None, not_found)
        sizes.add(size(not_found))
    assert len(sizes) == 1


@pytest.mark.parametrize("use", [panic, lambda err: must((None, err))], ids=["panic", "must"])
def test_it_starts_with_no_old_traceback_context_cause_or_notes(use):
    class Request:
        pass

    def earlier(request):
        try:
            raise KeyError
        except KeyError as cause:
            sentinel.add_note("for an earlier request")
            raise sentinel from cause

    sentinel, request = errors.new("not found"), Request()
    catch(earlier, request)
    request = weakref.ref(request)

    assert catch(use, sentinel) == (None, sentinel)
    assert "earlier" not in functions_in(sentinel)
    assert (sentinel.__context__, sentinel.__cause__, vars(sentinel)) == (None, None, {})
    assert not sentinel.__suppress_context__
    gc.collect()
    assert request() is None


@pytest.mark.parametrize("where", ["defer", "group"])
def test_a_returned_sentinel_does_not_grow_when_goerr_raises_it(where):
    closed = errors.new("already closed")

    @boundary
    def close():
        return None, closed

    @gofunc
    def work():
        if where == "defer":
            defer(close)
        else:
            with Group() as group:
                group.go(close)

    sizes = set()
    for _ in range(5):
        assert catch(work) == (None, closed)
        sizes.add(size(closed))
    assert len(sizes) == 1


async def test_another_tasks_use_of_it_does_not_turn_a_timeout_into_an_error():
    closed = errors.new("already closed")

    async def use_it_too():
        catch(panic, closed)

    @gofunc
    async def hang():
        defer(panic, closed)
        await asyncio.Event().wait()

    @boundary
    async def edge():
        try:
            await hang()
        finally:
            await asyncio.create_task(use_it_too())

    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            await edge()


@pytest.mark.parametrize("again", [panic, fail], ids=["panic", "raise"])
def test_it_brings_back_no_goexit_that_an_except_has_ended(again):
    closed = errors.new("already closed")

    @gofunc
    def exits():
        defer(panic, closed)
        goexit()

    with pytest.raises(Exception, match="already closed"):
        exits()
    assert catch(again, closed) == (None, closed)
