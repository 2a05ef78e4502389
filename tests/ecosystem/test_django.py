"""Django on a SQLite file: which order of decorators rolls back, and what its reports show."""

import sqlite3
from contextlib import closing

import django
import pytest
from django.conf import settings
from django.db import connection, transaction
from django.views.debug import ExceptionReporter
from django.views.decorators.debug import sensitive_variables

from goerr import boundary, defer, enter, gofunc, panic, recover


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    file = tmp_path_factory.mktemp("django") / "shop.db"
    options = {"ENGINE": "django.db.backends.sqlite3", "NAME": file}
    settings.configure(DATABASES={"default": options}, SECRET_KEY="for tests", LOGGING_CONFIG=None)
    django.setup()
    execute("pragma synchronous = off")
    execute("create table orders (id)")
    yield file
    connection.close()


def execute(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


@pytest.fixture
def committed(database):
    def count():
        assert not connection.in_atomic_block
        with closing(sqlite3.connect(database)) as other:
            return other.execute("select count(*) from orders").fetchone()[0]

    execute("delete from orders")
    return count


ERROR = OSError("card declined")


def order(ending):
    execute("insert into orders values (1)")
    if ending == "panic":
        panic(ERROR)
    return {"success": "placed", "err": ERROR, "pair": (None, ERROR)}[ending]


@pytest.mark.parametrize("ending", ["success", "panic", "err", "pair"])
def test_entering_atomic_rolls_back_every_failure(committed, ending):
    hooks = []

    @boundary
    def place():
        enter(transaction.atomic())
        transaction.on_commit(lambda: hooks.append("mailed"))
        return order(ending)

    succeeds = ending == "success"
    assert place() == (("placed", None) if succeeds else (None, ERROR))
    assert (committed(), hooks) == ((1, ["mailed"]) if succeeds else (0, []))


def test_and_a_panic_that_was_recovered(committed):
    @gofunc
    def place():
        enter(transaction.atomic())
        defer(lambda: recover())
        order("panic")

    place()
    assert committed() == 0


def test_an_inner_failure_rolls_back_only_its_savepoint(committed):
    @boundary
    def place(ending):
        enter(transaction.atomic())
        return order(ending)

    with transaction.atomic():
        assert place("success")
        assert not place("err")
    assert committed() == 1


@pytest.mark.parametrize(("ending", "rows"), [("success", 1), ("panic", 0)])
def test_a_boundary_above_atomic_lets_it_see_a_panic(committed, ending, rows):
    in_transaction = []

    @boundary
    @transaction.atomic
    @gofunc
    def place():
        defer(lambda: in_transaction.append(connection.in_atomic_block))
        return order(ending)

    assert bool(place()) is (ending == "success")
    assert (committed(), in_transaction) == (rows, [True])


def test_the_two_limits_that_make_enter_the_better_spelling(committed):
    """`@atomic` sees neither a returned error nor a panic that a boundary below it converts."""
    assert boundary(transaction.atomic(order))("pair") == (None, ERROR)
    assert committed() == 1
    assert transaction.atomic(boundary(order))("panic") == (None, ERROR)
    assert committed() == 2


@pytest.mark.parametrize("failing", ["body", "cleanup"])
def test_an_error_report_hides_a_sensitive_variable_that_was_deferred(database, failing):
    def log_out(password):
        if failing == "cleanup":
            raise OSError

    @sensitive_variables("password")
    @gofunc
    def log_in(password, user):
        defer(log_out, password)
        for _ in range(1):
            defer(log_out, password=password)
        raise OSError

    with pytest.raises(OSError) as caught:
        log_in("hunter2", "the user")
    frames = ExceptionReporter(None, caught.type, caught.value, caught.tb).get_traceback_frames()
    shown = repr([list(frame["vars"]) for frame in frames])
    assert "the user" in shown
    assert "hunter2" not in shown
