"""A Django site under gunicorn with forked workers, on a loopback port."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.goroutines.helpers import PATIENCE
from tests.production.waiting import has_ended, lines_of, wait_until

SITE = """\
import os, time
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
from goerr import defer, go, gofunc, panic, run

def note(text):
    with open("notes.txt", "a") as notes:
        print(text, os.getpid(), file=notes)

@gofunc
def plain(name):
    defer(note, name)
    if name == "slow":
        note("started")
        time.sleep(1)
    if name == "crash":
        go(panic, "in a goroutine").result()
    return panic(name) if name == "bad" else name

@gofunc
async def asynchronous(name):
    defer(note, name)
    panic(name)

def view(request, name):
    return HttpResponse(run(asynchronous if name == "bad-async" else plain, name))

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"], SECRET_KEY="test")
urlpatterns = [path("<name>", view)]
application = get_wsgi_application()
ledger = open("ledger.txt", "a")
ledger.write("opened\\n")
"""


@pytest.fixture
def gunicorn(tmp_path, serve):
    """Return the server, which loads the site before it forks, and a function to ask it."""
    (tmp_path / "shop.py").write_text(SITE)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number, port = listener.fileno(), listener.getsockname()[1]
        options = "--preload", "--no-control-socket", f"--bind=fd://{number}"
        server = serve("gunicorn", *options, "shop", pass_fds=[number])

    def get(name):
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            connection.request("GET", f"/{name}")
            return connection.getresponse().status

    return server, get


def test_a_request_that_panics_fails_alone_and_sigterm_ends_the_server_cleanly(tmp_path, gunicorn):
    server, get = gunicorn
    assert [get("bad"), get("bad-async"), get("good")] == [500, 500, 200]
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(get, "slow")
        wait_until(lambda: len(lines_of(tmp_path / "notes.txt")) >= 4)
        server.terminate()
        assert (slow.result(), server.wait(PATIENCE)) == (200, 0)
    notes, pids = zip(*map(str.split, lines_of(tmp_path / "notes.txt")), strict=True)
    assert notes == ("bad", "bad-async", "good", "started", "slow")
    [worker] = set(map(int, pids))  # One process served them all.
    assert worker != server.pid and has_ended(worker)


def test_a_goroutines_crash_ends_one_worker_and_leaves_the_masters_files_alone(tmp_path, gunicorn):
    _, get = gunicorn
    with pytest.raises(ConnectionError):
        get("crash")
    assert get("good") == 200
    assert (tmp_path / "server.log").read_text().count("panic: in a goroutine\n") == 1
    assert lines_of(tmp_path / "ledger.txt") == []
