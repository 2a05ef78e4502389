"""Send `@gofunc` functions from `__main__` to a local Dask cluster, and print what came back."""

import json
import os
import sys
import threading
from pathlib import Path

from distributed import Client, LocalCluster

from goerr import boundary, defer, errors, gofunc, named_result, panic, recover, runtime


class Overdrawn(Exception):
    pass


def note_process(file):
    Path(file).write_text(str(os.getpid()))


@gofunc
def work(file, make_value):
    defer(note_process, file)
    panic(make_value())


@gofunc
def two_panics():
    defer(panic, "second")
    panic("first")


@gofunc
def recovers():
    result = named_result(None)

    @defer
    def keep():
        result.value = recover()

    panic("recovered on the worker")


@boundary(only=Overdrawn)
def withdraw():
    panic(Overdrawn("by 5"))


@gofunc
async def awaits(file):
    defer(note_process, file)
    panic("in a coroutine")


@gofunc
def recovered_from(future):
    result = named_result(None)

    @defer
    def keep():
        result.value = recover()

    future.result()


def observe(client):
    def recovered(fn, *args):
        return recovered_from(client.submit(fn, *args))

    own = recovered(work, "own", lambda: Overdrawn("by 5"))
    wrapped = recovered(work, "wrapped", lambda: errors.wrap(KeyError("k"), "load"))
    _, err = client.submit(withdraw).result()
    seen = {
        "open-coded": runtime.defer_mode(work).open_coded,
        "value": recovered(work, "value", lambda: {"code": 7}),
        "own exception": type(own) is Overdrawn,
        "unpicklable": "lock" in recovered(work, "unpicklable", threading.Lock),
        "wrapped": [str(wrapped), errors.is_(wrapped, KeyError)],
        "two panics": recovered(two_panics),
        "coroutine": recovered(awaits, "coroutine"),
        "recover": client.submit(recovers).result(),
        "boundary": type(err) is Overdrawn,
    }
    workers = set(client.run(os.getpid).values()) - {os.getpid()}
    files = sorted(Path().glob("[a-z]*"))
    seen["defers on workers"] = [
        file.name for file in files if file.is_file() and int(file.read_text()) in workers
    ]
    return seen


def stay_on_loopback(event, arguments):
    """Some of Dask's defaults look for the machine's public address. Refuse if one does."""
    if event in ("socket.bind", "socket.connect"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] != "127.0.0.1":
            raise RuntimeError(f"{event} to {address}")


sys.addaudithook(stay_on_loopback)  # In the workers too, which import this file.

if __name__ == "__main__":
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # Without a dashboard the scheduler still serves HTTP, by default on a fixed port.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        json.dump(observe(client), sys.stdout)
