"""The accounts, in SQLite. Each function is one transaction, which a panic rolls back."""

from sqlite3 import Connection

from pydantic import BaseModel, Field

from goerr import enter, gofunc, panic

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS accounts (id INTEGER PRIMARY KEY, email, balance, held);
CREATE TABLE IF NOT EXISTS transfers (reference TEXT PRIMARY KEY, payer, payee, amount, receipt);
INSERT OR IGNORE INTO accounts VALUES
    (1, 'one@example.com', 1000000, 0),
    (2, 'two@example.com', 1000000, 0),
    (3, NULL, 1000000, 0);
"""


class Transfer(BaseModel):
    reference: str
    payer: int
    payee: int
    amount: int = Field(gt=0)


class Refused(Exception):
    """The transfer breaks a rule of the bank."""


def create(db: Connection) -> None:
    db.executescript(_SCHEMA)


@gofunc
def hold(db: Connection, transfer: Transfer) -> None:
    """Set the amount aside, so that no other transfer can spend it."""
    enter(db)
    if _adjust(db, transfer.payer, -transfer.amount, held=transfer.amount) < 0:
        panic(Refused("insufficient funds"))


@gofunc
def release(db: Connection, transfer: Transfer) -> None:
    """Undo `hold`."""
    enter(db)
    _adjust(db, transfer.payer, transfer.amount, held=-transfer.amount)


@gofunc
def settle(db: Connection, transfer: Transfer) -> None:
    """Pay out the amount that is held."""
    enter(db)
    _adjust(db, transfer.payer, 0, held=-transfer.amount)
    _adjust(db, transfer.payee, transfer.amount)
    insert = "INSERT OR IGNORE INTO transfers VALUES (:reference, :payer, :payee, :amount, NULL)"
    if not db.execute(insert, dict(transfer)).rowcount:
        panic(Refused(f"{transfer.reference} is already paid"))


@gofunc
def issue_receipt(db: Connection, transfer: Transfer) -> None:
    enter(db)
    (email,) = db.execute("SELECT email FROM accounts WHERE id = ?", [transfer.payer]).fetchone()
    if email is None:
        panic(f"account {transfer.payer} has no email address")
    db.execute("UPDATE transfers SET receipt = ? WHERE reference = ?", [email, transfer.reference])


def _adjust(db: Connection, account: int, amount: int, held: int = 0) -> int:
    update = "UPDATE accounts SET balance = balance + ?, held = held + ? WHERE id = ?"
    for (balance,) in db.execute(f"{update} RETURNING balance", [amount, held, account]).fetchall():
        return int(balance)
    panic(Refused(f"no account {account}"))
