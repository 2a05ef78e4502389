"""GE005."""

import pytest

from tests.vet.marked import flags, message, passes


def test_a_closure_that_reads_the_loops_target():
    flags("""
        @gofunc
        def f():
            path = None
            for index, path in enumerate(paths):
                defer(lambda: remove(path))  # GE005
                defer(lambda: [index for _ in parts])  # GE005
                @defer  # GE005
                def clean():
                    remove(path)
            [defer(lambda: remove(name)) for name in names]  # GE005
        with scope():
            for path in paths:
                defer(lambda: remove(path))  # GE005
    """)


def test_a_closure_that_reads_what_only_the_loop_assigns():
    flags("""
        @gofunc
        def f():
            total = 0
            while more():
                file = open(next(paths))
                total += 1
                defer(lambda: file.close())  # GE005
                defer(lambda: print(total))
    """)


def test_values_that_are_fixed_at_the_defer():
    passes("""
        def clean():
            remove(path)
        @gofunc
        def f():
            for path in paths:
                defer(remove, path)
                defer(clean)
                defer(lambda path=path: remove(path))
                defer(lambda: [path for path in others])
                with scope():
                    defer(lambda: remove(path))
                @defer
                def own_variable():
                    path = other()
                    remove(path)
            else:
                defer(lambda: remove(path))
            defer(lambda: remove(path))
    """)


@pytest.mark.parametrize("leave", ["break", "return", "raise Found"])
def test_a_loop_that_ends_after_the_defer(leave):
    passes(f"""
        @gofunc
        def f():
            for path in paths:
                if wanted(path):
                    defer(lambda: remove(path))
                    {leave}
    """)


def test_break_leaves_only_the_inner_loop():
    flags("""
        @gofunc
        def f():
            for folder in folders:
                for path in folder:
                    defer(lambda: remove(path))  # GE005
                    break
    """)


def test_the_message_names_the_variables():
    source = "with scope():\n  for a, b in pairs: defer(lambda: f(b, a))"
    assert message(source).endswith("last a and b; pass the value: defer(fn, a, b)")


@pytest.mark.parametrize("loop", ["while True", "while 1", "for _ in itertools.count()"])
def test_endless_loops(loop):
    flags(f"""
        import itertools
        @gofunc
        def f():
            {loop}:
                defer(g)  # GE005
                enter(g)  # GE005
                with scope():
                    defer(g)
                for job in jobs:
                    break
                def inner():
                    return
            return
    """)


@pytest.mark.parametrize("leave", ["break", "return", "raise Done", "goexit()", "panic(1)"])
def test_loops_with_a_way_out(leave):
    passes(f"""
        @gofunc
        def f():
            while True:
                defer(g)
                if done():
                    {leave}
    """)


def test_loops_that_end_by_themselves():
    passes("with scope():\n  while more(): defer(g)\n  for _ in range(3): defer(g)")


def test_a_missing_scope_is_reported_alone():
    flags("while True: defer(g)  # GE001")


def test_a_loop_that_ends_with_an_exception_which_the_function_expects():
    flags("""
        from contextlib import suppress
        @gofunc
        def f():
            try:
                while True: enter(next(files))
            except StopIteration: pass
            with suppress(EOFError):
                while True: enter(read())
            try:
                while True: enter(accept())  # GE005
            except KeyboardInterrupt: pass
    """)
