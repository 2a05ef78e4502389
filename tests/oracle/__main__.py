"""Compare goerr with the `go` on PATH."""

import argparse
import shutil
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import chain

from tests.oracle import recording, toolchain
from tests.oracle.as_go import as_go
from tests.oracle.as_python import FORMS, as_python
from tests.oracle.batches import BATCH, compare, mutate
from tests.oracle.generate import generate
from tests.oracle.runner import PATHS, run_in_process


def record(options):
    """Save Go's results for the tests that run without Go."""
    recording.record()


def live(options):
    """Run every form on both paths, and fail on any difference from Go."""
    results = _in_batches(compare, options)
    for name, (count, seeds) in results.items():
        print(f"{name}: {len(seeds)} differences in {count} programs", *seeds[:10])
    return any(seeds for _, seeds in results.values()) and "`show SEED` explains a difference."


def mutants(options):
    """Break five rules in turn, and fail unless programs catch each."""
    results = _in_batches(mutate, options)
    for name, (count, seeds) in results.items():
        print(f"{name}: caught by {len(seeds)} of {count} programs")
    return not all(seeds for _, seeds in results.values()) and "A mutant survived."


def show(options):
    """Print one program in both languages, and what each does."""
    seed, form = options.seed, options.form
    print(as_go({seed: generate(seed)}), as_python(generate(seed), form), sep="\n")
    print("go:", toolchain.run_in_go([seed])[seed])
    for path in PATHS:
        print(f"{path}:", run_in_process(seed, form, path))


def _in_batches(check, options):
    """Return, for each name that `check` gives, how many programs ran and which differed."""
    seeds = range(options.first_seed, options.first_seed + options.programs)
    batches = [seeds[at : at + BATCH] for at in range(0, len(seeds), BATCH)]
    counts, differing = defaultdict(int), defaultdict(list)
    print(toolchain.version(), "and Python", sys.version.split()[0], flush=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        for name, count, found in chain.from_iterable(pool.map(check, batches)):
            counts[name] += count
            differing[name] += found
    return {name: (count, differing[name]) for name, count in counts.items()}


def _positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main():
    parser = argparse.ArgumentParser("python -m tests.oracle", description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    parsers = {}
    for command in (record, live, mutants, show):
        parsers[command] = subparsers.add_parser(command.__name__, help=command.__doc__)
        parsers[command].set_defaults(command=command)
    for command in (live, mutants):
        parsers[command].add_argument("--programs", type=_positive, default=5000)
        parsers[command].add_argument("--first-seed", type=int, default=0)
        parsers[command].add_argument("--jobs", type=_positive, help="default: one for each core")
    parsers[show].add_argument("seed", type=int)
    parsers[show].add_argument("--form", choices=FORMS, default="functions")
    options = parser.parse_args()
    if shutil.which("go") is None:
        parser.error("`go` is not on PATH. Install Go 1.26.")
    return options.command(options) or 0


if __name__ == "__main__":
    sys.exit(main())
