"""A Celery prefork worker, with a broker and results on files."""

import json

from tests.goroutines.helpers import PATIENCE
from tests.production.waiting import has_ended, lines_of, wait_until
from tests.support import python

TASKS = """\
import asyncio, os, time
from celery import Celery
from goerr import Group, defer, gofunc, panic, run

app = Celery(broker="filesystem://", backend=f"file://{os.getcwd()}/results")
app.conf.broker_transport_options = {
    "data_folder_in": "queue",
    "data_folder_out": "queue",
    "control_folder": "control",
    "polling_interval": 0.05,
}

def note(text):
    with open("notes.txt", "a") as notes:
        print(text, os.getpid(), file=notes)

@gofunc
def plain(name):
    defer(note, name)
    if name == "slow":
        note("started")
        time.sleep(1)
    return panic(name) if name.startswith("bad") else name

@gofunc
async def asynchronous(name):
    defer(note, name)
    async with Group() as group:
        group.go(panic, name)

@app.task(name="job")
def job(name):
    return run(asynchronous if name == "bad-async" else plain, name)
"""
CLIENT = """\
import json
from tasks import job

outcomes = []
for name in ["bad", "bad-async", "good"]:
    result = job.delay(name)
    outcomes.append([repr(result.get(30, propagate=False, interval=0.05)), result.state])
job.delay("slow")
print(json.dumps(outcomes))
"""


def test_a_task_that_panics_fails_alone_and_sigterm_ends_the_worker_cleanly(tmp_path, serve):
    for folder in ("queue", "control", "results"):
        (tmp_path / folder).mkdir()
    (tmp_path / "tasks.py").write_text(TASKS)
    worker = serve("celery", "-A", "tasks", "worker", "--pool=prefork", "-c1", "--without-mingle")

    client = python("-c", CLIENT, cwd=tmp_path)
    assert client.returncode == 0, client.stderr + (tmp_path / "server.log").read_text()
    assert json.loads(client.stdout) == [
        ["Panic('bad')", "FAILURE"],
        ["Panic('bad-async')", "FAILURE"],
        ["'good'", "SUCCESS"],
    ]

    wait_until(lambda: len(lines_of(tmp_path / "notes.txt")) >= 4)
    worker.terminate()
    assert worker.wait(PATIENCE) == 0
    notes, pids = zip(*map(str.split, lines_of(tmp_path / "notes.txt")), strict=True)
    assert notes == ("bad", "bad-async", "good", "started", "slow")
    [child] = set(map(int, pids))  # One process served them all.
    assert child != worker.pid and has_ended(child)
    assert "goroutine " not in (tmp_path / "server.log").read_text()
