"""Random error trees, and what Go and goerr each say of them.

To record Go's answers again, with `go` on PATH: python -m tests.boundaries.go_errors

A tree is a list of steps. Each makes one node from earlier ones, and node 0 is nil. The
answer for a node is its message, `Is` against every node, then the numbers of the nodes
that `Unwrap` and two `As` give, and those of its members.
"""

import json
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

from goerr import errors

ORACLE = Path(__file__).with_name("errors_oracle.go")
RECORDING = Path(__file__).with_name("go_errors.jsonl")
RECORDED_SEEDS = range(80)


class PathError(Exception):
    pass


@dataclass
class CodeError(Exception):
    text: str

    def __str__(self):
        return self.text


def random_tree(seed):
    # Only `random()` is promised to give the same numbers on every Python.
    draw = random.Random(seed).random

    def pick(options):
        return options[int(draw() * len(options))]

    steps = []
    for size in range(1, 13):
        op = pick(["new", "code", "path"] + ["wrap", "wrap", "join", "join"] * (size > 2))
        count = pick(range(5)) if op == "join" else 1
        parts = [pick(range(size)) for _ in range(count)]
        steps.append({"op": op, "text": pick(["a", "b", "c", "", "%d é"]), "parts": parts})
    return steps


def ask_go(seeds):
    trees = json.dumps([random_tree(seed) for seed in seeds])
    return subprocess.check_output(["go", "run", ORACLE], input=trees, encoding="utf-8")


def ask_goerr(seed):
    nodes = [None]
    for step in random_tree(seed):
        nodes.append(_build(step["op"], step["text"], [nodes[at] for at in step["parts"]]))
    return [_describe(err, nodes) for err in nodes]


def _build(op, text, parts):
    match op:
        case "new":
            return errors.new(text)
        case "code":
            return CodeError(text)
        case "path":
            error = PathError(text)
            error.__cause__ = parts[0]
            return error
        case "wrap":
            return errors.wrap(parts[0], text)
        case "join":
            return errors.join(*parts)


def _describe(err, nodes):
    return [
        "" if err is None else str(err),
        "".join(str(int(errors.is_(err, target))) for target in nodes),
        nodes.index(errors.unwrap(err)),
        nodes.index(errors.as_(err, PathError)),
        nodes.index(errors.as_(err, CodeError)),
        [nodes.index(member) for member in getattr(err, "exceptions", ())],
    ]


if __name__ == "__main__":
    RECORDING.write_text(ask_go(RECORDED_SEEDS), encoding="utf-8")
