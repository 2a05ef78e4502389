"""Python means what it always did inside a decorated function."""

import builtins
import linecache
import os
import sys
import traceback
from contextlib import nullcontext, suppress
from os import path as imported_by_name

import pytest

from goerr import Chan, ChanBroken, defer, enter, gofunc, raise_as
from goerr.runtime import defer_mode
from tests.support import finish, python, run_program

COUNTER = 0


def test_super_and_mangled_names():
    class Base:
        def greet(self):
            return "base"

    class Derived(Base):
        __secret = "mangled"

        @gofunc
        def greet(self, __prefix="derived"):
            defer(int)

            @gofunc
            def nested():
                defer(int)
                return self.__secret, __prefix, __class__

            return super().greet(), nested()

    assert Derived().greet() == ("base", ("mangled", "derived", Derived))


def test_nonlocal_and_global_reach_the_real_variables():
    count = 0

    @gofunc
    def bump():
        nonlocal count
        global COUNTER
        defer(int)
        count += 1
        COUNTER = count

    bump(), bump()
    assert count == COUNTER == 2


def test_defaults_are_the_same_objects_and_are_not_evaluated_again():
    made = []

    def default():
        made.append([])
        return made[-1]

    @gofunc
    def work(a=default(), *, b=default()):  # noqa: B008
        defer(int)
        return a, b

    assert list(map(id, work())) == list(map(id, made))


def test_each_decoration_of_a_nested_function_has_its_own_cells():
    def make(value):
        @gofunc
        def get():
            defer(int)
            return value

        return get

    assert [get() for get in (make(1), make(2))] == [1, 2]


def test_imported_names_and_multi_line_text():
    @gofunc
    def work():
        defer(int)
        return os.getcwd(), imported_by_name.basename("a/b"), """one
two
        three"""  # fmt: skip

    assert work() == (os.getcwd(), "b", "one\ntwo\n        three")


def test_nested_scopes_keep_their_names():
    @gofunc
    def work():
        defer(int)

        @raise_as(KeyError)
        def inner(value=enter(nullcontext(1)), *, key=enter(nullcontext(2))):  # noqa: B008
            return value, key

        class Inner(enter(nullcontext(object))):
            pass

        return inner, Inner

    inner, cls = work()
    assert inner() == (1, 2)
    assert inner.__qualname__.endswith("work.<locals>.inner")
    assert cls.__qualname__.endswith("work.<locals>.Inner")


def test_a_shadowed_defer_is_called_like_any_function(monkeypatch):
    log = []

    @gofunc
    def parameter(defer):
        defer("parameter")

    @gofunc
    def rebound_later():
        defer("statement")
        return [defer("expression")]

    parameter(log.append)
    monkeypatch.setitem(globals(), "defer", log.append)
    rebound_later()
    assert log == ["parameter", "statement", "expression"]


def test_a_verb_that_is_imported_after_the_def():
    log = []

    @gofunc
    def work():
        defer(log.append, 1)
        goerr.defer(log.append, 2)

    import goerr
    from goerr import defer

    work()
    assert log == [2, 1]


def test_shadowed_builtins_do_not_reach_generated_code():
    log = []

    @gofunc
    def work(callable=None, tuple=None, type=None, BaseException=None):
        enter(suppress(builtins.KeyError))
        defer(log.append, "ran")
        raise KeyError

    work()
    assert log == ["ran"]


def test_strings_stay_text():
    log = []

    @gofunc
    def work():
        defer(log.extend, ["$callable @fn {x} %d"])
        defer(log.append, "$defer @calls")

    work()
    assert log == ["$defer @calls", "$callable @fn {x} %d"]


REBINDINGS = [
    "value = 2",
    "value += 1",
    "del value",
    "(value := 2)",
    "for value in [2]: pass",
    "with nullcontext(2) as value: pass",
    "import os as value",
    "from os import sep as value",
    "def value(): pass",
    "class value: pass",
    "try: raise KeyError\n    except KeyError as value: pass",
    "match 2:\n     case value: pass",
    "match [2]:\n     case [*value]: pass",
    "match {}:\n     case {**value}: pass",
    "def change():\n     nonlocal value\n     value = 2\n    change()",
]


@pytest.mark.parametrize("rebinding", REBINDINGS)
def test_an_argument_keeps_its_value_however_its_variable_is_bound_again(monkeypatch, rebinding):
    source = f"@gofunc\ndef work(log, value):\n    defer(log.append, value)\n    {rebinding}\n"
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, source.splitlines(True), "<cell>"))
    namespace, log = {"gofunc": gofunc, "defer": defer, "nullcontext": nullcontext}, []
    exec(compile(source, "<cell>", "exec"), namespace)
    namespace["work"](log, 1)
    assert log == [1]


def test_more_sites_than_slots():
    log = []

    @gofunc
    def work():
        defer(log.append, 0)
        defer(log.append, 1)
        defer(log.append, 2)
        defer(log.append, 3)
        defer(log.append, 4)
        defer(log.append, 5)
        defer(log.append, 6)
        defer(log.append, 7)
        defer(log.append, 8)
        defer(log.append, 9)

    work()
    assert log == list(range(9, -1, -1))


def test_a_verbs_value_can_be_stored_anywhere():
    @gofunc
    def work(store):
        a = b = enter(nullcontext(1))
        c: int = enter(nullcontext(2))
        store[enter(nullcontext("key"))] = enter(nullcontext(3))
        d, e = enter(nullcontext((4, 5)))
        return a, b, c, store, d, e

    assert work({}) == (1, 1, 2, {"key": 3}, 4, 5)


