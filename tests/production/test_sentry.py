"""Sentry's SDK, with a transport that records instead of sending."""

import json
import textwrap

import pytest

from tests.support import run_program

# Like the real transport, it holds events back until it is flushed.
SENTRY = """
    import asyncio, json, multiprocessing, os, sys
    import sentry_sdk
    from sentry_sdk.transport import Transport
    from goerr import *

    class Recording(Transport):
        held = []

        def capture_envelope(self, envelope):
            if event := envelope.get_event():
                self.held.append(event)

        def flush(self, timeout, callback=None):
            while self.held:
                os.write(1, json.dumps(self.held.pop()).encode() + b"\\n")

    sentry_sdk.init(
        dsn="http://key@localhost/1",
        transport=Recording,
        auto_enabling_integrations=False,
        server_name="test",
        release="test",
        data_collection={"stack_frame_variables": {"mode": "denylist", "terms": ["password"]}},
    )

    def charge():
        raise ConnectionError("bank is down")

    @gofunc
    def pay():
        defer(int)
        charge()

    @gofunc
    async def pay_async():
        defer(int)
        charge()

    async def start_task():
        await go(pay_async)
"""


def events_of(folder, source, **env):
    done = run_program(folder, textwrap.dedent(SENTRY) + textwrap.dedent(source), **env)
    assert done.returncode == 2 and done.stderr.startswith("panic: "), done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("start", "caller"),
    [
        ("run(pay)", "pay"),
        ("run(pay_async)", "pay_async"),
        ("go(pay).result()", "pay"),
        ("run(start_task)", "pay_async"),
        ("catch(run, pay_async); go(pay).result()", "pay"),
    ],
)
def test_a_crash_is_one_event_with_the_original_type_and_frames(tmp_path, start, caller):
    [event] = events_of(tmp_path, start)
    [exception] = event["exception"]["values"]
    assert (exception["type"], exception["value"]) == ("ConnectionError", "bank is down")
    assert exception["mechanism"]["handled"] is False
    functions = [frame["function"] for frame in exception["stacktrace"]["frames"]]
    assert functions[-2:] == [caller, "charge"]


@pytest.mark.parametrize("flushes", [True, False])
def test_a_forked_worker_sends_its_event_if_the_hook_flushes(tmp_path, flushes):
    source = f"""
        report = sys.excepthook

        def report_and_flush(*details):
            report(*details)
            sentry_sdk.flush(timeout=2)

        if {flushes}:
            sys.excepthook = report_and_flush
        worker = multiprocessing.get_context("fork").Process(target=lambda: go(pay).result())
        worker.start()
        worker.join()
        sys.exit(worker.exitcode)
    """
    assert len(events_of(tmp_path, source)) == flushes


@pytest.mark.parametrize("mode", "01")
@pytest.mark.parametrize(
    ("kind", "start"),
    [
        ("", "run(session, os.environ['LOGIN'])"),
        ("", "go(session, os.environ['LOGIN']).result()"),
        ("async ", "run(session, os.environ['LOGIN'])"),
    ],
)
def test_a_deferred_password_is_nowhere_in_the_event(tmp_path, kind, start, mode):
    source = f"""
        def log_out(password, fails=False):
            if fails:
                raise OSError("logout failed")

        @gofunc
        {kind}def session(password):
            defer(log_out, password)
            defer(log_out, password=password, fails=True)
            defer_on_raise(log_out, password)
            for _ in range(2):
                defer(log_out, password)
            with scope():
                defer(log_out, password, True)
                charge()

        {start}
    """
    [event] = events_of(tmp_path, source, LOGIN="hunter2", GOERR_OPEN_CODE=mode)
    frames = [f for value in event["exception"]["values"] for f in value["stacktrace"]["frames"]]
    assert any("[Filtered]" in frame.get("vars", {}).get("password", "") for frame in frames)
    assert [frame["function"] for frame in frames if "hunter2" in json.dumps(frame)] == []
    assert "hunter2" not in json.dumps(event)
