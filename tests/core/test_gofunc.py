"""What `@gofunc` takes and returns."""

import functools
import inspect
import pickle
import traceback
import types
import typing

import pytest

import goerr
from goerr import UsageError, defer, gofunc, panic, scope
from tests.support import ROOT, fail, finish, python


def function(a: int, /, b: "Marker" = 2, *rest, c: str = "c", **more) -> list:
    """Its docstring."""
    defer(int)
    return [a, b, rest, c, more]


async def coroutine():
    defer(int)


def generator():
    yield defer(int)


async def async_generator():
    yield defer(int)


class Marker:
    pass


@gofunc
def importable():
    defer(int)


@pytest.mark.parametrize("fn", [function, coroutine, generator, async_generator])
def test_it_returns_a_real_function_that_looks_the_same(fn):
    decorated = gofunc(fn)
    assert type(decorated) is types.FunctionType
    for check in (
        inspect.iscoroutinefunction,
        inspect.isgeneratorfunction,
        inspect.isasyncgenfunction,
        inspect.signature,
        inspect.getsource,
        typing.get_type_hints,
    ):
        assert check(decorated) == check(fn)
    for name in ("__name__", "__qualname__", "__doc__", "__module__", "__annotations__"):
        assert getattr(decorated, name) == getattr(fn, name)
    assert decorated.__globals__ is fn.__globals__


def test_arguments_and_defaults_arrive():
    assert gofunc(function)(1) == [1, 2, (), "c", {}]
    assert gofunc(function)(1, 3, 4, c="d", fn=5) == [1, 3, (4,), "d", {"fn": 5}]


def test_attributes_are_kept_and_the_original_is_untouched():
    def original():
        defer(int)

    original.mark = 1
    code = original.__code__
    assert gofunc(original).mark == 1
    assert original.__code__ is code
    assert vars(original) == {"mark": 1}


def test_twice_is_once():
    once = gofunc(function)
    assert gofunc(once) is once


def test_it_pickles_by_name():
    assert pickle.loads(pickle.dumps(importable)) is importable


def test_it_takes_every_kind_of_method_in_either_order():
    log = []

    class Thing:
        @gofunc
        def method(self):
            defer(log.append, self)

        @gofunc
        @staticmethod
        def static_below():
            defer(log.append, 1)

        @staticmethod
        @gofunc
        def static_above():
            defer(log.append, 2)

        @gofunc
        @classmethod
        def class_below(cls):
            defer(log.append, cls)

        def bound_later(self):
            defer(log.append, 3)

    thing = Thing()
    thing.method(), thing.static_below(), thing.static_above(), thing.class_below()
    gofunc(thing.bound_later)()
    assert log == [thing, 1, 2, Thing, 3]


def test_a_getter_and_a_setter_each_keep_their_body():
    log = []

    class Thing:
        @property
        @gofunc
        def size(self):
            defer(log.append, "get")
            return 1

        @size.setter
        @gofunc
        def size(self, value):
            defer(log.append, "set")

    Thing().size = Thing().size
    assert log == ["get", "set"]


@pytest.mark.may_chain
def test_a_generator_based_coroutine_stays_awaitable():
    log = []

    @gofunc
    @types.coroutine
    def old_style():
        defer(log.append, "ran")
        return 1
        yield

    async def caller():
        return await old_style()

    assert finish(caller()) == 1
    assert log == ["ran"]


def test_a_decorators_own_wrapper_may_be_a_gofunc():
    log = []

    def logged(fn):
        @gofunc
        @functools.wraps(fn)
        def wrapper():
            defer(log.append, "wrapper")
            return fn()

        return wrapper

    @logged
    @gofunc
    def work():
        defer(log.append, "work")

    work()
    assert log == ["work", "wrapper"]


def test_above_another_decorator_it_keeps_that_one_and_names_the_right_order():
    log = []

    def logged(fn):
        @functools.wraps(fn)
        def wrapper():
            log.append("decorator ran")
            return fn()

        return wrapper

    @gofunc
    @logged
    def work():
        defer(int)

    with pytest.raises(UsageError, match=r"work.*`@gofunc` directly on that `def`, below"):
        work()
    assert log == ["decorator ran"]


@pytest.mark.parametrize("wrap", [functools.cache, property, functools.partial])
def test_what_is_no_longer_a_function_is_refused(wrap):
    with pytest.raises(UsageError, match=r"but function is of type .* directly on the `def`"):
        gofunc(wrap(function))


def own_frames(exception):
    frames = traceback.extract_tb(exception.__traceback__)
    return [frame for frame in frames if frame.filename.startswith(goerr.__path__[0])]


def test_a_traceback_has_at_most_two_frames_of_goerr_for_each_call():
    @gofunc
    def in_the_body():
        defer(int)
        panic("boom")

    @gofunc
    def in_a_deferred_call():
        for _ in range(1):
            defer(fail, ValueError())

    @gofunc
    def in_both():
        defer(fail, ValueError())
        raise KeyError

    def in_a_block():
        with scope():
            defer(fail, ValueError())
            raise KeyError

    @gofunc
    async def in_a_coroutine():
        defer(fail, ValueError())
        raise KeyError

    for work in (in_the_body, in_a_deferred_call, in_both, in_a_block, in_a_coroutine):
        with pytest.raises(Exception) as caught:
            finish(work())
        assert len(own_frames(caught.value)) <= 2, work.__name__
        assert "test_a_traceback" in "".join(traceback.format_exception(caught.value))


@pytest.mark.untraced
def test_importing_loads_no_framework_and_changes_nothing():
    source = """if True:
        import atexit, signal, sys, threading, warnings
        def state():
            return (sys.excepthook, threading.excepthook, atexit._ncallbacks(),
                    signal.getsignal(signal.SIGTERM), list(warnings.filters), list(sys.meta_path))
        before = state()
        import goerr
        print(state() == before, {"asyncio", "inspect", "logging"} & set(sys.modules))
    """
    assert python("-c", source).stdout == "True set()\n"


def test_the_tour_runs_and_crashes_on_request():
    tour = ROOT / "examples" / "tour.py"
    calm, crashed = python(tour), python(tour, "--crash")
    assert (calm.returncode, calm.stderr) == (0, "")
    assert "removed third.txt\n  removed second.txt\n  removed first.txt" in calm.stdout
    assert "6 / 0 = no answer (ZeroDivisionError)" in calm.stdout
    assert "deeper: recover() gave None\n  called by defer: recover() gave 'boom'" in calm.stdout
    assert "goroutine 2 recovered 'trouble in 2'" in calm.stdout
    assert "error: 99999 is not a port" in calm.stdout
    assert crashed.returncode == 2
    assert crashed.stdout.endswith("its defers still run\n")
    assert crashed.stderr.startswith("panic: nobody recovers this\n\ngoroutine ")