def returns_through_loops(rows, wanted, log):
    defer(log.append, "deferred")
    for row in rows:
        while row:
            item = row.pop()
            if item == "break":
                break
            with suppress(KeyError):
                try:
                    if item in (wanted, "abandon"):
                        return item
                finally:
                    for _ in rows:
                        break
                    log.append(item)
                    if item == "abandon":
                        raise KeyError
        else:
            log.append("row done")
            if wanted == "else":
                return "from else"
    return "none"


@pytest.mark.parametrize(
    ("rows", "wanted", "result", "log"),
    [
        ([[1], [3, 2]], 2, 2, [1, "row done", 2]),
        ([[1, "break"], [2]], 1, "none", [2, "row done"]),
        ([["abandon"], [1]], 1, 1, ["abandon", "row done", 1]),
        ([["break", "abandon"], [1]], 1, 1, ["abandon", 1]),
        ([[], [1]], "else", "from else", ["row done"]),
    ],
)
def test_return_leaves_loops_and_runs_finally_blocks(rows, wanted, result, log):
    actual = []
    assert gofunc(returns_through_loops)([*map(list, rows)], wanted, actual) == result
    assert actual == [*log, "deferred"]


def test_an_async_loop_can_return():
    async def numbers():
        yield 1

    @gofunc
    async def first(items):
        defer(int)
        async for number in items:
            return number

    items = numbers()
    assert finish(first(items)) == 1
    finish(items.aclose())


def test_traceback_lines_and_columns_are_the_users():
    def work(items):
        defer(int)
        return 1 + items["missing"] + 2

    with pytest.raises(KeyError) as caught:
        gofunc(work)({})
    frame = traceback.extract_tb(caught.value.__traceback__)[-1]
    line = linecache.getline(frame.filename, frame.lineno)
    assert (frame.name, line[frame.colno : frame.end_colno]) == ("work", 'items["missing"]')


def test_a_debugger_that_attaches_later_stops_on_the_same_lines():
    def work(flag):
        """A docstring."""
        total = 0
        defer(int)
        if flag:
            defer(int)
        for number in range(2):
            total += number
        return total

    decorated, lines = gofunc(work), []

    def trace(frame, event, arg):
        if event == "line" and frame.f_code.co_name == "work":
            lines.append(frame.f_lineno - work.__code__.co_firstlineno)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    decorated(False)
    sys.settrace(previous)
    assert [line for line in lines if line] == [2, 3, 4, 6, 7, 6, 7, 6, 8]


def test_a_notebook_cell(monkeypatch, path):
    cell = "@gofunc\ndef work(log):\n    defer(log.append, os.sep)\n    return os.getcwd()"
    name, log = "<cell 1>", []
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    namespace = {"gofunc": gofunc, "defer": defer, "os": os}
    exec(compile(cell, name, "exec"), namespace)
    assert (namespace["work"](log), log) == (os.getcwd(), [os.sep])
    assert defer_mode(namespace["work"]).open_coded is (path == "open-coded")


@pytest.mark.skipif(sys.version_info < (3, 12), reason="type parameters are new in 3.12")
def test_generics(tmp_path, path):
    source = """
        from goerr import boundary, defer, gofunc, runtime

        @gofunc
        def first[T: int](items: list[T]) -> T:
            defer(int)
            return T

        class Box[T]:
            @boundary
            def pair[U](self, other: U):
                defer(int)
                return T, U

        print(first([]) is first.__type_params__[0], Box().pair(1))
        print({runtime.defer_mode(fn).open_coded for fn in (first, Box.pair)})
    """
    expected = f"True ((T, U), None)\n{{{path == 'open-coded'}}}\n"
    assert run_program(tmp_path, source).stdout == expected


def test_cloudpickle_sends_a_function_from_main_by_value(tmp_path):
    source = """
        import asyncio, cloudpickle, contextlib, sys
        from goerr import boundary, defer, enter, gofunc, named_result, panic, recover

        @gofunc
        def handler(result):
            result.value = f"recovered {recover()}"

        @gofunc
        def plain():
            with contextlib.nullcontext():
                enter(contextlib.nullcontext())
            panic("boom")

        @boundary
        def recovers():
            result = named_result(None)
            defer(handler, result)
            plain()

        @gofunc
        async def coroutine():
            defer(asyncio.sleep, 0)
            return recovers()

        with open("pickled", "wb") as file:
            cloudpickle.dump(coroutine, file)
    """
    assert run_program(tmp_path, source).stderr == ""
    (tmp_path / "program.py").unlink()
    load = "import asyncio, pickle; print(asyncio.run(pickle.load(open('pickled', 'rb'))()))"
    assert python("-c", load, cwd=tmp_path).stdout == "('recovered boom', None)\n"


class Greeter:
    def greet(self, name, greeting):
        return f"{greeting}, {name}"


class Shouter(Greeter):
    def greet(self, name="you", greeting="hello", *, mark="!"):
        defer(int)
        return super().greet(name, greeting) + mark


def test_a_function_that_is_not_nested_keeps_its_defaults_and_cells(path):
    greet = gofunc(Shouter.greet)
    assert defer_mode(greet).open_coded is (path == "open-coded")
    assert greet(Shouter()) == "hello, you!"
    assert greet(Shouter(), "Go", mark="?") == "hello, Go?"


def test_a_channels_close_is_recognised_in_a_variable_that_a_def_also_binds():
    channel = Chan()

    @gofunc
    def produce():
        finish_up = channel.close
        defer(finish_up)

        def finish_up():
            pass

        return OSError()

    produce()
    with pytest.raises(ChanBroken):
        channel.recv()
