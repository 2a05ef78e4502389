"""Any doubt means chained, quietly, with the reason in `defer_mode`."""

import gc
import importlib.util
import sys
import warnings

import pytest

from goerr import defer, enter, gofunc, named_result
from goerr._functions.gofunc import _plans
from goerr.runtime import defer_mode
from tests.support import python, run_program, write_program

pytestmark = pytest.mark.may_chain


@pytest.fixture(autouse=True)
def path(monkeypatch):
    monkeypatch.setenv("GOERR_OPEN_CODE", "1")


def load(program):
    spec = importlib.util.spec_from_file_location("program", program)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


UNDECORATED = """
    from goerr import defer

    def work(log):
        defer(log.append, "imported")
"""


def test_the_mode_is_reported_for_functions_and_methods():
    class Thing:
        @gofunc
        def method(self):
            defer(int)

    assert defer_mode(Thing().method) == defer_mode(Thing.method) == (True, None)
    assert defer_mode(len) == (False, "it is not a @gofunc")


@pytest.mark.parametrize(
    ("new_source", "reason"),
    [
        (UNDECORATED.replace("imported", "edited!!"), "does not compile to the code"),
        (UNDECORATED.replace("def work", "def other"), "defines another function"),
        (UNDECORATED.replace("def work(log)", "class work"), "defines no function"),
        (UNDECORATED.replace("(log):", "(log"), "does not compile:"),
        ("\n" + UNDECORATED, "does not compile to the code"),
        ("", "not available"),
    ],
)
def test_if_the_file_has_changed_the_imported_code_runs(tmp_path, new_source, reason):
    module = load(write_program(tmp_path, UNDECORATED))
    write_program(tmp_path, new_source)
    work, log = gofunc(module.work), []
    work(log)
    assert log == ["imported"]
    assert reason in defer_mode(work).reason


def test_code_with_no_source():
    namespace, log = {"defer": defer}, []
    exec("def work(log): defer(log.append, 1)", namespace)
    work = gofunc(namespace["work"])
    work(log)
    assert (log, defer_mode(work).reason) == ([1], "its source is not available")


def test_code_that_another_tool_has_rewritten():
    @gofunc
    def work():
        defer(int)
        assert work  # pytest rewrites this.

    assert "does not compile to the code" in defer_mode(work).reason


def uses_locals(a):
    return locals()


def uses_a_verb_as_a_value():
    return defer


def names_a_result_in_an_expression():
    return named_result(1).value


def passes_too_much():
    enter(1, 2)


@pytest.mark.parametrize(
    ("fn", "reason"),
    [
        (uses_locals, "it uses locals()"),
        (uses_a_verb_as_a_value, "it uses defer as a value"),
        (names_a_result_in_an_expression, "named_result() is part of a larger expression"),
        (passes_too_much, "enter() has more than one argument"),
        (lambda: None, "it is a lambda"),
    ],
)
def test_what_open_coding_cannot_hide_or_follow(fn, reason):
    assert defer_mode(gofunc(fn)) == (False, reason)


def test_a_return_from_a_finally_block(tmp_path):
    source = "def work():\n try: return 1\n finally: return 2"
    with warnings.catch_warnings(action="ignore"):
        work = gofunc(load(write_program(tmp_path, source)).work)
    assert (work(), defer_mode(work).reason) == (2, "it returns from a `finally` block")


def test_an_attribute_named_like_a_builtin_is_no_reason():
    @gofunc
    def work(config):
        defer(print, config.dir)

    assert defer_mode(work).open_coded


def test_equal_code_from_two_files_is_kept_apart(tmp_path):
    functions = []
    for name in "ab":
        (tmp_path / name).mkdir()
        functions.append(load(write_program(tmp_path / name, UNDECORATED)).work)
    assert functions[0].__code__ == functions[1].__code__
    for function in functions:
        assert gofunc(function).__code__.co_filename == function.__code__.co_filename


@pytest.mark.untraced
def test_a_plan_does_not_outlive_its_code(tmp_path):
    gc.collect()
    before = len(_plans)
    gofunc(load(write_program(tmp_path, UNDECORATED)).work)
    gc.collect()
    assert len(_plans) == before


def test_nothing_is_written_and_generated_code_raises_no_warning(tmp_path):
    module = load(write_program(tmp_path, UNDECORATED))
    names, files = dict(vars(module)), list(tmp_path.rglob("*"))
    assert defer_mode(gofunc(module.work)).open_coded
    assert (vars(module), list(tmp_path.rglob("*"))) == (names, files)


def test_a_function_with_a_syntax_warning_works_whatever_the_filters(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        module = load(write_program(tmp_path, UNDECORATED + "        return log is 1\n"))
    with warnings.catch_warnings(action="error"):
        assert gofunc(module.work)([]) is False


REPORTS_ITS_MODE = """
    import sys
    from goerr import defer, gofunc, runtime

    exec(sys.argv[1])

    @gofunc
    def work():
        defer(int)

    print(runtime.defer_mode(work).reason)
"""
TOOLS = ["sys.settrace(lambda *event: None)"]
if sys.version_info >= (3, 12):
    TOOLS += [f"sys.monitoring.use_tool_id({number}, 'tool')" for number in (0, 1)]


@pytest.mark.untraced
@pytest.mark.parametrize("tool", TOOLS)
def test_a_debugger_or_coverage_tool_turns_it_off_unless_forced(tmp_path, tool):
    default = run_program(tmp_path, REPORTS_ITS_MODE, tool, GOERR_OPEN_CODE="")
    forced = run_program(tmp_path, REPORTS_ITS_MODE, tool, GOERR_OPEN_CODE="1")
    assert (default.stdout, forced.stdout) == ("a debugger or coverage tool was active\n", "None\n")


def test_it_is_on_by_default_and_zero_turns_it_off(tmp_path):
    no_tool = "sys.settrace(None); getattr(sys, 'monitoring', 0) and sys.monitoring.free_tool_id(1)"
    default = run_program(tmp_path, REPORTS_ITS_MODE, no_tool, GOERR_OPEN_CODE="")
    off = run_program(tmp_path, REPORTS_ITS_MODE, "", GOERR_OPEN_CODE="0")
    assert (default.stdout, off.stdout) == ("None\n", "GOERR_OPEN_CODE is 0\n")


def test_users_branch_coverage_is_undisturbed(tmp_path, monkeypatch):
    source = """
        from goerr import defer, gofunc

        @gofunc
        def work(flag):
            defer(int)
            if flag == "never":
                defer(int)
            if flag:
                defer(int)

        work(True)
        work(False)
    """
    for name in ("COVERAGE_PROCESS_START", "COVERAGE_PROCESS_CONFIG", "COVERAGE_FILE"):
        monkeypatch.delenv(name, raising=False)
    program = write_program(tmp_path, source)
    python("-m", "coverage", "run", "--branch", program, cwd=tmp_path, GOERR_OPEN_CODE="")
    report = python("-m", "coverage", "report", "-m", program, cwd=tmp_path).stdout
    # Statements, missed, branches, partial, percent, and the one line that never ran.
    assert report.splitlines()[2].split()[1:] == ["10", "1", "4", "1", "86%", "8"]
