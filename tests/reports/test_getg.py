"""`getg()`."""

import asyncio
import threading

import pytest

from goerr import defer, go, goexit, gofunc, panic, recover, scope
from goerr.runtime import getg


def pending():
    return [call.args[0] for call in getg().defers]


def panics():
    return [(each.arg, each.recovered, each.aborted, each.goexit) for each in getg().panics]


def test_an_idle_main_thread_is_goroutine_1_with_empty_chains():
    assert threading.current_thread() is threading.main_thread()
    assert getg() == (1, (), ())


async def test_each_goroutine_has_its_own_id_and_chains():
    async def in_a_task():
        return getg()

    async with scope():
        defer(str, "parent")
        parent = getg()
        children = [await go(in_a_task), await asyncio.wrap_future(go(getg))]
        assert getg().id == parent.id
    assert len({parent.id, *(child.id for child in children)}) == 3
    assert [len(g.defers) for g in (parent, *children)] == [1, 0, 0]


def test_defers_are_newest_first_across_blocks_and_functions():
    def inner():
        with scope():
            defer(str, 3)
            with scope():
                defer(str, 4)
                return pending()

    with scope():
        defer(str, 1)
        defer(str, 2)
        assert inner() == [4, 3, 2, 1]
        assert pending() == [2, 1]


def test_a_snapshot_is_read_only_and_does_not_follow_the_scope():
    with scope():
        defer(dict, [], key=1)
        defer(list)
        snapshot = getg()
    assert snapshot.defers == ((list, (), {}), (dict, ([],), {"key": 1}))
    with pytest.raises(TypeError):
        snapshot.defers[1].kwargs["key"] = 2
    with pytest.raises(AttributeError):
        snapshot.id = 2


def test_open_coded_defers_join_the_chain_only_in_a_panic(path):
    seen = []

    @gofunc
    def work():
        defer(str, "older")
        defer(lambda _: seen.append((pending(), recover())), "handler")
        seen.append(pending())
        panic("boom")

    work()
    assert seen == [[] if path == "open-coded" else ["handler", "older"], (["older"], "boom")]


def test_panics_are_newest_first_with_their_marks():
    seen = []
    error = KeyError("second")

    def handler():
        seen.append(panics())
        recover()
        seen.append(panics()[0])

    @gofunc
    def work():
        defer(lambda: seen.append(panics()))
        defer(handler)
        defer(panic, error)
        defer(panic, "first")
        goexit()

    go(work).result()
    assert seen == [
        [(error, False, False, False), ("first", False, True, False), (None, False, True, True)],
        (error, True, False, False),
        [(None, False, False, True)],
    ]


def test_a_panic_inside_a_deferred_call_has_not_yet_aborted_the_outer_one():
    seen = []

    @gofunc
    def cleanup():
        defer(lambda: (seen.extend(panics()), recover()))
        panic("inner")

    @gofunc
    def work():
        defer(lambda: recover())
        defer(cleanup)
        panic("outer")

    work()
    assert seen == [("inner", False, False, False), ("outer", False, False, False)]
    assert panics() == []
