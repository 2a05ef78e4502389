"""GE001."""

import pytest

from tests.vet.marked import flags, message, passes


@pytest.mark.parametrize(
    "use",
    ["defer(g)", "defer_on_raise(g)", "enter(g)", "await enter_async(g)", "named_result(0)"],
)
def test_every_verb_needs_a_scope(use):
    flags(f"async def f():\n    {use}  # GE001")
    passes(f"@gofunc\nasync def f():\n    {use}")


@pytest.mark.parametrize(
    "decorator", ["gofunc", "goerr.gofunc", "boundary", "boundary(only=E)", "raise_as(E)"]
)
def test_decorators_that_give_a_scope(decorator):
    passes(f"@{decorator}\ndef f():\n    defer(g)")
    passes(f"api = {decorator}\n@api\ndef f():\n    defer(g)")
    passes(f"def f():\n    defer(g)\nf = {decorator}(f)")


@pytest.mark.parametrize("block", ["with scope()", "async with scope()", "with a, raise_as(E)"])
def test_blocks_that_give_a_scope(block):
    flags(f"""
        async def f():
            {block}:
                defer(g)
                named_result(0)  # GE001
            defer(g)  # GE001
    """)


def test_a_block_opens_from_its_own_item_on():
    flags("""
        with enter(a), scope(): pass  # GE001
        with scope(), enter(a): pass
    """)


def test_verbs_bind_lexically():
    flags("""
        @gofunc
        def f():
            [enter(x) for x in xs]
            {enter(x) for x in xs}
            {x: [enter(y) for y in x] for x in xs}
            list(x for x in enter(xs))
            list(enter(x) for x in xs)  # GE001
            call(lambda: defer(g))  # GE001
            call(gofunc(lambda: defer(g)))
            @defer
            def inner(default=enter(x)):
                @defer  # GE001
                def innermost(): pass
            class Inner:
                defer(g)  # GE001
    """)


def test_other_decorators_give_no_scope():
    flags("""
        def logged(f):
            return lambda: f()
        @app.get("/")
        @logged
        def f():
            defer(g)  # GE001
    """)


@pytest.mark.parametrize("header", ["def test(form):", "for form in forms:"])
@pytest.mark.parametrize("decorator", ["form", "form(1)", "form.under(boundary)"])
def test_a_decorator_that_is_chosen_at_run_time_may_give_a_scope(header, decorator):
    passes(f"{header}\n    @{decorator}\n    def f():\n        defer(g)")
    passes(f"{header}\n    def f():\n        defer(g)\n    {decorator}(f)")


def test_a_decorator_that_is_an_instance_is_judged_by_its_class():
    flags("""
        class Scoped:
            def __call__(self, f): return gofunc(f)
        class Logged:
            def __call__(self, f): return lambda: f()
        scoped = Scoped()
        logged = Logged()
        @scoped
        def f():
            defer(g)
        @logged
        def h():
            defer(g)  # GE001
    """)


def test_a_decorator_may_take_gofunc_as_a_default():
    passes("""
        def api(f, decorate=gofunc):
            return decorate(f)
        @api
        def f():
            defer(g)
    """)


def test_a_function_that_is_rebuilt_from_its_code_may_get_a_scope():
    passes("def f():\n    defer(g)\nh = wrap(FunctionType(f.__code__, {}))")


def test_scopes_that_arrive_by_another_road():
    passes("""
        from . import compat
        def job(f):
            return register(gofunc(f))
        @job
        def f():
            defer(g)
        @compat.gofunc
        def f():
            defer(g)
        with compat.scope():
            defer(g)
    """)


DECORATORS = """
def mark(f):
    f.marked = True
    return f
def tag(name):
    def decorate(f):
        return f
    return decorate
def logged(f):
    def wrapper(): return f()
    return wrapper
def retry(times):
    return lambda f: again(f, times)
def register(f):
    registry.append(f)
import abc, contextlib, pytest, types, typing
"""


@pytest.mark.parametrize(
    "below",
    ["functools.cache", "contextlib.contextmanager", "property", "logged", "retry(3)", "register"],
)
def test_gofunc_above_a_wrapper(below):
    flags(f"{DECORATORS}@gofunc  # GE001\n@{below}\ndef f():\n    defer(g)")
    passes(f"{DECORATORS}@{below}\n@gofunc\ndef f():\n    defer(g)")


@pytest.mark.parametrize(
    "below",
    [
        *("staticmethod", "classmethod", "gofunc", "boundary", "raise_as(E)", "mark", "tag('x')"),
        *("abc.abstractmethod", "typing.override", "functools.wraps(g)", "pytest.mark.slow"),
        "types.coroutine",
    ],
)
def test_gofunc_above_a_decorator_that_does_not_hide_the_function(below):
    passes(f"{DECORATORS}@gofunc\n@{below}\ndef f():\n    defer(g)")


def test_a_boundary_may_wrap_a_wrapper_unless_the_body_needs_its_scope():
    flags("""
        @boundary
        @retry
        def no_verbs(): pass
        @boundary
        @retry
        @gofunc
        def own_scope(): defer(g)
        @boundary  # GE001
        @retry
        def no_scope(): defer(g)
        @a
        @b
        def by_hand(): defer(g)
        gofunc(by_hand)
    """)


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ("def save(): defer(g)", "put @gofunc on save(), or use `with scope():`"),
        ("async def save(): await enter_async(db)", "or use `async with scope():`"),
        ("defer(g)", "put it inside `with scope():`"),
        ("named_result(0)", "in the body of a @gofunc function"),
        ("lambda: defer(g)", "outside the lambda"),
        ("(defer(g) for g in gs)", "use a list or a loop"),
        ("@gofunc\n@functools.cache\ndef f(): pass", "above @cache does not give f() a scope"),
    ],
)
def test_the_message_fits_the_place(source, fix):
    assert fix in message(source)


def test_a_function_that_is_handed_on_to_be_decorated():
    flags("""
        def listed(): defer(g)
        def called(): defer(g)  # GE001
        def started(): defer(g)  # GE001
        jobs = [gofunc(job) for job in [listed]]
        called()
        go(started)
    """)
    flags("""
        def work(): defer(g)  # GE001
        @gofunc
        def main(): pool.submit(work)
    """)
