"""Every Python example in the docs runs, and prints what the page says it does."""

import re

import pytest

import goerr
import goerr.testing
from tests.support import ROOT, run_program

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M)


def examples():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for found in EXAMPLE.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            yield pytest.param(*found.groups(), id=f"{page.name}:{line}")


def without_paths(report):
    return re.sub(r"^\t.*:\d+\n", "", report, flags=re.MULTILINE)


@pytest.mark.parametrize(("source", "output"), list(examples()))
def test_example(tmp_path, source, output):
    finished = run_program(tmp_path, source)
    status = re.match(r"# exits with status (\d+)", source)
    if status:
        assert finished.returncode == int(status[1]), finished.stderr
        assert without_paths(finished.stderr) == without_paths(output)
    else:
        assert (finished.returncode, finished.stderr) == (0, "")
        assert output is None or finished.stdout == output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for module in (goerr, goerr.errors, goerr.runtime, goerr.testing):
        for name in module.__all__:
            assert re.search(rf"`.*\b{name}\b", reference), name
