"""What Go did with the first programs, saved so that the tests need no Go."""

import hashlib
import json
from pathlib import Path

from tests.oracle import toolchain
from tests.oracle.as_go import as_go
from tests.oracle.generate import generate
from tests.oracle.outcome import Outcome

SEEDS = range(200)
FILE = Path(__file__).with_name("recorded.jsonl")


def fingerprint():
    """Identify the programs, so that a changed generator is not taken for a changed goerr."""
    source = as_go({seed: generate(seed) for seed in SEEDS})
    return hashlib.sha256(source.encode()).hexdigest()


def record():
    header = {"go": toolchain.version(), "programs": fingerprint()}
    rows = [header, *toolchain.run_in_go(SEEDS).values()]
    FILE.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def recorded():
    """Return Go's outcomes, by seed."""
    header, *rows = map(json.loads, FILE.read_text(encoding="utf-8").splitlines())
    if header["programs"] != fingerprint():
        raise RuntimeError("The programs have changed. Run `python -m tests.oracle record`.")
    return {seed: Outcome(*row) for seed, row in zip(SEEDS, rows, strict=True)}
