"""Call the examples that only define functions, which are mostly those of `goerr vet`.

Each mistake that the page shows must really go wrong, and the mended code must work.
"""

import asyncio
import io
import os
import runpy
import threading
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock, patch

import pytest

from goerr import Chan, UsageError, defer, gofunc, panic
from tests.manual import blocks
from tests.support import write_program

EXAMPLES = [block for block in blocks("python") if block.only_defines and not block.is_test]
CHECKS = {}


def example_with(text):
    """Make the function the check of the one example that holds `text`."""
    return lambda check: CHECKS.setdefault(text, check)


def as_parameter(example):
    # An `enter_async` with no `await` keeps its function from being open-coded.
    marks = [pytest.mark.may_chain] if "# GE004" in example.source else []
    return pytest.param(example, id=example.place, marks=marks)


@pytest.mark.parametrize("example", list(map(as_parameter, EXAMPLES)))
def test_an_example_does_what_the_page_says(tmp_path, monkeypatch, capsys, example):
    checks = [check for text, check in CHECKS.items() if text in example.source]
    assert len(checks) == 1, "make the example print something, or add a check for it here"
    monkeypatch.chdir(tmp_path)
    module = SimpleNamespace(**runpy.run_path(write_program(tmp_path, example.source)))
    checks[0](module, lambda: capsys.readouterr().out.splitlines())


class Transaction:
    """Records how it ends, as a context manager or as a decorator."""

    def __init__(self):
        self.outcomes = []

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.outcomes.append("commit" if error is None else "rollback")

    def atomic(self, fn):
        def wrapper():
            with self:
                return fn()

        return wrapper


@example_with("def read(file):")
def open_coding(example, printed):
    file = io.StringIO("text")
    assert (example.read(file), file.closed) == ("text", True)


@example_with("# GE001")
def no_scope(example, printed):
    with patch("builtins.open", lambda path: io.StringIO("text")):
        with pytest.raises(UsageError):
            example.no_scope("a")
        assert example.right_order("a") == "text"
    with pytest.raises(UsageError, match="directly on the `def`"):
        example.wrong_order()


@example_with("# GE002")
def blind_recover(example, printed):
    example.work()
    assert printed() == ["None", "None", "boom"]


@example_with("# GE003")
def called_too_soon(example, printed):
    with pytest.raises(UsageError):
        example.too_soon(io.StringIO())
    assert printed() == ["hello"]
    file = io.StringIO()
    example.in_time(file)
    assert (printed(), file.closed) == (["hello"], True)


@example_with("# GE004")
def never_awaited(example, printed):
    async def main():
        client, lock, replies = SimpleNamespace(aclose=AsyncMock()), asyncio.Lock(), Chan(1)
        with pytest.warns(RuntimeWarning, match="never awaited"), pytest.raises(UsageError):
            await example.careless(client, lock, replies)
        assert (len(replies), client.aclose.await_count) == (0, 0)
        await example.careful(client, lock, replies)
        assert (len(replies), client.aclose.await_count, lock.locked()) == (1, 1, False)

    asyncio.run(main())


@example_with("# GE005")
def loops(example, printed):
    with patch.object(os, "remove") as remove:
        example.clean(["a", "b"])
    removed = [call.args[0] for call in remove.call_args_list]
    assert (removed[1::2], removed[::2]) == (["b", "b"], ["b", "a"])  # By lambda, by argument.

    events = Mock()
    events.accept.side_effect = [events.piled_up, events.scoped, OSError]
    with pytest.raises(OSError):
        example.serve(events.accept)
    calls = [name for name, *_ in events.mock_calls]
    assert calls == ["accept", "accept", "scoped.close", "accept", "piled_up.close"]


@example_with("def dropped(")
def unchecked_error(example, printed):
    with pytest.raises(ValueError):
        example.dropped("two")
    for mistake in example.used_too_soon, example.used_on_failure:
        with pytest.raises(TypeError):
            mistake("two")
    assert (example.checked("two"), example.checked("2")) == (0, 4)


@example_with("def overwritten(")
def overwritten_error(example, printed):
    assert example.overwritten("two", "2") is None
    assert isinstance(example.each_checked("two", "2"), ValueError)
    assert example.each_checked("1", "2") is None


@example_with("def log_in(")
def true_pair(example, printed):
    example.log_in("ada", "wrong")
    assert printed() == ["welcome", "ada", "saved"]
    example.log_in("ada", "sesame")
    assert printed() == ["welcome", "welcome", "ada", "saved"]


@example_with("def ratio_or_zero(")
def none_after_recover(example, printed):
    assert (example.ratio(1, 0), example.ratio_or_zero(1, 0)) == (None, 0.0)


@example_with("return  # GE007")
def bare_return(example, printed):
    for lines in ["a", "end"], ["a"]:
        with pytest.raises(UsageError):
            example.careless(lines)
        assert example.careful(lines) == 1


@example_with("# GE008")
def false_panic(example, printed):
    @gofunc
    def fail(handler, transaction, value):
        defer(handler, transaction)
        panic(value)

    def rolls_back(handler, value):
        fail(handler, transaction := Mock(), value)
        return transaction.rollback.called

    assert not rolls_back(example.careless, 0)
    assert rolls_back(example.careful, 0)
    assert rolls_back(example.for_one_class, KeyError())


@example_with("# GE009")
def returned_from_a_block(example, printed):
    transaction = Transaction()
    for function in example.may_commit, example.commits, example.rolls_back:
        function(SimpleNamespace(transaction=lambda: transaction))
    assert transaction.outcomes == ["commit", "commit", "rollback"]


@example_with("# GE010")
def deferred_setup(example, printed):
    example.in_time(lock := threading.RLock())
    with pytest.raises(RuntimeError, match="un-acquired"):
        lock.release()
    example.too_late(lock := threading.Lock())
    assert lock.locked()


@example_with("# GE011")
def elapsed_time(example, printed):
    with patch("time.monotonic", side_effect=[0, 0, 5]):
        example.work()
    assert printed() == ["5", "0"]


@example_with("# GE012")
def closed_first(example, printed):
    with pytest.raises(ValueError, match="closed file"):
        example.too_late("file")
    example.in_time("file")


@example_with("# GE013")
def nested_pair(example, printed):
    assert [example.nests(text) for text in ("none", "7")] == [((0, None), None), ((7, None), None)]
    assert [example.does_not_nest(text) for text in ("none", "7")] == [(0, None), (7, None)]
    assert not example.nests("") and not example.does_not_nest("")


@example_with("# GE014")
def unseen_failure(example, printed):
    transaction = Transaction()
    for function in example.define(SimpleNamespace(task=lambda fn: fn), transaction):
        assert not function()
    assert transaction.outcomes == ["commit", "commit", "rollback"]


@example_with("# GE015")
def blocked_loop(example, printed):
    with pytest.raises(UsageError):
        asyncio.run(example.blocks(Chan(), Chan()))
    jobs, results = Chan(1), Chan(1)
    with jobs:
        jobs.send(2)
    asyncio.run(example.waits(jobs, results))
    assert results.recv(timeout=0) == 4


@example_with("# GE016")
def handler_result(example, printed):
    assert (example.gives_none("two"), example.gives_minus_one("two")) == (None, -1)
