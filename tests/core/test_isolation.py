"""goerr changes nothing outside the call, and nothing outside it changes goerr."""

import builtins
import importlib
import os
import signal
import sys
import threading
import types
import warnings
from contextlib import nullcontext

import pytest
from IPython.extensions.autoreload import superreload

from goerr import defer, panic, recover
from goerr.runtime import defer_mode, getg
from tests.core.forms import in_every_form, in_scopes
from tests.support import fail, run_program


def recovers(form):
    """Decorate and unwind a scope, and return what it recovered and who ran it."""
    seen = []

    @form
    def work():
        @defer
        def handler():
            seen.append((recover(), getg().id))

        defer(panic, "second")
        panic("first")

    work()
    return seen


@in_every_form
def test_no_setting_of_the_process_is_changed_even_for_a_moment(form, monkeypatch):
    changes = []

    def descend():
        descend()

    with monkeypatch.context() as patch:
        for owner, name in [
            (sys, "setrecursionlimit"),
            (warnings, "catch_warnings"),
            (warnings, "simplefilter"),
            (warnings, "filterwarnings"),
            (signal, "signal"),
        ]:
            patch.setattr(owner, name, lambda *_, name=name, **__: changes.append(name))
        hooks = sys.excepthook, sys.unraisablehook, threading.excepthook, sys.get_asyncgen_hooks()

        @form
        def work():
            defer(lambda: recover())
            descend()

        work()
    assert changes == []
    assert hooks == (
        sys.excepthook,
        sys.unraisablehook,
        threading.excepthook,
        sys.get_asyncgen_hooks(),
    )


def test_the_environment_may_be_a_plain_dict(tmp_path, path):
    source = """
        import os
        os.environ = dict(os.environ, GODEBUG="panicnil=1")
        from goerr import defer, gofunc, panic, recover, runtime

        @gofunc
        def work():
            defer(lambda: print(recover()))
            panic(None)

        work()
        print(runtime.defer_mode(work).open_coded)
    """
    assert run_program(tmp_path, source).stdout.split() == ["None", str(path == "open-coded")]


@in_every_form
def test_a_module_may_shadow_every_builtin(form):
    log, error = [], KeyError()

    def work(fails):
        defer(lambda: log.append(recover()))
        for _ in (1,):
            defer(log.append, "ran")
        if fails:
            raise error

    shadowing = {name: "shadowed" for name in dir(builtins) if not name.startswith("__")}
    shadowing |= {"defer": defer, "recover": recover}
    work = form(types.FunctionType(work.__code__, shadowing, None, None, work.__closure__))
    work(False), work(True)
    assert log == ["ran", None, "ran", error]


def _old_trio():
    """As trio was before 0.29, and not running: it has no `in_trio_task`."""
    lowlevel = types.SimpleNamespace(current_task=lambda: fail(RuntimeError("not in trio")))
    return {"lowlevel": lowlevel, "Cancelled": type("Cancelled", (BaseException,), {})}


@in_scopes
@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        pytest.param("trio", _old_trio(), id="old trio"),
        pytest.param("trio", {}, id="half of trio"),
        pytest.param("trio", {"lowlevel": types.ModuleType("lowlevel")}, id="most of trio"),
        pytest.param("trio", None, id="trio blocked"),
        pytest.param("greenlet", {}, id="half of greenlet"),
        pytest.param("greenlet", None, id="greenlet blocked"),
        pytest.param("anyio._backends._asyncio", {}, id="half of anyio"),
        pytest.param("asyncio.events", {}, id="half of asyncio.events"),
        pytest.param("asyncio.tasks", {}, id="half of asyncio.tasks"),
    ],
)
def test_a_library_that_is_loaded_but_not_running_changes_nothing(
    form, monkeypatch, name, attributes
):
    module = None  # `sys.modules[name] = None` is how a test makes an import fail.
    if attributes is not None:
        vars(module := types.ModuleType(name)).update(attributes)
    expected = [("second", getg().id)]

    @form
    def interrupted():
        defer(lambda: recover())
        defer(panic, "cleanup")
        sys.exit()

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, name, module)
        assert recovers(form) == expected
        with pytest.raises(SystemExit):
            interrupted()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_while_another_thread_decorates_can_decorate(tmp_path):
    source = """
        import os, signal, sys, threading, warnings
        from goerr import defer, gofunc

        def first(): defer(int)
        def second(): defer(int)
        def third(): defer(print, "cleaned up", flush=True)

        def stop_inside_goerr(frame, event, arg):
            if event == "c_call" and arg is compile:
                halfway.set()
                forked.wait()

        def decorate():
            sys.setprofile(stop_inside_goerr)
            gofunc(second)
            halfway.set()  # The chained path compiles nothing.

        gofunc(first)
        halfway, forked = threading.Event(), threading.Event()
        threading.Thread(target=decorate).start()
        halfway.wait()
        warnings.simplefilter("ignore")  # Python warns of a fork among threads.
        if os.fork() == 0:
            signal.alarm(30)
            gofunc(third)()
            os._exit(0)
        forked.set()
        print(os.wait()[1])
    """
    assert run_program(tmp_path, source).stdout == "cleaned up\n0\n"


