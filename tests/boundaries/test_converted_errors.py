"""An error that a boundary gave up for an interrupt is seen, even if that ends in silence."""

import asyncio

import pytest

from goerr import Group, boundary, defer, go, goexit, panic
from tests.support import run_program


def exits():
    defer(panic, "cleanup failed")
    goexit()


async def waits():
    defer(panic, KeyError("cleanup failed"))
    await asyncio.sleep(0)


def test_it_is_printed_when_goexit_ends_a_goroutine(capsys):
    assert go(boundary(exits)).result() is None
    assert capsys.readouterr().err.startswith("panic: cleanup failed\n")


def test_it_fails_a_group():
    with pytest.raises(Exception, match="cleanup failed"), Group() as group:
        group.go(boundary(exits))


async def test_it_is_printed_when_a_goroutine_is_cancelled(capsys):
    task = go(boundary(waits))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert capsys.readouterr().err.startswith("panic: KeyError: 'cleanup failed'\n")


def test_it_is_printed_when_main_exits(tmp_path):
    source = """
        from goerr import boundary, defer, panic, run

        @boundary
        def main():
            defer(panic, "cleanup failed")
            raise SystemExit(3)

        run(main)
    """
    finished = run_program(tmp_path, source)
    assert finished.returncode == 3
    assert finished.stderr.startswith("panic: cleanup failed\n")


def test_it_reaches_whoever_closes_a_coroutine():
    coroutine = boundary(waits)()
    coroutine.send(None)
    with pytest.raises(KeyError, match="cleanup failed"):
        coroutine.close()
