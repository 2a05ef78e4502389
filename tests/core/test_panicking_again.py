"""Go's recover, wrap and panic again cannot turn an interrupt into an error."""

import asyncio

import pytest

from goerr import Panic, boundary, defer, errors, panic, recover
from tests.core.forms import in_async_scopes, in_functions, in_scopes
from tests.support import contexts


def raise_from(value):
    raise OSError("save failed") from value


WAYS = {
    "itself": panic,
    "from_panic": lambda value: panic(errors.from_panic(value)),
    "wrap": lambda value: panic(errors.wrap(value, "save")),
    "wrap of from_panic": lambda value: panic(errors.wrap(errors.from_panic(value), "save")),
    "join": lambda value: panic(errors.join(KeyError(), errors.from_panic(value))),
    "raise from": raise_from,
    "text": lambda value: panic(f"save failed: {value!r}"),
    "nil": lambda value: panic(None),
}
each_way = pytest.mark.parametrize("again", WAYS.values(), ids=WAYS)


@in_scopes
@each_way
def test_the_interrupt_carries_on(form, again):
    seen, interrupt = [], KeyboardInterrupt()

    @form
    def work():
        defer(lambda: seen.append(recover()))

        @defer
        def handler():
            again(recover())

        raise interrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        work()
    assert seen == [caught.value] == [interrupt]


@in_async_scopes
@each_way
async def test_a_timeout_is_still_a_timeout(form, again):
    @form.define
    async def work():
        defer(lambda: again(recover()))
        await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            await work()


@in_functions
def test_a_boundary_has_nothing_to_convert(form):
    @form.under(boundary)
    def work():
        defer(lambda: panic(errors.wrap(recover(), "save")))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work()


@in_scopes
@pytest.mark.parametrize(
    ("way", "text"), [("text", "save failed: KeyboardInterrupt()"), ("join", "KeyError")]
)
def test_what_the_panic_adds_is_shown_with_it(form, way, text, capsys):
    @form
    def work():
        defer(lambda: WAYS[way](recover()))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        work()
    assert text in "".join(caught.value.__notes__)
    assert capsys.readouterr().err == ""


@in_scopes
def test_under_system_exit_the_value_is_printed(form, capsys):
    @form
    def work():
        defer(lambda: panic(f"stopped by {recover()!r}"))
        raise SystemExit(3)

    with pytest.raises(SystemExit) as caught:
        work()
    assert (caught.value.code, capsys.readouterr().err) == (3, "panic: stopped by SystemExit(3)\n")


@in_scopes
def test_any_other_exception_is_a_failure_of_the_cleanup(form):
    interrupt, failure = KeyboardInterrupt(), OSError("rollback failed")

    @form
    def work():
        @defer
        def handler():
            if recover() is not None:
                raise failure

        raise interrupt

    with pytest.raises(BaseException, match="rollback failed") as caught:
        work()
    assert contexts(caught.value) == [failure, interrupt]


@in_scopes
def test_a_value_is_a_real_panic_if_that_very_call_did_not_get_the_interrupt(form):
    @form
    def work():
        defer(lambda: recover(KeyError) or panic("its own"))
        defer(lambda: recover())
        raise KeyboardInterrupt("stop")

    with pytest.raises(BaseException) as caught:
        work()
    assert type(caught.value) is Panic


@in_scopes
def test_so_is_one_from_a_call_that_never_asked(form):
    @form
    def work():
        defer(panic, "its own")
        raise KeyboardInterrupt("stop")

    with pytest.raises(BaseException) as caught:
        work()
    assert type(caught.value) is Panic


@in_scopes
def test_a_newer_interrupt_replaces_it(form):
    @form
    def work():
        @defer
        def handler():
            raise SystemExit(1) from recover()

        raise KeyboardInterrupt("stop")

    with pytest.raises(BaseException, match=r"^1$"):
        work()


@in_scopes
def test_an_ordinary_panic_is_replaced(form):
    @form
    def work():
        defer(lambda: panic(errors.wrap(recover(), "save")))
        raise OSError("disk full")

    with pytest.raises(Exception, match=r"^save: disk full$"):
        work()