@pytest.mark.parametrize("reload", [importlib.reload, superreload], ids=["importlib", "IPython"])
@pytest.mark.parametrize("decorator", ["gofunc", "boundary"])
def test_a_reloaded_module_runs_its_new_source(tmp_path, monkeypatch, path, reload, decorator):
    def write(value):
        source = f"import goerr\n@goerr.{decorator}\ndef f():\n goerr.defer(int)\n return {value!r}"
        (tmp_path / "reloaded.py").write_text(source)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write("old")
    try:
        module = importlib.import_module("reloaded")
        imported = module.f
        assert "old" in imported()
        write("newer")
        reload(module)
    finally:
        del sys.modules["reloaded"]
    assert "newer" in module.f()
    assert defer_mode(module.f).open_coded is (path == "open-coded")
    # `%autoreload` also updates the function that a notebook has imported by name.
    assert ("newer" if reload is superreload else "old") in imported()


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports are new in 3.15")
@pytest.mark.parametrize(
    ("imports", "verb"),
    [("from goerr import defer", "defer"), ("from goerr import defer as later", "later")],
)
def test_a_verb_may_be_imported_lazily(tmp_path, path, imports, verb):
    source = f"""
        lazy import goerr
        lazy {imports}

        @goerr.gofunc
        def work():
            {verb}(print, "cleanup")
            print("body")

        work()
        print(goerr.runtime.defer_mode(work).open_coded)
    """
    output = run_program(tmp_path, source).stdout
    assert output.split() == ["body", "cleanup", str(path == "open-coded")]


@in_scopes
def test_names_that_the_program_defines_further_down_are_its_own(form):
    log = []

    @form
    def work():
        with scope():
            defer(log.append, "cleanup")
        log.append(enter("its own"))

    def scope():
        return nullcontext()

    def enter(value):
        return value

    work()
    assert log == ["its own", "cleanup"]


@pytest.mark.untraced
def test_a_tracer_may_raise_at_any_instruction_without_crashing_python(tmp_path):
    source = """
        import itertools, sys
        from goerr import defer, gofunc

        @gofunc
        def work(fails):
            defer(int)
            for number in range(2):
                defer(int, number)
            if fails:
                raise KeyError

        def reached(instruction, fails):
            steps = itertools.count()

            def trace(frame, event, arg):
                if frame.f_code.co_name in ("work", "gofunc_wrapper"):
                    frame.f_trace_opcodes = True
                    if event == "opcode" and next(steps) == instruction:
                        raise KeyboardInterrupt
                    return trace

            sys._getframe().f_trace_opcodes = True  # 3.12 needs this before `settrace`.
            sys.settrace(trace)
            try:
                work(fails)
            except BaseException:
                pass
            sys.settrace(None)
            return next(steps) > instruction

        for fails in False, True:
            print(next(at for at in itertools.count() if not reached(at, fails)))
    """
    finished = run_program(tmp_path, source)
    assert finished.returncode == 0, finished.stderr
    assert [int(count) > 20 for count in finished.stdout.split()] == [True, True]
