"""The words of a report equal those of the `go` on PATH."""

import math
import re
from itertools import product
from random import Random

import pytest

from goerr import panic
from goerr.runtime import index, subslice
from tests.oracle.toolchain import build, execute, needs_go
from tests.reports.reading import crash_report, heading
from tests.support import path as path

pytestmark = needs_go

SOURCE = """\
package main

import (
	"os"
	"strconv"
)

func number(at int) int {
	n, _ := strconv.Atoi(os.Args[at])
	return n
}

func float(at int) float64 {
	x, _ := strconv.ParseFloat(os.Args[at], 64)
	return x
}

func dive(depth int) {
	if depth > 1 {
		dive(depth - 1)
	}
	panic("deep")
}

func main() {
	items, text := []int{1, 2, 3}, "abc"
	switch os.Args[1] {
	case "str":
		panic(os.Args[2])
	case "bool":
		panic(os.Args[2] == "True")
	case "int":
		panic(number(2))
	case "float":
		panic(float(2))
	case "complex":
		panic(complex(float(2), float(3)))
	case "NoneType":
		panic(nil)
	case "index list":
		_ = items[number(2)]
	case "index str":
		_ = text[number(2)]
	case "subslice list":
		_ = items[number(2):number(3)]
	case "subslice str":
		_ = text[number(2):number(3)]
	case "dive":
		dive(number(2))
	}
}
"""


@pytest.fixture(scope="module")
def go_says(tmp_path_factory):
    executable = build(tmp_path_factory.mktemp("go"), SOURCE)
    return lambda *arguments, **env: execute(executable, *map(str, arguments), **env).stderr


def floats():
    random = Random(0)
    yield from (0.0, -0.0, math.inf, -math.inf, math.nan, 5e-324, 999999.9, 1.7976931348623157e308)
    yield from (10.0**power for power in range(-7, 24))
    yield from (2.0**power for power in range(15, 100, 3))
    yield from (random.uniform(-9, 9) * 10.0 ** random.randint(-8, 24) for _ in range(60))


def test_values_print_as_in_go(go_says):
    for value in ["", "caf\xe9", "a\nb\n", True, False, 0, -(2**63), None, *floats()]:
        expected = heading(go_says(type(value).__name__, value))
        assert heading(crash_report(lambda it: panic(it), value)) == expected


def test_complex_numbers_print_as_in_go(go_says):
    for parts in product([1.5, -0.0, 1e9, math.inf, -math.inf, math.nan], repeat=2):
        expected = heading(go_says("complex", *parts))
        assert heading(crash_report(lambda it: panic(it), complex(*parts))) == expected


def test_panicnil_prints_as_in_go(go_says, monkeypatch):
    monkeypatch.setenv("GODEBUG", "panicnil=1")
    expected = heading(go_says("NoneType", GODEBUG="panicnil=1"))
    assert heading(crash_report(lambda: panic(None))) == expected


@pytest.mark.parametrize("seq", [[1, 2, 3], "abc"])
@pytest.mark.parametrize(("check", "arity"), [(index, 1), (subslice, 2)])
def test_bounds_fail_when_and_as_they_do_in_go(go_says, seq, check, arity):
    for bounds in product(range(-2, 6), repeat=arity):
        try:
            check(seq, *bounds)
            ours = ""
        except IndexError as error:
            ours = f"panic: {error}"
        assert ours == heading(go_says(f"{check.__name__} {type(seq).__name__}", *bounds))


@pytest.mark.parametrize("depth", [99, 100, 101, 500])
def test_a_deep_stack_is_elided_as_in_go(go_says, depth):
    def dive(depth):
        if depth > 1:
            dive(depth - 1)
        panic("deep")

    def shape(report):
        return re.findall(r"(?m)\bdive(?=\()|^\.\.\..*", report)

    # Go's `main` is one more frame.
    assert shape(crash_report(lambda: dive(depth))) == shape(go_says("dive", depth))
