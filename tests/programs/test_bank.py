"""The FastAPI service, under uvicorn on loopback, survives whatever happens to its requests."""

import json
import random
import re
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from tests.support import ROOT, environment

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")

REQUESTS, CLIENTS, OPENING_BALANCE, PATIENCE = 5000, 8, 1_000_000, 120

# For each kind of request: its share, what it changes in a good transfer, and its status.
KINDS = {
    "paid": (35, {}, 201),
    "overdrawn": (12, {"amount": 10**9}, 409),
    "no payee": (12, {"payee": 99}, 409),
    "paid twice": (6, {"reference": "first"}, 409),
    "bug": (1, {"payee": 2**63}, 500),  # SQLite overflows halfway through a transaction.
    "timeout": (20, {"amount": 10_000}, 504),
    "gone before the reply": (7, {}, None),
    "gone before the body": (7, {}, None),
}


class Bank:
    def __init__(self, database, stack):
        self.database = database
        command = ["-W", "error", "-m", "examples.bank", database, "--port", "0", "--grace", "0"]
        self.process = subprocess.Popen(
            [sys.executable, *command],
            cwd=ROOT,
            env=environment(),
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        stack.enter_context(self.process)
        reader = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(self.process.kill)
        self.port = reader.submit(self._read_port).result(PATIENCE)
        self._log = reader.submit(self.process.stderr.read)

    def _read_port(self):
        lines = []
        for line in self.process.stderr:
            if found := re.search(r"running on http://127\.0\.0\.1:(\d+)", line):
                return int(found[1])
            lines.append(line)
        raise AssertionError("".join(lines))

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE))

    def health(self):
        with self.connect() as connection:
            connection.request("GET", "/health")
            return json.load(connection.getresponse())

    def query(self, sql):
        with closing(sqlite3.connect(self.database, timeout=PATIENCE)) as db:
            return db.execute(sql).fetchall()

    def terminate(self):
        """Send SIGTERM, check that the shutdown was clean, and return the log."""
        self.process.send_signal(signal.SIGTERM)
        log = self._log.result(PATIENCE)
        assert self.process.wait(PATIENCE) == 143, log[-2000:]
        assert "Application shutdown complete" in log
        assert not re.search("Warning|never retrieved|was destroyed|Exception ignored", log)
        assert not self.database.with_name("bank.db-wal").exists()  # SQLite was closed.
        return log


@pytest.fixture
def bank(tmp_path):
    with ExitStack() as stack:
        yield Bank(tmp_path / "bank.db", stack)


def send(connection, kind, transfer):
    """Return the status, or `None` if this kind of client does not wait for it."""
    body = json.dumps(transfer).encode()
    headers = {"Content-Type": "application/json", "Content-Length": len(body)}
    if kind == "timeout":
        headers["X-Timeout"] = "0.001"
    connection.request("POST", "/transfers", body[: 9 if "body" in kind else None], headers)
    if kind.startswith("gone"):
        return connection.close()
    with connection.getresponse() as response:
        response.read()
    if response.status == 500:  # uvicorn hangs up after one.
        connection.close()
    return response.status


def random_requests():
    rng = random.Random(8)
    kinds = rng.choices(list(KINDS), [share for share, _, _ in KINDS.values()], k=REQUESTS)
    for number, kind in enumerate(kinds):
        payer, payee = rng.sample([1, 2, 3], 2)
        transfer = {"reference": str(number), "payer": payer, "payee": payee}
        yield kind, {**transfer, "amount": rng.randint(1, 100), **KINDS[kind][1]}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_accounts_balance(bank):
    balances = Counter(dict.fromkeys([1, 2, 3], OPENING_BALANCE))
    for payer, payee, amount in bank.query("SELECT payer, payee, amount FROM transfers"):
        balances.update({payer: -amount, payee: amount})
    expected = [(account, balance, 0) for account, balance in balances.items()]
    assert bank.query("SELECT id, balance, held FROM accounts ORDER BY id") == expected


def test_after_5000_requests_the_accounts_balance_and_nothing_is_left(bank):
    def client(requests):
        with bank.connect() as connection:
            for kind, transfer in requests:
                assert send(connection, kind, transfer) == KINDS[kind][2], kind

    idle = bank.health()
    client([("paid", {"reference": "first", "payer": 1, "payee": 2, "amount": 1})])
    requests = list(random_requests())
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(client, [requests[start::CLIENTS] for start in range(CLIENTS)]))
    wait_until(lambda: bank.health() == idle)
    assert idle["connections"] == 1  # That of the background work.
    log = bank.terminate()

    assert_accounts_balance(bank)
    paid = dict(bank.query("SELECT reference, receipt FROM transfers WHERE reference != 'first'"))
    sent = {kind: {t["reference"] for k, t in requests if k == kind} for kind in KINDS}
    assert paid.keys() - sent["gone before the reply"] == sent["paid"]

    # Only the receipts of account 3 fail. Each is logged, and the others still go out.
    assert bank.query("SELECT DISTINCT payer FROM transfers WHERE receipt IS NULL") == [(3,)]
    assert log.count("background work failed: account 3") == [*paid.values()].count(None)
    assert log.count("Exception in ASGI") == log.count("\nOverflowError") == len(sent["bug"])


def test_sigterm_in_the_middle_of_a_transfer_releases_its_hold(bank):
    transfer = {"reference": "large", "payer": 1, "payee": 2, "amount": 10_000}
    with bank.connect() as connection:
        send(connection, "gone before the reply", transfer)
    wait_until(lambda: bank.query("SELECT sum(held) FROM accounts") == [(10_000,)])
    bank.terminate()
    assert bank.query("SELECT * FROM transfers") == []
    assert_accounts_balance(bank)
