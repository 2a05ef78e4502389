"""Real work for several standard modules, error paths included. It prints the same each time."""

import argparse
import asyncio
import configparser
import difflib
import json
import random
import tomllib
from fractions import Fraction
from itertools import pairwise


def attempt(fn, *args, **kwargs):
    try:
        return fn(*args, **kwargs)
    except (Exception, SystemExit) as error:
        return type(error).__name__, str(error)


def random_value(rng, depth=4):
    if not depth or rng.random() < 0.2:
        return rng.choice([None, True, rng.random(), rng.randrange(99), 'é"\n'])
    items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if rng.random() < 0.5 else {f"k{at}": item for at, item in enumerate(items)}


def text_formats(rng):
    decoder = json.JSONDecoder()
    decoder.parse_string = json.decoder.py_scanstring
    decoder.scan_once = json.scanner.py_make_scanner(decoder)
    texts = [json.dumps(random_value(rng), indent=1) for _ in range(100)]
    toml = 'a = [1, 2.5, "x\\n"]\n[t.u]\nd = 2020-01-02T03:04:05Z\ni = {b = true}\n[[v]]\n'
    config = configparser.ConfigParser()
    config.read_string("[a]\nx = 1\ny = %(x)s2\n  more\nz = %(missing)s\n")
    yield [attempt(decoder.decode, text[: rng.choice([None, 9])]) for text in texts]
    yield [attempt(tomllib.loads, toml[:end]) for end in range(len(toml))]
    yield [attempt(config.get, "a", key) for key in "xyzw"]
    for old, new in pairwise(texts[:20]):
        yield list(difflib.ndiff(old.splitlines(), new.splitlines()))
    yield [attempt(lambda n: Fraction("22/7") ** 2 / n, n) for n in range(3)]


def command_lines():
    parser = argparse.ArgumentParser("tool", exit_on_error=False)
    parser.add_argument("-v", action="count")
    command = parser.add_subparsers(dest="command").add_parser("add", exit_on_error=False)
    command.add_argument("numbers", type=int, nargs="+")
    yield parser.format_help()
    for line in ("-vv add 1 2", "add x", "remove", ""):
        yield attempt(parser.parse_args, line.split())


async def event_loop():
    async def echo(reader, writer):
        async for line in reader:
            writer.write(line.upper())
        writer.close()

    async def client(address, number):
        reader, writer = await asyncio.open_connection(*address)
        async with limit:
            writer.write(b"hello %d\n" % number)
            writer.write_eof()
            answer = await asyncio.wait_for(reader.read(), 60)
        writer.close()
        await writer.wait_closed()
        return answer

    limit = asyncio.Semaphore(3)
    server = await asyncio.start_server(echo, "127.0.0.1", 0)
    async with server, asyncio.TaskGroup() as group:
        address = server.sockets[0].getsockname()
        tasks = [group.create_task(client(address, number)) for number in range(20)]
    timed_out = asyncio.wait_for(asyncio.Queue().get(), 0.001)
    others = await asyncio.gather(timed_out, asyncio.to_thread(int, "x"), return_exceptions=True)
    return [task.result() for task in tasks], others


def run():
    return ascii([*text_formats(random.Random(1)), *command_lines(), asyncio.run(event_loop())])
