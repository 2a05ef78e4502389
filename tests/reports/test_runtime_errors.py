"""`error_kind`, `index` and `subslice`."""

import math
import pickle
import signal

import pytest

from goerr import panic
from goerr.runtime import ErrorKind, error_kind, index, subslice
from tests.support import fail, finish, run_program
from tests.support import path as path


def error_of(action):
    try:
        action()
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (lambda: [][0], "INDEX", "index out of range"),
        (lambda: index([], 0), "INDEX", "index out of range"),
        (lambda: subslice([], 0, 1), "SLICE", "slice bounds out of range"),
        (lambda: 1 % 0, "DIVIDE", "integer divide by zero"),
        (lambda: math.exp(1000), "OVERFLOW", "integer overflow"),
        (lambda: fail(FloatingPointError), "FLOAT", "floating point error"),
        (lambda: None.x, "MEMORY", "invalid memory address or nil pointer dereference"),
        (lambda: panic(None), "PANIC_NIL", "panic called with nil argument"),
    ],
)
def test_each_kind_is_recognised_and_has_gos_message(action, kind, message):
    error = error_of(action)
    assert error_kind(error) is ErrorKind[kind]
    assert error_kind(pickle.loads(pickle.dumps(error))) is ErrorKind[kind]
    assert ErrorKind[kind].value == message


@pytest.mark.parametrize(
    "statement",
    [
        "it.field",
        "it.field = 1",
        "it()",
        "it[0]",
        "it[0] = 1",
        "del it[0]",
        "len(it)",
        "next(it)",
        "1 in it",
        "for _ in it: pass",
        "a, b = it",
        "[*it]",
        "print(*it)",
        "print(**it)",
        "{**it}",
        "with it: pass",
        "await it",
        "async with it: pass",
        "async for _ in it: pass",
    ],
)
def test_using_none_as_an_object_is_a_memory_error_and_misusing_another_is_not(statement):
    module = {}
    exec(f"async def use(it):\n    {statement}", module)
    assert error_kind(error_of(lambda: finish(module["use"](None)))) is ErrorKind.MEMORY
    assert error_kind(error_of(lambda: finish(module["use"](object())))) is None


@pytest.mark.parametrize(
    "expression",
    [
        "range(None)",
        "[0] * None",
        "1 + None",
        "None < 1",
        "-None",
        "[1][None]",
        "int(None)",
        "bytes(None)",
        "str.upper(None)",
        "__import__('weakref').ref(None)",
    ],
)
def test_none_as_an_operand_or_an_argument_is_a_plain_type_error(expression):
    error = error_of(lambda: eval(expression.replace("None", "it"), {"it": None}))
    assert type(error) is TypeError and error_kind(error) is None


@pytest.mark.parametrize(
    "value", [None, "index out of range", IndexError, KeyError(0), KeyboardInterrupt()]
)
def test_anything_else_has_no_kind(value):
    assert error_kind(value) is None


def test_a_real_segmentation_fault_stays_fatal(tmp_path):
    source = """
        import ctypes, resource
        from goerr import defer, gofunc, recover, run

        @gofunc
        def main():
            defer(lambda: print(recover()))
            ctypes.string_at(0)

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        run(main)
    """
    process = run_program(tmp_path, source)
    assert (process.returncode, process.stdout) == (-signal.SIGSEGV, "")


@pytest.mark.parametrize("seq", [[1, 2, 3], (1, 2, 3), "abc", b"abc", range(3)])
def test_within_bounds_they_do_what_brackets_do(seq):
    assert [index(seq, i) for i in range(3)] == list(seq)
    for lo, hi in [(0, 3), (1, 2), (3, 3), (None, 2), (1, None), (None, None)]:
        assert subslice(seq, lo, hi) == seq[lo:hi]


@pytest.mark.parametrize(
    ("check", "arguments", "message"),
    [
        (index, ([1], 1), "index out of range [1] with length 1"),
        (index, ([1], -1), "index out of range [-1]"),
        (subslice, ([1], 0, 2), "slice bounds out of range [:2] with capacity 1"),
        (subslice, ("a", 0, 2), "slice bounds out of range [:2] with length 1"),
        (subslice, ([1], 0, -1), "slice bounds out of range [:-1]"),
        (subslice, ([1], -1, 1), "slice bounds out of range [-1:]"),
        (subslice, ([1], 1, 0), "slice bounds out of range [1:0]"),
        (subslice, ([1], 2), "slice bounds out of range [2:1]"),
    ],
)
def test_out_of_bounds_is_an_index_error_in_gos_words(check, arguments, message):
    with pytest.raises(IndexError) as caught:
        check(*arguments)
    assert str(caught.value) == f"runtime error: {message}"


@pytest.mark.parametrize("arguments", [(index, 1.0), (subslice, 0.5), (subslice, 0, "1")])
def test_a_bound_must_be_an_integer(arguments):
    check, *bounds = arguments
    with pytest.raises(TypeError, match="integer"):
        check([1, 2], *bounds)
