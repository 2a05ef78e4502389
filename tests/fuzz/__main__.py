"""`python -m tests.fuzz COUNT` compares the paths. With `show SEED` it prints one function."""

import sys
from difflib import unified_diff

from tests.fuzz.generate import generate
from tests.fuzz.play import difference

if sys.argv[1] == "show":
    program = generate(int(sys.argv[2]))
    print(program.source, program._replace(source="..."))
    sides = [[str(event) for event in side] for side in difference(int(sys.argv[2])) or ([], [])]
    print(*unified_diff(*sides, "open-coded", "chained", lineterm=""), sep="\n")
else:
    seeds = [seed for seed in range(int(sys.argv[1])) if difference(seed)]
    print(f"{len(seeds)} of {sys.argv[1]} functions differ", *seeds[:20])
    sys.exit(bool(seeds))
