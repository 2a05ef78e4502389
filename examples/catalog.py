"""A pipeline: run a command on every file under a folder, and store its outputs in SQLite.

python -m examples.catalog [--jobs 4] FOLDER DATABASE sha256sum

    find (a thread)  ->  describe (tasks and subprocesses)  ->  store (a thread)

The catalog is replaced whole or not at all. A failure in any stage, Ctrl-C or SIGTERM ends
all three at once, kills the commands and rolls back. No stage has code for that but `defer`.
It needs process groups, so not Windows.
"""

import argparse
import asyncio
import os
import signal
import sqlite3
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from goerr import Chan, Group, boundary, defer, defer_on_raise, enter, gofunc, panic, run

Entry = tuple[Path, str]


@boundary
async def catalog(folder: Path, database: Path, command: list[str], jobs: int) -> int:
    """Run the pipeline, and return how many files it stored."""
    paths, entries = Chan[Path](100), Chan[Entry](100)
    async with Group() as stages:
        stages.go(find, folder, paths)
        stages.go(describe_all, command, jobs, paths, entries)
        stored = stages.go(store, database, entries)
    return stored.result()


@gofunc
def find(folder: Path, out: Chan[Path]) -> None:
    defer(out.close)
    pending = [folder]
    while pending:
        for path in sorted(pending.pop().iterdir()):
            if path.is_dir() and not path.is_symlink():
                pending.append(path)
            elif path.is_file():
                out.send(path)


@gofunc
async def describe_all(command: list[str], jobs: int, paths: Chan[Path], out: Chan[Entry]) -> None:
    defer(out.close)
    async with Group(limit=jobs) as workers:
        async for entry in workers.map_async(partial(describe, command), paths):
            await out.send_async(entry)


@gofunc
async def describe(command: list[str], path: Path) -> Entry:
    process = await asyncio.create_subprocess_exec(
        *command, path.absolute(), stdin=DEVNULL, stdout=PIPE, start_new_session=True
    )
    defer_on_raise(stop, process)
    output, _ = await process.communicate()
    if process.returncode != 0:
        panic(f"{command[0]} ended with status {process.returncode} on {path}")
    return path, output.decode(errors="replace").strip()


async def stop(process: Process) -> None:
    with suppress(ProcessLookupError):  # It has ended by itself.
        os.killpg(process.pid, signal.SIGKILL)  # Also whatever the command has started.
    await process.communicate()


@gofunc
def store(database: Path, entries: Chan[Entry]) -> int:
    if not database.exists():
        defer_on_raise(database.unlink, missing_ok=True)
    db = enter(closing(sqlite3.connect(database)))
    enter(db)  # Commits only if the loop below reaches the true end of the data.
    db.execute("begin")
    db.execute("drop table if exists files")
    db.execute("create table files (path text primary key, output text)")
    for path, output in entries:
        db.execute("insert into files values (?, ?)", (str(path), output))
    return db.total_changes


async def main() -> None:
    parser = argparse.ArgumentParser("python -m examples.catalog")
    parser.add_argument("--jobs", type=int, default=4, help="how many commands to run at once")
    parser.add_argument("folder", type=Path)
    parser.add_argument("database", type=Path, help="the SQLite file to write")
    parser.add_argument("command", nargs=argparse.PARSER, help="it gets each file as an argument")
    arguments = parser.parse_args()

    count, err = await catalog(
        arguments.folder, arguments.database, arguments.command, arguments.jobs
    )
    if err is not None:
        sys.exit(f"catalog: {err}")
    print(f"stored {count} files")


if __name__ == "__main__":
    run(main)
