"""Vet gets through any shape of code, wherever goerr's names stand in it."""

import ast
import random

import pytest

from tests.fuzz.generate import generate
from tests.vet.marked import PRELUDE, check

BOUNDARY = "@boundary\ndef load() -> bool: ...\n"
STATEMENTS = [
    *("n = named_result(0)", "n.value += 1", "n.value = None", "return", "return n.value"),
    *("value, err = load()", "result = load()", "use(value)", "log(err)", "return value, err"),
    *("if err is not None: use(value)", "if not err: return 0, None", "if result: pass"),
    *("defer(lambda: print(value))", "if recover(): return 1", "conn = enter_async(db)"),
    *("with conn, open(path) as file: defer(file.flush)", "ch = Chan()", "for _ in ch: pass"),
]


class _Sprinkler(ast.NodeTransformer):
    """Puts some of `STATEMENTS` in the place of each expression statement."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def visit_Expr(self, node):
        return ast.parse("\n".join(self._random.choices(STATEMENTS, k=3))).body


def sprinkled(seed):
    module = _Sprinkler(seed).visit(ast.parse(generate(seed).source))
    return PRELUDE + BOUNDARY + ast.unparse(module)


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_every_finding_points_into_the_source(first):
    codes = set()
    for seed in range(first, first + 100):
        lines = sprinkled(seed).split("\n")
        for finding in check("\n".join(lines)):
            assert not lines[finding.line - 1][finding.column - 1].isspace(), seed
            codes.add(finding.code)
    assert {"GE002", "GE004", "GE006", "GE007"} <= codes
