"""The manual's examples that need other packages. They are fenced as `py`, not `python`."""

import re

import pytest

from tests.support import ROOT, run_program

PAGE = (ROOT / "docs" / "production.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"^```py\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", PAGE, re.S | re.M)


@pytest.mark.parametrize(("source", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(tmp_path, source, output):
    done = run_program(tmp_path, source, SENTRY_DSN="")
    status = re.match(r"# exits with status (\d+)", source)
    assert (done.returncode, done.stdout) == (int(status[1]) if status else 0, output), done.stderr
