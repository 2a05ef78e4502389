"""The routes, their connections and their background work."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, Header, HTTPException

from examples.bank import ledger
from examples.bank.ledger import Refused, Transfer
from goerr import Group, boundary, defer, defer_on_raise, enter_async, gofunc

MAX_SECONDS = 30.0  # For one request. A client can ask for less, with `X-Timeout`.
REVIEW_FROM = 10_000

log = logging.getLogger("bank")
connections: set[sqlite3.Connection] = set()


def connect() -> sqlite3.Connection:
    db = sqlite3.connect(app.state.database)
    db.execute("PRAGMA synchronous = NORMAL")
    connections.add(db)
    return db


def disconnect(db: sqlite3.Connection) -> None:
    connections.remove(db)
    db.close()


def log_failure(error: Exception) -> None:
    log.warning("background work failed: %s", error)


@asynccontextmanager
@gofunc
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """At shutdown, wait for the background work, and only then close its connection."""
    app.state.db = connect()
    defer(disconnect, app.state.db)
    ledger.create(app.state.db)
    app.state.background = await enter_async(Group(limit=8, on_error=log_failure))
    yield


app = FastAPI(lifespan=lifespan)


@gofunc
async def database() -> AsyncIterator[sqlite3.Connection]:
    """Give a request a connection of its own."""
    db = connect()
    defer(disconnect, db)
    yield db


@app.post("/transfers", status_code=201)
async def create_transfer(
    transfer: Transfer,
    db: Annotated[sqlite3.Connection, Depends(database)],
    x_timeout: Annotated[float, Header(ge=0, le=MAX_SECONDS)] = MAX_SECONDS,
) -> Transfer:
    try:
        async with asyncio.timeout(x_timeout):
            _, err = await pay(db, transfer)
    except TimeoutError:
        raise HTTPException(504, "timed out, and nothing was paid") from None
    if err is not None:
        raise HTTPException(409, str(err))
    app.state.background.go(send_receipt, transfer)
    return transfer


@app.get("/health")
async def health() -> dict[str, int]:
    return {"connections": len(connections), "tasks": len(asyncio.all_tasks())}


@boundary(only=Refused)
async def pay(db: sqlite3.Connection, transfer: Transfer) -> None:
    """A refusal is an error value. A timeout or a bug passes, and each releases the hold."""
    ledger.hold(db, transfer)
    defer_on_raise(ledger.release, db, transfer)
    await screen_for_fraud(transfer)
    ledger.settle(db, transfer)


async def screen_for_fraud(transfer: Transfer) -> None:
    """Stand in for a remote service, which is slow to pass a large amount."""
    await asyncio.sleep(20 if transfer.amount >= REVIEW_FROM else 0)


async def send_receipt(transfer: Transfer) -> None:
    await asyncio.sleep(0.001)  # Stands in for the mail server.
    ledger.issue_receipt(app.state.db, transfer)
