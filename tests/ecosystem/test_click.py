"""`@gofunc` as a click command."""

import click
import pytest
from click.testing import CliRunner

from goerr import defer, defer_on_raise, gofunc, panic, raise_as, recover
from tests.support import run_program


def test_a_command_keeps_its_name_help_and_options():
    @click.command()
    @gofunc
    @click.option("--times", default=1)
    def say_hello(times):
        """Greet the world."""
        defer(click.echo, "bye")
        click.echo("hello " * times)

    assert (say_hello.name, say_hello.help) == ("say-hello", "Greet the world.")
    result = CliRunner().invoke(say_hello, ["--times", "2"])
    assert (result.exit_code, result.output) == (0, "hello hello \nbye\n")


@pytest.mark.parametrize(
    ("failure", "status", "output"),
    [
        (OSError("disk full"), 1, "rolled back\nError: disk full\n"),
        (SystemExit(3), 3, "rolled back\n"),
        (KeyboardInterrupt(), 1, "rolled back\n\nAborted!\n"),
    ],
)
def test_defers_run_before_click_reports_a_failure(failure, status, output):
    @click.command()
    @click.pass_obj
    @raise_as(click.ClickException, only=OSError)
    def deploy(failure):
        defer_on_raise(click.echo, "rolled back")
        panic(failure)

    result = CliRunner().invoke(deploy, obj=failure)
    assert (result.exit_code, result.output) == (status, output)


def test_a_command_can_recover_and_choose_its_status():
    @click.command()
    @click.pass_context
    @gofunc
    def check(context):
        @defer
        def report():
            click.echo(f"failed: {recover()}")
            context.exit(4)

        panic("boom")

    result = CliRunner().invoke(check)
    assert (result.exit_code, result.output) == (4, "failed: boom\n")


@pytest.mark.parametrize(
    ("failure", "status", "stderr"),
    [("click.exceptions.Exit(7)", 7, ""), ("click.ClickException('no')", 1, "Error: no\n")],
)
def test_a_command_that_calls_run_exits_with_its_own_status(tmp_path, failure, status, stderr):
    source = f"""
        import click
        from goerr import defer, gofunc, run

        @gofunc
        async def deploy():
            defer(print, "cleaned up")
            raise {failure}

        click.command()(lambda: run(deploy))()
    """
    done = run_program(tmp_path, source)
    assert (done.returncode, done.stdout, done.stderr) == (status, "cleaned up\n", stderr)
