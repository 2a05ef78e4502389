"""Every example in the docs runs and prints what the page says, and every link leads somewhere.

Examples that only define functions are called by `test_docs_definitions.py`.
"""

import ast
import re
import shlex

import pytest

from tests.manual import BLOCKS, PAGES, blocks, without_blocks
from tests.support import ROOT, python, run_program, write_program
from tests.support import path as path

PROGRAMS = [block for block in blocks("python") if not block.only_defines]


def on_each_path(examples):
    """Run an example open-coded and chained, or once if it decorates nothing."""
    for example in examples:
        decorates = re.search(r"\b(gofunc|boundary|raise_as)\b", example.source)
        yield pytest.param(example, "1", id=example.place)
        if decorates:
            yield pytest.param(example, "0", id=f"{example.place}-chained")


def without_paths(report):
    return re.sub(r"^\t.*:\d+\n", "", report, flags=re.MULTILINE)


@pytest.mark.parametrize(("example", "open_code"), list(on_each_path(PROGRAMS)))
def test_a_program_prints_what_the_page_shows(tmp_path, example, open_code):
    assert example.output, "a program must print something, in a `text` block after it"
    done = run_program(tmp_path, example.source, GOERR_OPEN_CODE=open_code, PYTHONWARNINGS="error")
    if crash := re.match(r"# exits with status (\d+)", example.source):
        expected = int(crash[1]), "", without_paths(example.output)
    else:
        expected = 0, example.output, ""
    assert (done.returncode, done.stdout, without_paths(done.stderr)) == expected


def test_no_program_defines_a_function_that_it_never_uses():
    for program in PROGRAMS:
        tree = ast.parse(program.source)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for node in tree.body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                assert node.name in used, program.place


@pytest.mark.parametrize(
    ("example", "open_code"), list(on_each_path(b for b in blocks("python") if b.is_test))
)
def test_an_example_test_passes_under_pytest(tmp_path, example, open_code):
    arguments = "-m", "pytest", "-q", "-p", "pytest_goerr", write_program(tmp_path, example.source)
    # Loading every installed plugin would take seconds.
    settings = {"GOERR_OPEN_CODE": open_code, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = python(*arguments, cwd=tmp_path, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"\n{example.source.count('def test_')} passed in" in done.stdout


@pytest.mark.parametrize("block", blocks("console"), ids=lambda block: block.place)
def test_a_command_prints_what_the_page_shows(tmp_path, block):
    if block.page == "vet.md":
        write_shop(tmp_path)
    _, *commands = re.split(r"^\$ ", block.source, flags=re.MULTILINE)
    assert commands
    for command in commands:
        line, _, output = command.partition("\n")
        program, *arguments = shlex.split(line, comments=True)
        if program == "python":
            done = python(*arguments)
        else:
            done = python("-m", program, *arguments, cwd=tmp_path)
        assert done.stdout + done.stderr == output


def write_shop(folder):
    """Write the project that the commands in `vet.md` check."""
    files = {
        "pyproject.toml": blocks("toml", "vet.md")[0].source,
        "src/shop/__init__.py": "from goerr import *\n@boundary\ndef save(row): print(row)",
        "src/shop/files.py": "from goerr import *\n@gofunc\ndef f(file):\n    defer(file.close())",
        "src/shop/views.py": "from shop import save\ndef f(row):\n    save(row)",
        "src/shop/migrations/excluded.py": "from shop import save\nsave(1)",
    }
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source, encoding="utf-8")


def test_no_example_escapes_the_tests_by_its_fence():
    for page, text in PAGES.items():
        assert not re.search("```|~~~", without_blocks(text)), page.name
    for block in BLOCKS:
        # `tests/production` runs the `py` examples, which need more packages.
        known = {"python", "text", "console", "sh", "toml", "yaml"}
        known |= {"production.md": {"py"}, "go.md": {"go"}}.get(block.page, set())
        assert block.language in known, block.place


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_blocks(PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`]*`", "", without_blocks(PAGES[page]))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / file if file else page).resolve(), anchor


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in links(page):
            assert target.exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {target.name}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} == {readme}
