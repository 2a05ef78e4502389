"""GE002, GE008 and GE016."""

import pytest

from tests.vet.marked import flags, message, passes


def test_recover_in_the_scopes_own_body():
    flags("""
        recover()  # GE002
        @gofunc
        def f():
            recover()  # GE002
            defer(print, recover())  # GE002
        def g():
            with scope():
                recover()  # GE002
        class Job:
            @gofunc
            def work(self):
                recover()  # GE002
        f(); g(); go(f); run(f); Job().work()
    """)


def test_recover_in_a_deferred_function():
    passes("""
        def deferred_from_another_file():
            recover()
        @gofunc
        def f():
            defer(lambda: recover())
            handlers.append(lambda: recover())
            @defer
            @gofunc
            def has_a_scope_too():
                defer(print, recover())
    """)


@pytest.mark.parametrize(
    "use", ["defer(h)", "defer(functools.partial(h, 1))", "go(worker, h)", "hooks = [h]"]
)
def test_a_gofunc_that_is_or_may_be_deferred(use):
    passes(f"""
        @gofunc
        def h():
            recover()
            defer(recover)
        with scope():
            {use}
    """)


def test_methods_that_may_be_deferred():
    passes("""
        class Handler:
            @gofunc
            def __call__(self): recover()
            @gofunc
            def report(self): recover()
        @gofunc
        def f(handler):
            defer(handler.report)
    """)


def test_defer_recover():
    flags("""
        @gofunc
        def f():
            defer(recover)  # GE002
            defer_on_raise(goerr.recover)  # GE002
            @defer
            @gofunc
            def deferred():
                defer(recover)
    """)


def test_one_call_too_deep():
    flags("""
        def impl():
            recover()
        async def async_impl():
            recover()
        @gofunc
        async def f():
            defer(impl)
            defer(lambda: impl())  # GE002
            defer(lambda: asyncio.ensure_future(async_impl()))
            @defer
            async def handler():
                impl()  # GE002
                await async_impl()  # GE002
                other.impl()
    """)


def test_a_handler_that_is_only_ever_called():
    flags("""
        def close():
            recover()
        def handler():
            recover()
        def scoped():
            with scope():
                recover()  # GE002
        @gofunc
        def f():
            defer(close)
            close()
            handler()  # GE002
            scoped()
    """)


def test_a_local_handler_that_is_never_deferred():
    flags("""
        @gofunc
        def f():
            def forgotten():
                recover()  # GE002
            def returned():
                recover()
            @on_exit
            def registered():
                recover()
            return returned
    """)


@pytest.mark.parametrize(
    ("statement", "fix"),
    [
        ("recover()", "call it in a function that is deferred"),
        ("defer(print, recover())", "in an argument of defer"),
        ("defer(recover)", "write defer(lambda: recover())"),
        ("defer(recover, KeyError)", "write defer(lambda: recover(KeyError))"),
        ("defer(lambda: impl())", "one call too deep to see a panic; write defer(impl)"),
        ("defer(lambda: impl(job, loud=True))", "write defer(impl, job, loud=True)"),
    ],
)
def test_messages(statement, fix):
    assert fix in message(f"def impl(): recover()\nwith scope(): {statement}")


@pytest.mark.parametrize(
    "statement",
    [
        "if recover(): pass",
        "if not recover(): pass",
        "if value := recover(): pass",
        "if ready and recover(): pass",
        "if recover(str): pass",
        "if recover((KeyError, int)): pass",
        "while recover(): pass",
        "assert recover()",
        "x = 1 if recover() else 2",
        "x = recover() or 'fine'",
        "x = bool(recover())",
        "x = [1 for _ in xs if recover()]",
        "value = recover()\n    if value: pass",
        "value: object = recover()\n    if value: pass",
    ],
)
def test_truth_tests(statement):
    flags(f"def handler():\n    {statement}  # GE008")


@pytest.mark.parametrize(
    "statement",
    [
        "if recover() is not None: pass",
        "if (value := recover()) is not None and value: pass",
        "x = recover() if ready else None",
        "x = ready and recover()",
        "x = [recover() for _ in xs]",
        "x = -recover()",
        "if err := recover(KeyError): pass",
        "if recover((OSError, Refused)): pass",
        "log(recover())",
        "value = recover()\n    if value is None: return\n    if value: pass",
        "value = recover()\n    value = other()\n    if value: pass",
    ],
)
def test_not_truth_tests(statement):
    passes(f"def handler():\n    {statement}")


def handler_returning(value, decorator=""):
    return f"""
        def default(): return 0
        def log(problem): print(problem)
        async def close(): return 1
        @gofunc
        async def f():
            @defer
            {decorator}
            def handler():
                if (problem := recover(KeyError)) is not None:
                    return {value}
    """


@pytest.mark.parametrize(
    "value", ["-1", "problem", "None, problem", "default()", "str(problem)", "ValueError()"]
)
def test_a_handler_returns_a_value(value):
    flags(handler_returning(f"{value}  # GE016"))


@pytest.mark.parametrize("value", ["", "None", "log(problem)", "close()", "client.aclose()"])
def test_a_handler_leaves_early_or_returns_an_awaitable(value):
    passes(handler_returning(value))


def test_a_returned_value_that_is_received():
    passes(handler_returning("ValueError()", "@gofunc"))
    passes("""
        def close():
            recover()
            return 1
        def no_recovery(): return 1
        with scope():
            defer(close)
            defer(no_recovery)
            print(close())
    """)
