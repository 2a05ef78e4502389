"""Send, receive, close and length give the same results and panics as in Go."""

import json
import shutil

import pytest

from tests.channels.go_channels import RECORDED_SEEDS, RECORDING, ask_go, ask_goerr
from tests.support import path as path


async def assert_same(seeds, answers_of_go):
    for seed, line in zip(seeds, answers_of_go.splitlines(), strict=True):
        for use_async_calls in False, True:
            assert await ask_goerr(seed, use_async_calls) == json.loads(line), f"seed {seed}"


async def test_on_recorded_answers():
    recording = RECORDING.read_text(encoding="utf-8")
    assert "send on closed channel" in recording and "close of closed channel" in recording
    await assert_same(RECORDED_SEEDS, recording)


@pytest.mark.skipif(shutil.which("go") is None, reason="needs Go")
async def test_on_live_answers():
    seeds = range(2000)
    await assert_same(seeds, ask_go(seeds))
