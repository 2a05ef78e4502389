"""Time `goerr vet` against `ast.parse`: `python -m benchmarks.vet [generated | installed]`.

Each side is a process of its own that reads the same files. The status is 1 if vet misses a
planted mistake, reports anything else, or takes more than three times as long on a large project.
"""

import argparse
import ast
import importlib.util
import json
import os
import platform
import random
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from pathlib import Path

LIMIT = 3.0
ROUNDS = 5
# The style, the number of files, and how often each file repeats the functions.
PROJECTS = ("ordinary", 300, 1), ("ordinary", 3000, 1), ("dense", 3000, 1), ("dense", 300, 10)
PACKAGES = ("django", "numpy", "matplotlib", "mypy", "dask")

PARSE = """
import ast, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(path.read_bytes())
"""

# A module of an application, in which some lines use goerr.
ORDINARY_IMPORTS = """\
import json
from dataclasses import dataclass
from goerr import boundary, enter, must
"""
ORDINARY_FUNCTIONS = '''
@dataclass
class Order{n}:
    """A customer's order."""
    number: int
    lines: list[tuple[str, int]]
    paid: bool = False

    def total(self, prices: dict[str, int]) -> int:
        return sum(prices[name] * count for name, count in self.lines)

@boundary
def load{n}(path: str) -> Order{n}:
    record = json.load(enter(open(path)))
    lines = [(line["name"].strip(), int(line["count"])) for line in record["lines"]]
    if not lines or any(count <= 0 for _, count in lines):
        raise ValueError(f"order {{record['number']}} has no valid lines")
    return Order{n}(record["number"], lines, paid=record.get("paid", False))

def report{n}(paths: list[str], prices: dict[str, int]) -> dict[int, int]:
    totals = {{}}
    for path in sorted(paths):
        order, err = load{first}(path)
        if err is not None:
            print(f"skipping {{path}}: {{err}}")
            continue
        if not order.paid and order.number not in totals:
            totals[order.number] = order.total(prices)
    totals[0] = must(load{second}(paths[0])).total(prices)
    return totals
'''

# The worst case, in which nearly every line does.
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
        data, err = load{first}(source)
        if err is not None:
            return -1
        written.value += output.write(data)
    return written.value

async def publish{n}(db, paths: list[str]) -> None:
    async with scope(), Group() as group:
        enter(db.transaction())
        defer_on_raise(db.log, "rolled back")
        for path in paths:
            group.go(db.store, must(load{second}(path)))
"""

STYLES = {
    "ordinary": (ORDINARY_IMPORTS, ORDINARY_FUNCTIONS),
    "dense": (DENSE_IMPORTS, DENSE_FUNCTIONS),
}

MISTAKE = """
def careless(path):
    load{first}(path)
"""


def generate(folder, style, files, copies):
    """Write modules that call the boundaries of random others. The first drops an error."""
    choose = random.Random(0).randrange
    for number in range(files):
        (imports, template), functions = STYLES[style], ""
        for copy in range(copies):
            others = choose(files), choose(files)
            first, second = (f"{other}_{copy}" for other in others)
            for other in others:
                imports += f"from shop.p{other // 100}.m{other} import load{other}_{copy}\n"
            functions += template.format(n=f"{number}_{copy}", first=first, second=second)
        if number == 0:
            functions += MISTAKE.format(first=first)
        package = folder / "shop" / f"p{number // 100}"
        package.mkdir(parents=True, exist_ok=True)
        (package / "__init__.py").touch()
        (package / f"m{number}.py").write_text(imports + functions)
    (folder / "shop" / "__init__.py").touch()


def copy_with_goerr(source, target):
    """Copy the Python files, adding `from goerr import *` to each."""
    for path in source.rglob("*.py"):
        relative = path.relative_to(source)
        if "site-packages" in relative.parts:
            continue
        try:
            text = "from goerr import *\n" + importlib.util.decode_source(path.read_bytes())
            ast.parse(text.encode())
        except (SyntaxError, UnicodeError):  # Tests hold files that are broken on purpose.
            continue
        (target / relative).parent.mkdir(parents=True, exist_ok=True)
        (target / relative).write_text(text, encoding="utf-8")


def run(*arguments):
    """Return the CPU seconds, peak megabytes and output of a Python process."""
    command = [sys.executable, "-W", "ignore", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1), command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output


def compare(title, folder, mistakes, rounds=ROUNDS, named=""):
    """Print a row with the best of each, timed in turns. Return the ratio, if vet was right."""
    parses, vets = [], []
    for _ in range(rounds):
        parses.append(run("-c", PARSE, folder))
        vets.append(run("-m", "goerr", "vet", "--output-format", "json", folder / named))
    parsing, (vetting, megabytes, output) = min(parses)[0], min(vets)
    findings = json.loads(output)
    files = 1 if named else len(list(folder.rglob("*.py")))
    times = f"{parsing:8.2f}{vetting:8.2f}{vetting / parsing:7.2f}"
    print(f"{title:36}{files:7}{times}{megabytes:7.0f}{len(findings):10}", flush=True)
    if len(findings) != mistakes:
        sys.exit(f"Expected {mistakes} findings, but got {json.dumps(findings, indent=2)}")
    return vetting / parsing


def generated():
    ratios = []
    for style, files, copies in PROJECTS:
        with tempfile.TemporaryDirectory() as name:
            generate(folder := Path(name), style, files, copies)
            lines = len((folder / "shop/p0/m1.py").read_text().splitlines())
            ratio = compare(f"{style}, {lines} lines a file", folder, 1)
            if style == "ordinary":
                compare("  one file of it", folder, 1, named="shop/p0/m0.py")
            if files * copies >= 3000:  # Below that, starting Python is much of the time.
                ratios.append(ratio)
    return ratios


def installed():
    sources = {"": Path(sysconfig.get_path("stdlib"))}
    for package in PACKAGES:
        spec = importlib.util.find_spec(package)
        if spec is None:
            sys.exit(f"This needs {package}: pip install {' '.join(PACKAGES)}")
        sources[package] = Path(spec.origin).parent
    ratios = []
    for package, source in sources.items():
        with tempfile.TemporaryDirectory() as name:
            copy_with_goerr(source, Path(name, package))
            ratios.append(compare(package or "standard library", Path(name), 0, rounds=2))
    return ratios


def main():
    parts = {"generated": generated, "installed": installed}
    parser = argparse.ArgumentParser("python -m benchmarks.vet", description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    warnings.simplefilter("ignore")
    print(f"Python {platform.python_version()}, {platform.machine()}; CPU seconds")
    print(f"{'':36}{'files':>7}{'parse':>8}{'vet':>8}{'ratio':>7}{'MB':>7}{'findings':>10}")
    ratios = [ratio for name, part in parts.items() if chosen in (None, name) for ratio in part()]
    missed = sum(ratio > LIMIT for ratio in ratios)
    return f"{missed} of {len(ratios)} took over {LIMIT:g} times as long." if missed else 0


if __name__ == "__main__":
    sys.exit(main())
