"""Panics and errors cross a process boundary, even when their values cannot."""

import copy
import pickle
import threading
from multiprocessing import get_all_start_methods

import pytest

from goerr import Goexit, Panic, PanicNilError, UsageError, catch, errors, panic
from tests.support import run_program


class Unloadable(Exception):
    """Pickles, but fails to load: the kind of error that hangs a `multiprocessing.Pool`."""

    def __init__(self, host, port):
        super().__init__(f"{host}:{port}")


def round_trip(error):
    return pickle.loads(pickle.dumps(error))


@pytest.mark.parametrize("clone", [round_trip, copy.deepcopy])
@pytest.mark.parametrize(
    "make",
    [
        lambda: Panic({"code": 7}),
        PanicNilError,
        Goexit,
        lambda: UsageError("misuse"),
        lambda: errors.new("not found"),
        lambda: errors.wrap(KeyError("k"), "load"),
        lambda: errors.join(errors.wrap(Panic(1), "a"), errors.join(OSError("b"), OSError("c"))),
        lambda: errors.from_panic(KeyboardInterrupt()),
    ],
)
def test_a_copy_has_the_same_type_text_and_notes(clone, make):
    error = make()
    error.add_note("a note")
    cloned = clone(error)
    assert (type(cloned), str(cloned), cloned.__notes__) == (type(error), str(error), ["a note"])


def test_every_level_of_a_tree_keeps_its_place_and_its_notes():
    shared = KeyError("k")
    inner = errors.wrap(shared, "inner")
    inner.add_note("a note")
    first, second = round_trip(errors.join(errors.wrap(inner, "outer"), shared)).exceptions
    assert errors.unwrap(first).__notes__ == ["a note"]
    assert first.__cause__.__cause__ is second and type(second) is KeyError


def test_only_the_part_that_cannot_be_pickled_becomes_its_repr():
    lock = threading.Lock()
    err = errors.join(errors.wrap(Unloadable("db", 5432), "connect"), Panic(lock), KeyError("k"))
    err.lock = lock
    arrived = round_trip(err)
    wrapped, panicked, plain = arrived.exceptions
    assert str(wrapped) == "connect: Unloadable('db:5432')"
    assert str(errors.unwrap(wrapped)) == "Unloadable('db:5432')"
    assert panicked.value == arrived.lock == repr(lock)
    assert type(plain) is KeyError


PROGRAM = """
    import multiprocessing
    import sys
    from concurrent.futures import ProcessPoolExecutor

    from goerr import Panic, boundary, catch, errors, gofunc, panic

    class Unpicklable:
        def __reduce__(self):
            raise TypeError("no")

        def __repr__(self):
            return "<unpicklable>"

    class Unloadable(Exception):
        def __init__(self, host, port):
            super().__init__(f"{host}:{port}")

    VALUES = [
        lambda: [1, 2],
        Unpicklable,
        lambda: None,
        lambda: errors.wrap(KeyError("k"), "load"),
        lambda: errors.wrap(Unloadable("db", 1), "connect"),
        lambda: errors.join(Panic(Unpicklable()), Unloadable("db", 2), KeyError("j")),
    ]

    @gofunc
    def raising(number):
        panic(VALUES[number]())

    @boundary
    def returning(number):
        raising(number)

    def describe(err):
        return type(err).__name__, str(err), errors.is_(err, KeyError)

    def show(call):
        for number in range(len(VALUES)):
            raised = describe(catch(call, raising, number)[1])
            print(raised, raised == describe(call(returning, number)[1]))

    if __name__ == "__main__":
        context = multiprocessing.get_context("spawn")
        if sys.argv[1] == "executor":
            with ProcessPoolExecutor(1, context) as executor:
                show(lambda fn, number: executor.submit(fn, number).result())
        else:
            with context.Pool(1) as pool:
                show(lambda fn, number: pool.apply(fn, [number]))
"""


@pytest.mark.parametrize("pool", ["executor", "pool"])
def test_panics_and_errors_come_back_from_a_worker(tmp_path, pool):
    result = run_program(tmp_path, PROGRAM, pool)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "('Panic', '[1, 2]', False) True",
        "('Panic', '<unpicklable>', False) True",
        "('PanicNilError', 'panic called with nil argument', False) True",
        """('WrappedError', "load: 'k'", True) True""",
        """('WrappedError', "connect: Unloadable('db:1')", False) True""",
        r"""('JoinedError', "<unpicklable>\nUnloadable('db:2')\n'j'", True) True""",
    ]


SENTINELS = """
    import multiprocessing
    import sys
    from concurrent.futures import ProcessPoolExecutor

    import store
    from goerr import boundary, catch, errors, panic

    ErrBusy = errors.new("not found")  # The same text as the other, and yet another error.

    def raising(name):
        sentinel = ErrBusy if name == "busy" else store.ErrNotFound
        panic(errors.join(errors.wrap(sentinel, "load")) if name == "wrapped" else sentinel)

    @boundary
    def returning(name):
        raising(name)

    if __name__ == "__main__":
        with ProcessPoolExecutor(1, multiprocessing.get_context(sys.argv[1])) as pool:
            for name in "missing", "wrapped", "busy":
                for fn in raising, returning:
                    _, err = catch(pool.submit(fn, name).result)
                    print(name, errors.is_(err, store.ErrNotFound), errors.is_(err, ErrBusy))
            print(bool(pool.submit(returning, "busy").result()))
"""


@pytest.mark.parametrize("start", sorted({"spawn", "fork"} & {*get_all_start_methods()}))
def test_a_sentinel_from_a_worker_is_the_parents_own(tmp_path, start):
    (tmp_path / "store.py").write_text('import goerr\nErrNotFound = goerr.errors.new("not found")')
    result = run_program(tmp_path, SENTINELS, start)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        *["missing True False"] * 2,
        *["wrapped True False"] * 2,
        *["busy False True"] * 2,
        "False",
    ]


ErrKept = errors.new("kept")


def test_a_sentinel_in_a_global_arrives_as_itself_and_any_other_as_a_copy():
    local = errors.new("kept")
    assert round_trip(ErrKept) is ErrKept
    assert not errors.is_(round_trip(local), local)
    assert not errors.is_(round_trip(local), ErrKept)


@pytest.mark.parametrize("change", ["removed", "reworded", "no sentinel"])
def test_one_whose_global_has_changed_since_arrives_as_a_copy(monkeypatch, change):
    pickled = pickle.dumps(ErrKept)
    if change == "removed":
        monkeypatch.delitem(globals(), "ErrKept")
    else:
        other = errors.new("other") if change == "reworded" else OSError("kept")
        monkeypatch.setitem(globals(), "ErrKept", other)
    arrived = pickle.loads(pickled)
    assert (type(arrived), str(arrived)) == (type(errors.new("")), "kept")


def test_one_that_comes_back_again_and_again_does_not_grow():
    panicked = catch(panic, ErrKept)[1]
    panicked.add_note("in the worker")
    pickled = pickle.dumps(panicked)
    assert [pickle.loads(pickled).__notes__ for _ in range(2)] == [["in the worker"]] * 2
