"""A realistic program: money transfers on SQLite, of which one in ten is refused.

Each takes a lock, opens a transaction and a cursor, and reports a refusal as an error.
"""

import sqlite3
import threading
from contextlib import ExitStack

from returns.result import safe

from goerr import boundary, defer, defer_on_raise, enter

LOCK = threading.Lock()
DB = sqlite3.connect(":memory:")
DB.executescript("create table account (balance); insert into account values (0), (0)")
AMOUNTS = [*range(1, 10), -1]


def move(cursor, amount):
    cursor.execute("update account set balance = balance - ? where rowid = 1", (amount,))
    if amount < 0:
        raise ValueError("a negative amount")
    cursor.execute("update account set balance = balance + ? where rowid = 2", (amount,))
    return amount


def note_refusal(amount):
    pass


def transfer_by_hand(amount):
    try:
        with LOCK, DB:
            cursor = DB.cursor()
            try:
                return move(cursor, amount), None
            except BaseException:
                note_refusal(amount)
                raise
            finally:
                cursor.close()
    except Exception as error:
        return None, error


def transfer(amount):
    enter(LOCK)
    enter(DB)
    cursor = DB.cursor()
    defer(cursor.close)
    defer_on_raise(note_refusal, amount)
    return move(cursor, amount)


@safe
def transfer_with_peers(amount):
    with ExitStack() as stack:
        stack.enter_context(LOCK)
        stack.enter_context(DB)
        cursor = DB.cursor()
        stack.callback(cursor.close)
        stack.push(lambda kind, error, traceback: error and note_refusal(amount))
        return move(cursor, amount)


def ten_of(one_transfer):
    return lambda item: [one_transfer(amount) for amount in AMOUNTS]


class Transfers:
    title, decorator, driver = "ten transfers on SQLite", boundary, ten_of

    by_hand, goerr, ExitStack = transfer_by_hand, transfer, transfer_with_peers
