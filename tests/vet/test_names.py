"""Vet follows goerr's names under any alias, and ignores every other name."""

from textwrap import dedent

import pytest

from tests.vet.marked import assert_findings_match_marks, flags, passes


@pytest.mark.parametrize(
    "source",
    [
        "import goerr\ngoerr.defer(f)  # GE001",
        "import goerr as g\ng.defer(f)  # GE001",
        "import goerr.errors\ngoerr.defer(f)  # GE001",
        "import goerr.errors as e\ne.defer(f)",
        "from goerr import defer as d\nd(f)  # GE001\ndefer(f)",
        "from goerr import *\ndefer(f)  # GE001",
        "import goerr\nlater = goerr.defer\nlater(f)  # GE001",
        "def f():\n    from goerr import defer\n    defer(f)  # GE001\ndef g():\n    defer(f)",
        "def f():\n    defer(f)  # GE001\nfrom goerr import defer",
        "import goerr\nfrom twisted.internet import defer\ndefer(f)",
        "from .goerr import defer\ndefer(f)",
        "from goerr_extras import *\ndefer(f)",
        "import goerr\nself.defer(f)\nqueue.goerr.defer(f)",
    ],
)
def test_imports(source):
    assert_findings_match_marks(source)


@pytest.mark.parametrize(
    "binding",
    [
        "defer = other",
        "defer: object",
        "for defer in others: pass",
        "with other as defer: pass",
        "import defer",
        "def defer(f): pass",
        "class defer: pass",
        "[defer := other for other in others]",
        "try: pass\n    except Exception as defer: pass",
        "match other:\n        case [*defer]: pass",
        "match other:\n        case {**defer}: pass",
        "match other:\n        case defer: pass",
    ],
)
def test_a_local_shadows(binding):
    flags(f"def f():\n    {binding}\n    defer(g)\ndef h():\n    defer(g)  # GE001")


@pytest.mark.parametrize("parameters", ["defer", "defer, /", "*defer", "*, defer", "**defer"])
def test_a_parameter_shadows(parameters):
    passes(f"def f({parameters}):\n    defer(g)\n    return lambda: defer(g)")


def test_a_later_definition_shadows_from_there_on():
    flags("""
        defer(f)  # GE001
        def uses_the_last(): defer(f)
        def defer(f): pass
        defer(f)
    """)


def test_a_class_attribute_shadows_only_in_the_class_body():
    flags("""
        class Queue:
            def defer(f): pass
            defer(f)
            def method(self):
                defer(f)  # GE001
    """)


def test_a_comprehension_keeps_its_variable():
    flags("""
        def f():
            [defer(g) for defer in others]
            defer(g)  # GE001
    """)


def test_global_and_nonlocal():
    source = """
        def load():
            global defer
            from goerr import defer
        def outer():
            defer = later = None
            def inner():
                global defer
                defer(f)  # GE001
            def rebind():
                nonlocal later
                from goerr import defer as later
            def use():
                later(f)  # GE001
    """
    assert_findings_match_marks(dedent(source))


def test_names_that_lead_in_a_circle():
    passes("""
        def f():
            a(); c()
        def g():
            global a, c
            a = b
            c = d.c
        def h():
            global b, d
            b = a
            d = c.d
    """)


@pytest.mark.parametrize(
    "source",
    [
        "@gofunc\ndef f():\n  global x\n  x = enter(x)\n  x.g()",
        "class A:\n  @gofunc\n  def __enter__(self): return enter(self)\nwith A() as a: a.g()",
    ],
)
def test_context_managers_that_lead_in_a_circle(source):
    passes(source)


def test_a_builtin_is_replaced_only_from_its_import_on():
    source = "def f(): open(g)  # GE001\nopen(g)\nfrom goerr import defer as open\nopen(g)  # GE001"
    assert_findings_match_marks(source)


def test_a_function_that_is_made_a_boundary_by_hand():
    flags("def save(): ...\nsave = boundary(save)\ndef f(): save()  # GE006")


def test_methods_are_found_through_self_the_class_and_instances():
    flags("""
        class Store:
            @boundary
            def load(self): ...
            def reload(self, other):
                self.load()  # GE006
                self.missing()
                other.load()
        def f(given: Store):
            given.load()  # GE006
            Store.load(given)  # GE006
            made = Store()
            made.load()  # GE006
            with Store() as entered:
                entered.load()  # GE006
    """)


def test_a_return_annotation_gives_the_class_of_a_result():
    flags("""
        from typing import Self
        class Store:
            @classmethod
            def open(cls) -> Self: ...
            def copy(self) -> "Store": ...
            @boundary
            def load(self): ...
        class Strict(Store):
            def load(self): ...
        @functools.cache
        def shared() -> Store | None: ...
        async def connect() -> Store: ...
        @unknown
        def wrapped() -> Store: ...
        def unannotated(): return Store()
        async def f():
            store = shared()
            store.load()  # GE006
            Store.open().copy().load()  # GE006
            (await connect()).load()  # GE006
            connect().load()
            Strict.open().load()
            (await shared()).load()
            (await Store()).load()
            wrapped().load()
            unannotated().load()
    """)
