"""Play one body as each kind of scope, so that a rule is written once and tested in all.

    def test_order(form):
        log = []

        @form
        def work():
            defer(log.append, "last")
            log.append("first")

        work()

`work` is compiled again as a `@gofunc` of that form, and keeps its closure. In an async form,
each `def` that stands directly in the body becomes an `async def` that suspends once, so that
handlers are awaited too. Calling `work` runs it to its end, with no event loop.
"""

import ast
import inspect
import linecache
import textwrap
import types
from functools import cache
from typing import NamedTuple

import pytest

from goerr import gofunc, scope


@types.coroutine
def pause():
    """Suspend once, as `asyncio.sleep(0)` does."""
    yield


def drive(started):
    """Run a coroutine or generator to its end, and return its result."""
    while True:
        try:
            started.send(None)
        except StopIteration as stopped:
            return stopped.value


async def _exhaust(items):
    async for _ in items:
        pass


class Form(NamedTuple):
    name: str
    is_async: bool = False
    is_block: bool = False
    yields: bool = False

    def __call__(self, body, decorator=gofunc):
        """Return a plain function that plays `body` in this form."""
        fn = self.define(body, decorator)
        if self.is_async and self.yields:
            return lambda *args: drive(_exhaust(fn(*args)))
        if self.is_async or self.yields:
            return lambda *args: drive(fn(*args))
        return fn

    def under(self, decorator):
        """As `@form`, with `decorator` in place of `@gofunc`."""
        return lambda body: self(body, decorator)

    def define(self, body, decorator=gofunc):
        """Return `body` in this form, for the test to call or await."""
        code = _compile(body.__code__, self)
        cells = dict(zip(body.__code__.co_freevars, body.__closure__ or (), strict=True))
        cells |= {name: types.CellType(value) for name, value in _GIVEN.items()}
        closure = tuple(cells[name] for name in code.co_freevars)
        return decorator(types.FunctionType(code, body.__globals__, None, None, closure))


_GIVEN = {"form_scope": scope, "form_pause": pause}


@cache
def _compile(original, form):
    (node,) = ast.parse(textwrap.dedent(inspect.getsource(original))).body
    node.decorator_list = []
    if form.is_async:
        node.body = [_suspending(s) if type(s) is ast.FunctionDef else s for s in node.body]
    if form.yields:
        node.body.insert(0, ast.parse("yield").body[0])
    if form.is_block:
        (block,) = ast.parse(f"{'async ' * form.is_async}with form_scope(): pass").body
        block.body, node.body = node.body, [block]
    if form.is_async:
        node = ast.AsyncFunctionDef(**vars(node))

    # Only a function with a source is open-coded, so the text goes where tracebacks find it.
    cells = ", ".join([*original.co_freevars, *_GIVEN])
    source = f"def outer({cells}):\n{textwrap.indent(ast.unparse(node), '    ')}\n"
    file = f"{original.co_filename}:{original.co_firstlineno} as {form.name}"
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    return _code_in(_code_in(compile(source, file, "exec")))


def _suspending(handler):
    handler.body.insert(0, ast.parse("await form_pause()").body[0])
    return ast.AsyncFunctionDef(**vars(handler))


def _code_in(code):
    return next(constant for constant in code.co_consts if inspect.iscode(constant))


FUNCTION = Form("function")
COROUTINE = Form("coroutine", is_async=True)
BLOCK = Form("block", is_block=True)
ASYNC_BLOCK = Form("async-block", is_async=True, is_block=True)
GENERATOR = Form("generator", yields=True)
ASYNC_GENERATOR = Form("async-generator", is_async=True, yields=True)


def in_forms(*forms):
    return pytest.mark.parametrize("form", forms, ids=lambda form: form.name)


in_scopes = in_forms(FUNCTION, COROUTINE, BLOCK, ASYNC_BLOCK)
in_functions = in_forms(FUNCTION, COROUTINE)
in_blocks = in_forms(BLOCK, ASYNC_BLOCK)
in_async_scopes = in_forms(COROUTINE, ASYNC_BLOCK)
in_all_with_a_result = in_forms(FUNCTION, COROUTINE, GENERATOR)
in_every_form = in_forms(FUNCTION, COROUTINE, BLOCK, ASYNC_BLOCK, GENERATOR, ASYNC_GENERATOR)
