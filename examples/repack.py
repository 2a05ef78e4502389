"""A threaded batch job: repack a folder of .zip files as .tar.gz, all of them or none.

python -m examples.repack ZIP_FOLDER NEW_FOLDER [--jobs 4]

A failure, Ctrl-C or SIGTERM leaves nothing behind. It needs `flock`, so not Windows.
"""

import argparse
import fcntl
import os
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from goerr import Group, boundary, defer, defer_on_raise, enter, errors, gofunc, panic, recover, run


@boundary
def repack_all(source: Path, target: Path, jobs: int) -> int:
    """Create `target` with a .tar.gz for each .zip in `source`, and return how many."""
    lock = os.open(target.parent, os.O_RDONLY)
    defer(os.close, lock)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        panic(f"another job is writing to {target.parent}")
    if target.exists():
        panic(f"{target} already exists")

    staging = target.with_name(f".{target.name}.partial")
    shutil.rmtree(staging, ignore_errors=True)  # An earlier job may have been killed outright.
    # The rollback comes before the step that it undoes, so no signal falls between them.
    defer_on_raise(shutil.rmtree, staging, ignore_errors=True)
    staging.mkdir()

    archives = sorted(path for path in source.iterdir() if path.suffix == ".zip")
    with Group(limit=jobs) as group:
        for archive in archives:
            group.go(repack, group, archive, staging / f"{archive.stem}.tar.gz")
    staging.rename(target)
    return len(archives)


@gofunc
def repack(group: Group, archive: Path, output: Path) -> None:
    @defer
    def name_the_archive() -> None:
        if failure := recover(Exception):
            panic(errors.wrap(failure, archive.name))

    scratch = enter(TemporaryDirectory(prefix="repack-"))
    zipped = enter(ZipFile(archive))
    for member in zipped.infolist():
        group.check()  # Stop early if another thread has failed, or at Ctrl-C.
        zipped.extract(member, scratch)
    with tarfile.open(output, "w:gz") as tarred:
        tarred.add(scratch, arcname=archive.stem)


def main() -> None:
    parser = argparse.ArgumentParser("python -m examples.repack")
    parser.add_argument("source", type=Path, help="a folder of .zip files")
    parser.add_argument("target", type=Path, help="the folder to create")
    parser.add_argument("--jobs", type=int, default=4, help="how many to repack at once")
    arguments = parser.parse_args()

    count, err = repack_all(arguments.source, arguments.target, arguments.jobs)
    if err is not None:
        sys.exit(f"repack: {err}")
    print(f"repacked {count} archives")


if __name__ == "__main__":
    run(main)
