"""GE004 for a missing `await`, and GE015."""

from textwrap import indent

import pytest

from tests.vet.marked import flags, message, passes


def in_coroutine(body):
    header = "@boundary\nasync def save(): ...\n@gofunc\nasync def f(ch: Chan[int], other):\n"
    return header + indent(body, "    ")


@pytest.mark.parametrize(
    "body",
    [
        "enter_async(lock)  # GE004",
        "conn = enter_async(connect())  # GE004\nconn.execute(query)",
        "conn = enter_async(connect())  # GE004\nconn.send(data)",
        "ch.send_async(1)  # GE004",
        "print(ch.recv_async())  # GE004",
        "item = ch.recv_async()  # GE004\ntotal += item",
        "a, b = ch.recv_async()  # GE004",
        "conn = enter_async(connect())  # GE004\nregister(lambda: conn.send)",
        "conn = enter_async(connect())  # GE004\nconn.execute(query)\nawait migrate(conn)",
        "save()  # GE004",
        "value, err = catch_async(g)  # GE004",
    ],
)
def test_a_missing_await(body):
    flags(in_coroutine(body))


@pytest.mark.parametrize(
    "body",
    [
        "await enter_async(lock)",
        "await asyncio.wait_for(ch.recv_async(), 1)",
        "pending = ch.recv_async()\nawait pending",
        "sends = [ch.send_async(x) for x in xs]",
        "return ch.recv_async()",
        "defer(lambda: ch.send_async(1))",
        "other.send_async(1)",
        "stepped = save()\nstepped.send(None)",
        "pending = save()\nif late: pending.close()\nelse: await pending",
        "item = ch.recv_async()\nitem = await item\nitem.show()",
    ],
)
def test_what_may_be_awaited(body):
    passes(in_coroutine(body))


@pytest.mark.parametrize(
    "body",
    [
        "ch.send(1)  # GE015",
        "ch.send(0)  # GE015\nch.recv(1)  # GE015",
        "items = [ch.recv(timeout=1) for _ in xs]  # GE015",
        "for item in ch: pass  # GE015",
        "made = Chan(1)\nmade.recv()  # GE015",
        "made = Chan[int]()\nmade.recv()  # GE015",
        "made = enter(Chan())\nmade.recv()  # GE015",
        "with Chan() as made: made.recv()  # GE015",
        "async with Group(): ch.recv()  # GE015",
    ],
)
def test_a_channel_call_that_blocks_the_loop(body):
    flags(in_coroutine(body))


@pytest.mark.parametrize(
    "body",
    [
        "ch.send(1, timeout=0)",
        "ch.send(1, 0)\nch.recv(0)",
        "with Group(): ch.recv()",
        "@contextmanager\ndef pool():\n  with Group() as g: yield g\nwith pool(): ch.recv()",
        "async for item in ch: pass",
        "await asyncio.to_thread(ch.recv)",
        "def in_a_thread(): ch.send(1)",
        "other.send(1)",
    ],
)
def test_a_channel_call_that_does_not(body):
    passes(in_coroutine(body))


def test_the_message_spells_the_async_call():
    assert message(in_coroutine("ch.send(1)")).endswith("write `await ch.send_async(...)`")


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ("while True: await enter_async(db)", "put `async with scope():` inside the loop"),
        ("async with files.open(a) as f: defer(f.flush)", "`f = await enter_async(...)` instead"),
    ],
)
def test_advice_for_async_code_is_async(body, fix):
    assert message(in_coroutine(body)).endswith(fix)
