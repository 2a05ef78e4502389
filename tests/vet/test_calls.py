"""GE003, GE010, and GE004 for deferred calls."""

import pytest

from tests.vet.marked import PRELUDE, check, flags, message, passes

FUNCTIONS = """
def work(x): print(x)
def count(x): return x + 1
def typed(x) -> list[int]: return other(x)
def silent(x) -> None: return other(x)
async def fetch(x): return other(x)
@boundary
def load(x): return other(x)
short = lambda: 1

def make_cleanup(): return lambda: None
def make_typed() -> Callable[[], None]: ...
curried = lambda: work
@factory
def decorated(): pass
@sync
async def made_sync(): pass
class Base:
    def abstract(self): raise NotImplementedError
    def documented(self): "Subclasses return a callable."
    def concrete(self): self.done = True
    def close(self): return self.finish
"""


def in_scope(statement, kind="def"):
    return f"{FUNCTIONS}@gofunc\n{kind} f(base: Base):\n    {statement}"


@pytest.mark.parametrize(
    "call",
    [
        *("file.close()", "shutil.rmtree(path)", "print('done')", "asyncio.wait_for(x, 1)"),
        *("work(1)", "count(1)", "typed(1)", "silent(1)", "fetch(1)", "load(1)", "short()"),
        "base.concrete()",
    ],
)
def test_a_call_that_gives_no_callable(call):
    flags(in_scope(f"defer({call})  # GE003"))


@pytest.mark.parametrize(
    "argument",
    [
        *("file.close", "print, count(1)", "functools.partial(work, 1)", "functools.partial()"),
        *("make_cleanup()", "make_typed()", "curried()", "decorated()", "imported(1)"),
        *("base.abstract()", "base.documented()", "base.close()", "*call", ""),
    ],
)
def test_what_may_be_a_callable(argument):
    passes(in_scope(f"defer({argument})"))


@pytest.mark.parametrize("verb", ["defer_on_raise", "go", "run", "catch", "await catch_async"])
def test_everything_that_takes_a_function_and_its_arguments(verb):
    flags(in_scope(f"{verb}(work(1))  # GE003", "async def"))


def test_group_go():
    flags("""
        async def fetch(url): ...
        async def f(given: Group, board):
            async with Group() as group:
                group.go(fetch(url))  # GE003
                group.go(fetch, url)
            given.go(fetch(url))  # GE003
            board.go(fetch(url))
    """)


def test_a_handler_called_too_soon_is_one_finding():
    flags("def handler(): recover()\nwith scope(): defer(handler())  # GE003")


def test_the_message_spells_the_right_call():
    source = "goerr.go(shutil.rmtree(path, ignore_errors=True))"
    assert message(source).endswith("write goerr.go(shutil.rmtree, path, ignore_errors=True)")


@pytest.mark.parametrize(
    "arguments",
    [
        "fetch, 1",
        "lambda: fetch(1)",
        "functools.partial(fetch, 1)",
        "c.aclose",
        "asyncio.sleep, 1",
        "asyncio.gather, *tasks",
        "lambda: asyncio.shield(task)",
    ],
)
def test_an_async_function_needs_an_async_scope(arguments):
    flags(in_scope(f"defer({arguments})  # GE004"))
    flags(in_scope(f"with scope(): defer({arguments})  # GE004", "async def"))
    passes(in_scope(f"defer({arguments})", "async def"))
    passes(in_scope(f"async with scope(): defer({arguments})", "async def"))


@pytest.mark.parametrize(
    "arguments", ["made_sync", "asyncio.run, fetch(1)", "lambda: asyncio.run(fetch(1))"]
)
def test_async_functions_that_are_run_synchronously(arguments):
    passes(in_scope(f"defer({arguments})"))


def test_a_deferred_gather_is_awaited_but_must_not_be_called_first():
    flags("""
        @gofunc
        async def f():
            defer(asyncio.gather, *tasks)
            defer(asyncio.gather(*tasks))  # GE003
            defer(lambda: asyncio.gather(*tasks))
            defer(loop.run_in_executor, None, flush)
            defer(asyncio.gather(*tasks).cancel)
            defer(mesh.gather)
            @defer
            async def wait():
                await asyncio.gather(*tasks)
    """)


def test_the_fix_depends_on_the_scope():
    assert message(in_scope("defer(fetch)")).endswith("await fetch(); make f() an async def")
    assert message(in_scope("with scope(): defer(fetch)")).endswith("with `async with`")


SETUPS = """
import contextlib
def closure(lock):
    def release(): lock.release()
    return release
def anonymous(lock): return lambda: lock.release()
def method(lock): return lock.release
def bound(lock): return functools.partial(release, lock)
@contextlib.contextmanager
def held(lock): yield
@contextlib.asynccontextmanager
async def held_async(lock): yield

def set_hook(hook) -> Callable:
    previous = hooks.pop()
    return previous
def chained(lock): return closure
def sometimes(lock):
    if lock: return lambda: None
    return 1
@gofunc
async def f():
    """


@pytest.mark.parametrize("setup", ["closure", "anonymous", "method", "bound", "held", "held_async"])
def test_a_setup_function_is_deferred(setup):
    flags(f"{SETUPS}defer({setup}, lock)  # GE010")
    flags(f"{SETUPS}defer_on_raise(lambda: {setup}(lock))  # GE010")


@pytest.mark.parametrize(
    "arguments", ["closure(lock)", "method(lock)", "set_hook, old", "chained, 1", "sometimes, 1"]
)
def test_what_is_not_a_deferred_setup(arguments):
    passes(f"{SETUPS}defer({arguments})")


@pytest.mark.parametrize(
    ("setup", "fix"),
    [
        ("closure", "write defer(closure(...))"),
        ("held", "write enter(held(...))"),
        ("held_async", "write await enter_async(held_async(...))"),
    ],
)
def test_the_fix_depends_on_the_setup(setup, fix):
    assert message(f"{SETUPS}defer({setup}, lock)").endswith(fix)


@pytest.mark.parametrize(
    ("statement", "fix"),
    [
        ("catch(fetch(1))", "write await catch_async(fetch, 1)"),
        ("await catch_async(fetch(1))", "write catch_async(fetch, 1)"),
        ("defer(recover(KeyError))", "write defer(lambda: recover(KeyError))"),
        ("go(asyncio.gather(a, b))", "await it in an async def, and pass that"),
        ("defer(asyncio.gather(a, b))", "write defer(asyncio.gather, a, b)"),
    ],
)
def test_the_fix_suits_what_was_called(statement, fix):
    source = f"{PRELUDE}async def fetch(): ...\n@gofunc\nasync def f(): {statement}"
    [finding] = [each for each in check(source) if each.code == "GE003"]
    assert finding.message.endswith(fix)
