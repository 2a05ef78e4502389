"""`@gofunc` routes and dependencies, with string annotations, called through ASGI."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Annotated

import pytest
from fastapi import Depends, FastAPI, HTTPException
from pydantic import BaseModel

from goerr import defer, defer_on_raise, gofunc, named_result, panic, recover


class Order(BaseModel):
    quantity: int


class Price(BaseModel):
    each: float


def ledger() -> list[str]:
    raise NotImplementedError


Ledger = Annotated[list[str], Depends(ledger)]


async def post(app, route, body):
    sent = []

    async def receive():
        return {"type": "http.request", "body": json.dumps(body).encode()}

    async def send(message):
        sent.append(message)

    request = {"type": "http", "method": "POST", "path": route, "query_string": b""}
    await app({**request, "headers": [(b"content-type", b"application/json")]}, receive, send)
    return sent[0]["status"], json.loads(sent[1]["body"])


@pytest.mark.parametrize("route", ["/sync", "/async"])
async def test_string_annotations_resolve_in_the_users_module(route):
    app, seen = FastAPI(), []

    @app.post("/sync")
    @gofunc
    def sync_price(order: Order) -> Price:
        named_result(Price(each=0))
        defer(lambda: seen.append(type(recover())))
        return Price(each=10 / order.quantity)

    @app.post("/async")
    @gofunc
    async def async_price(order: Order) -> Price:
        named_result(Price(each=0))
        defer(lambda: seen.append(type(recover())))
        return Price(each=10 / order.quantity)

    assert await post(app, route, {"quantity": 4}) == (200, {"each": 2.5})
    assert await post(app, route, {"quantity": 0}) == (200, {"each": 0})
    assert (await post(app, route, {"quantity": "many"}))[0] == 422
    assert seen == [type(None), ZeroDivisionError]
    assert app.openapi()["components"]["schemas"].keys() >= {"Order", "Price"}


async def test_a_sync_yield_dependency_sees_the_routes_panic_on_a_worker_thread():
    app, log = FastAPI(), []

    @gofunc
    def open_ledger() -> Iterator[list[str]]:
        defer(log.append, "close")
        defer_on_raise(log.append, "rollback")
        yield log

    app.dependency_overrides[ledger] = open_ledger

    @app.post("/orders")
    @gofunc
    def place(order: Order, entries: Ledger) -> None:
        defer(entries.append, "route")
        if not order.quantity:
            panic(HTTPException(409, "empty order"))

    assert await post(app, "/orders", {"quantity": 1}) == (200, None)
    assert await post(app, "/orders", {"quantity": 0}) == (409, {"detail": "empty order"})
    assert log == ["route", "close", "route", "rollback", "close"]
