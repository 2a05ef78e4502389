from pathlib import Path

import pytest

from goerr.__main__ import main
from tests.support import path  # noqa: F401  Vet runs no decorated code, so once is enough.

pytest.register_assert_rewrite("tests.vet.marked")


@pytest.fixture
def vet(tmp_path, monkeypatch, capsys):
    """Write the files, run vet, and give the status and the lines of stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()  # Vet looks no higher for modules or settings.

    def run(files, *arguments):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["vet", *arguments])
        out, err = capsys.readouterr()
        return status, out.splitlines(), err.splitlines()

    return run
