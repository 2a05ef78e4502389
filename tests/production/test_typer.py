"""A Typer command that calls `run`."""

import pytest

from tests.support import run_program

COMMAND = """
    import typer
    from goerr import Panic, defer, gofunc, run

    @gofunc
    async def deploy():
        defer(print, "cleaned up")
        raise {failure}

    app = typer.Typer()

    @app.command()
    def main():
        run(deploy)

    app()
"""


@pytest.mark.parametrize(("failure", "status"), [("typer.Exit(7)", 7), ("typer.Abort()", 1)])
def test_a_command_exits_with_its_own_status(tmp_path, failure, status):
    done = run_program(tmp_path, COMMAND.format(failure=failure))
    assert (done.returncode, done.stdout) == (status, "cleaned up\n")
    assert "panic" not in done.stderr


def test_a_panic_that_typer_passes_on_is_the_crash(tmp_path):
    done = run_program(tmp_path, COMMAND.format(failure="Panic('boom')"))
    assert (done.returncode, done.stdout) == (2, "cleaned up\n")
    assert done.stderr.startswith("panic: boom\n\ngoroutine 1 [running]:\n__main__.deploy(...)")
