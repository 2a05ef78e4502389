"""Time `goerr vet` against `ast.parse`: `python -m benchmarks.vet`.

The status is 1 if vet takes more than three times as long, or finds anything: all of this code is
right.
"""

import ast
import platform
import sys
import sysconfig
import time
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path

from goerr._vet.check import check

LIMIT = 3.0

DENSE_IMPORTS = """\
from goerr import Group, boundary, defer, defer_on_raise, enter, gofunc
from goerr import must, named_result, recover, scope
"""
DENSE_FUNCTIONS = """
@boundary
def load{n}(path: str) -> bytes:
    return enter(open(path, "rb")).read()

@gofunc
def copy{n}(sources: list[str], target: str) -> int:
    written = named_result(0)

    @defer
    def report() -> None:
        value = recover()
        if value is not None:
            print("copy failed:", value)
            written.value = -1

    output = open(target, "wb")
    defer(output.close)
    for source in sources:
        defer(lambda name=source: print(name))
        data, err = load{n}(source)
        if err is not None:
            return -1
        written.value += output.write(data)
    return written.value

async def publish{n}(db, paths: list[str]) -> None:
    async with scope(), Group() as group:
        enter(db.transaction())
        defer_on_raise(db.log, "rolled back")
        for path in paths:
            group.go(db.store, must(load{n}(path)))
"""


def standard_library() -> Iterator[str]:
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if "site-packages" not in path.relative_to(root).parts:
            try:
                source = decode_source(path.read_bytes())
                ast.parse(source)
            except (SyntaxError, UnicodeError):  # Its tests hold files that are broken on purpose.
                continue
            yield source


def dense_module(copies: int) -> str:
    return DENSE_IMPORTS + "".join(DENSE_FUNCTIONS.format(n=n) for n in range(copies))


def compare(name: str, sources: list[str]) -> bool:
    """Time the two in turn on each file, so that a busy machine slows both alike."""
    parsing = vetting = 0.0
    findings = []
    for source in sources:
        started = time.process_time()
        ast.parse(source)
        parsed = time.process_time()
        findings += check(source)
        vetting += time.process_time() - parsed
        parsing += parsed - started
    ratio = vetting / parsing
    print(f"{name:42}{len(sources):6}{parsing:9.2f}{vetting:8.2f}{ratio:7.2f}{len(findings):10}")
    return ratio <= LIMIT and not findings


def main() -> int:
    warnings.simplefilter("ignore")
    library = list(standard_library())
    corpora = {
        "standard library": library,
        "the same, with `from goerr import *`": [f"from goerr import *\n{s}" for s in library],
        "dense use, small files": [dense_module(1)] * 3000,
        "dense use, large files": [dense_module(100)] * 30,
    }
    print(f"Python {platform.python_version()}, {platform.machine()}; CPU seconds")
    print(f"{'':42}{'files':>6}{'parse':>9}{'vet':>8}{'ratio':>7}{'findings':>10}")
    passed = [compare(name, sources) for name, sources in corpora.items()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
