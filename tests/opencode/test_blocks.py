"""A block in an open-coded function is open-coded too. `tests/core` plays every rule in one."""

import sys
import weakref
from contextlib import nullcontext

import pytest

from goerr import UsageError, defer, enter_async, gofunc, named_result, raise_as, recover, scope
from goerr.runtime import getg
from tests.core.forms import pause
from tests.support import fail, finish, run_program


def test_its_calls_stay_off_the_chain_only_when_open_coded(path):
    @gofunc
    def function():
        with scope():
            defer(int)
            return len(getg().defers)

    @gofunc
    async def coroutine():
        async with scope():
            defer(int)
            return len(getg().defers)

    assert function() == finish(coroutine()) == (path == "chained")


@pytest.mark.parametrize("panics", [False, True], ids=["quietly", "with a recovered cleanup"])
@pytest.mark.parametrize(
    ("way", "expected"),
    [
        ("end", ["inner", "between", "outer", "after"] * 2 + ["else", "last"]),
        ("continue", ["inner", "outer"] * 2 + ["else", "last"]),
        ("break", ["inner", "outer", "last"]),
        ("return", ["inner", "outer"]),
        ("value", ["inner", "outer", 0]),
    ],
)
def test_a_jump_leaves_nested_blocks_after_their_calls(way, expected, panics):
    log = []

    @gofunc
    def work():
        for turn in range(2):
            with scope():
                defer(log.append, "outer")
                with scope():
                    defer(log.append, "inner")
                    defer(lambda: recover())
                    if panics:
                        defer(fail, KeyError())
                    for _ in "ab":
                        if way == "return":
                            return
                        if way == "value":
                            return turn
                        break
                    if way == "continue":
                        continue
                    if way == "break":
                        break
                log.append("between")
            log.append("after")
        else:
            log.append("else")
        return "last"

    result = work()
    assert log + [result] * (result is not None) == expected


def test_a_jump_that_an_exception_has_overruled_is_not_made():
    @gofunc
    def work():
        with scope():
            defer(lambda: recover())
            try:
                return "overruled"
            finally:
                fail(KeyError())
        return "after the block"

    assert work() == "after the block"


def test_a_bare_return_in_a_block_still_may_not_drop_a_named_result():
    @gofunc
    def work():
        result = named_result(0)
        with scope():
            defer(int)
            result.value = 1
            return

    with pytest.raises(UsageError, match=r"return n\.value"):
        work()


def test_a_verb_that_a_block_cannot_take_is_refused_for_that_reason():
    @gofunc
    def names_a_result():
        with scope():
            named_result(0)

    @gofunc
    async def enters_async():
        with scope():
            await enter_async(nullcontext())

    with pytest.raises(UsageError, match="inside a `with` block"):
        names_a_result()
    with pytest.raises(UsageError, match="cannot await the exit"):
        finish(enters_async())


@pytest.fixture
def cleanup_elsewhere():
    """While any goroutine awaits a call during a panic, `recover()` has to search for longer."""

    @gofunc
    async def other():
        defer(lambda: recover())
        defer(pause)
        raise KeyError

    (running := other()).send(None)
    yield
    finish(running)


@pytest.mark.usefixtures("cleanup_elsewhere")
@pytest.mark.parametrize("panics", [False, True])
def test_the_function_keeps_no_argument_once_the_block_has_ended(panics, no_gc):
    class Resource:
        def close(self, other):
            pass

    alive = weakref.WeakSet()

    def make():
        alive.add(resource := Resource())
        return resource

    @gofunc
    def work():
        with scope():
            defer(lambda: recover())
            defer(make().close, make())
            if panics:
                raise KeyError
        return len(alive)

    assert work() == 0


@pytest.mark.parametrize("defers_too", [False, True])
def test_a_later_exception_leaves_only_the_users_variables(defers_too):
    @gofunc
    def only_a_block(secret):
        with scope():
            defer(len, secret.upper())
        raise KeyError

    @gofunc
    def both(secret):
        defer(int)
        with scope():
            defer(len, secret.upper())
        raise KeyError

    with pytest.raises(KeyError) as caught:
        (both if defers_too else only_a_block)("password")
    assert caught.traceback[-1].locals == {"secret": "password"}


def test_a_run_time_verb_never_reaches_past_its_block_to_an_outer_one():
    log = []

    @gofunc
    def work(verb):
        with raise_as(OSError):
            with scope():
                defer(log.append, "by name")
                verb(log.append, "as a value")
            log.append("after")

    work(defer)
    assert log == ["as a value", "by name", "after"]


@pytest.mark.parametrize("other", [lambda: raise_as(OSError), nullcontext], ids=["block", "not"])
def test_whatever_the_name_scope_has_come_to_mean_is_entered(other, monkeypatch):
    log = []

    @gofunc
    def work():
        with scope():
            defer(log.append, "ran")
            raise KeyError

    monkeypatch.setattr(sys.modules[__name__], "scope", other)
    with pytest.raises(KeyError if other is nullcontext else OSError):
        work()
    assert log == ["ran"]


def test_blocks_that_nest_too_deeply_to_open_code_leave_the_function_open_coded(tmp_path, path):
    blocks = "".join(
        f"{' ' * depth}with scope():\n{' ' * depth} defer(print, {depth})\n"
        for depth in range(1, 11)
    )
    source = (
        "from goerr import defer, gofunc, runtime, scope\n"
        f"@gofunc\ndef work():\n{blocks}"
        "work()\nprint(runtime.defer_mode(work).open_coded)"
    )
    expected = [*range(10, 0, -1), path == "open-coded"]
    assert run_program(tmp_path, source).stdout.split() == [*map(str, expected)]
