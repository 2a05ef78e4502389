"""Random programs for one goroutine and one channel, and what Go and goerr each make of them.

To record Go's answers again, with `go` on PATH: python -m tests.channels.go_channels

No step waits. Go says so with `select` and `default`, and goerr with `timeout=0`.
"""

import json
import random
import subprocess
from pathlib import Path

from goerr import Chan, ChanClosed, Panic

ORACLE = Path(__file__).with_name("channels_oracle.go")
RECORDING = Path(__file__).with_name("go_channels.jsonl")
RECORDED_SEEDS = range(100)

STEPS = ["send"] * 8 + ["receive"] * 6 + ["length"] * 3 + ["close"]


def random_program(seed):
    # Only `random()` is promised to give the same numbers on every Python.
    draw = random.Random(seed).random
    return {"size": int(draw() * 5), "steps": [STEPS[int(draw() * len(STEPS))] for _ in range(24)]}


def ask_go(seeds):
    programs = json.dumps([random_program(seed) for seed in seeds])
    return subprocess.check_output(["go", "run", ORACLE], input=programs, encoding="utf-8")


async def ask_goerr(seed, use_async_calls):
    program = random_program(seed)
    ch = Chan(program["size"])
    steps = enumerate(program["steps"])
    return [await _perform(ch, step, number, use_async_calls) for number, step in steps]


async def _perform(ch, step, number, use_async_calls):
    try:
        match step:
            case "send":
                await ch.send_async(number, 0) if use_async_calls else ch.send(number, 0)
                return "sent"
            case "receive":
                return f"got {await ch.recv_async(0) if use_async_calls else ch.recv(0)}"
            case "close":
                ch.close()
                return "closed"
            case "length":
                return f"length {len(ch)}"
    except TimeoutError:
        return "would wait"
    except ChanClosed:
        return "end"
    except Panic as panic:
        return f"panic: {panic.value}"


if __name__ == "__main__":
    RECORDING.write_text(ask_go(RECORDED_SEEDS), encoding="utf-8")
