"""The batch job makes all of its output or none, and leaves nothing else behind."""

import json
import os
import tarfile
from zipfile import ZipFile

import pytest

from tests.support import python

fcntl = pytest.importorskip("fcntl")

NAMES = ["a", "b", "c"]
OUTPUT = [f"{name}.tar.gz" for name in NAMES]


@pytest.fixture
def folder(tmp_path):
    for name in ("zips", "out", "temp"):
        (tmp_path / name).mkdir()
    for name in NAMES:
        with ZipFile(tmp_path / "zips" / f"{name}.zip", "w") as zipped:
            zipped.writestr("top.txt", name)
            zipped.writestr("logs/deep.txt", name * 2)
    return tmp_path


def repack(folder, module="examples.repack", **env):
    arguments = folder / "zips", folder / "out/new", "--jobs", 2
    return python("-W", "error", "-m", module, *arguments, TMPDIR=str(folder / "temp"), **env)


def left_in(folder):
    return os.listdir(folder / "out") + os.listdir(folder / "temp")


def test_it_repacks_every_archive_and_never_overwrites(folder):
    result = repack(folder)
    assert (result.returncode, result.stdout, result.stderr) == (0, "repacked 3 archives\n", "")
    result = repack(folder)
    assert result.returncode == 1 and result.stderr.endswith("new already exists\n")

    assert left_in(folder) == ["new"]
    assert sorted(os.listdir(folder / "out/new")) == OUTPUT
    with tarfile.open(folder / "out/new/b.tar.gz") as tarred:
        assert tarred.extractfile("b/logs/deep.txt").read() == b"bb"


def test_one_bad_archive_rolls_back_the_rest(folder):
    (folder / "zips/c.zip").write_text("not a zip")
    result = repack(folder)
    assert (result.returncode, result.stderr) == (1, "repack: c.zip: File is not a zip file\n")
    assert left_in(folder) == []


def test_it_clears_away_what_a_killed_job_left(folder):
    (folder / "out/.new.partial").mkdir()
    (folder / "out/.new.partial/stale.tar.gz").touch()
    assert repack(folder).returncode == 0
    assert left_in(folder) == ["new"]
    assert sorted(os.listdir(folder / "out/new")) == OUTPUT


def test_a_second_job_leaves_the_first_alone(folder):
    (folder / "out/.new.partial").mkdir()
    lock = os.open(folder / "out", os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = repack(folder)
    finally:
        os.close(lock)
    assert result.returncode == 1 and "another job is writing" in result.stderr
    assert left_in(folder) == [".new.partial"]


@pytest.mark.parametrize(
    ("fault", "ending"), [("failure", "disk failed"), ("SIGINT", "Ctrl-C"), ("SIGTERM", "143")]
)
def test_a_fault_at_any_file_operation_leaves_nothing_behind(folder, fault, ending):
    result = repack(folder, "tests.programs.repack_faults", FAULT=fault)
    assert (result.returncode, result.stderr) == (0, "")
    runs = json.loads(result.stdout)
    assert len(runs) > 8 * len(NAMES)  # Each archive takes at least that many.
    for run in runs:
        assert ending in run["ending"], run
        assert (run["left"], run["threads"]) == ([], 1), run
        assert run["most_at_once"] <= 2, run
