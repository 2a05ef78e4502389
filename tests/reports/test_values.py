"""Any value gives a report."""

import asyncio
import re
from dataclasses import dataclass

import pytest

from goerr import defer, errors, gofunc, panic, recover
from goerr.runtime import index
from tests.reports.reading import crash_report, functions, heading, without_places
from tests.support import fail, run_program


def after_the_stack(error):
    """Return what follows the stack, with only the last part of each function's name."""
    rest = without_places(crash_report(fail, error)).split("\n\n", 2)[2]
    return re.sub(r"(?m)^.*\.(\w+\(\.\.\.\))$", r"\1", rest)


def raised(error):
    with pytest.raises(type(error)) as caught:
        fail(error)
    return caught.value.with_traceback(caught.tb.tb_next)


@dataclass(frozen=True)
class Frozen(Exception):
    code: int


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("text", "panic: text"),
        ("", "panic: "),
        ("a\n\nb", "panic: a\n\t\n\tb"),
        (-7, "panic: -7"),
        (False, "panic: false"),
        (3.0, "panic: 3"),
        (1234567.0, "panic: 1.234567e+06"),
        (1 - 2j, "panic: (1-2i)"),
        ([1, "a"], "panic: [1, 'a']"),
        (None, "panic: panic called with nil argument"),
        (errors.new("not found"), "panic: not found"),
        (errors.wrap(KeyError(3), "load"), "panic: load: 3"),
        (ValueError("bad\ninput"), "panic: ValueError: bad\n\tinput"),
        (ValueError, "panic: ValueError"),
        (Frozen(3), "panic: Frozen: 3"),
        (StopIteration(3), "panic: StopIteration: 3"),
    ],
)
def test_the_panic_line_shows_the_value(value, expected):
    assert heading(crash_report(panic, value)).rstrip("\n") == expected


def test_none_prints_as_nil_under_panicnil(monkeypatch):
    monkeypatch.setenv("GODEBUG", "panicnil=1")
    assert heading(crash_report(lambda: panic(None))) == "panic: nil"


def test_a_runtime_error_has_gos_words_and_then_pythons():
    assert heading(crash_report(lambda: [][0])) == (
        "panic: runtime error: index out of range\n[IndexError: list index out of range]"
    )


def test_a_checked_index_has_gos_numbers():
    assert heading(crash_report(lambda: index("abc", 5))) == (
        "panic: runtime error: index out of range [5] with length 3"
    )


def test_pythons_words_are_kept_for_an_aborted_runtime_error():
    @gofunc
    def main():
        defer(panic, "later")
        return None.name

    assert heading(crash_report(main)) == (
        "panic: runtime error: invalid memory address or nil pointer dereference\n"
        "\tpanic: later\n"
        "[AttributeError: 'NoneType' object has no attribute 'name']"
    )


def test_a_runtime_error_without_numbers_is_one_value_as_in_go():
    @gofunc
    def main():
        defer(lambda: (recover(), None.second))
        return None.first

    assert heading(crash_report(main)) == (
        "panic: runtime error: invalid memory address or nil pointer dereference"
        " [recovered, repanicked]\n"
        "[AttributeError: 'NoneType' object has no attribute 'first']\n"
        "[AttributeError: 'NoneType' object has no attribute 'second']"
    )


@pytest.mark.parametrize("base", [object, Exception, TypeError, IndexError])
@pytest.mark.parametrize("problem", [ValueError, SystemExit, asyncio.CancelledError])
def test_a_str_that_raises_still_gives_a_report(base, problem):
    mute = type("Mute", (base,), {"__str__": lambda self: fail(problem)})
    report = crash_report(lambda: panic(mute()))
    assert f"<Mute object: str() raised {problem.__name__}>" in heading(report)
    assert functions(report) == ["<lambda>"]


def test_a_value_is_never_compared_hashed_or_tested():
    class Touchy(Exception):
        __eq__ = __hash__ = __bool__ = __len__ = None

    @gofunc
    def main():
        defer(panic, Touchy("b"))
        raise Touchy("a") from Touchy("cause")

    report = crash_report(main)
    assert heading(report) == "panic: Touchy: a\n\tpanic: Touchy: b"
    assert "caused by: Touchy: cause" in report


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("ascii:strict", r"caf\xe9 \u2603 \ud800"), ("utf-8", "caf\xe9 \u2603 \\ud800")],
)
def test_text_that_stderr_cannot_encode_is_escaped(tmp_path, encoding, expected):
    source = r"""
        import sys
        from goerr import errors, panic, run

        sys.stderr.reconfigure(errors="strict")
        run(lambda: panic("caf\xe9 \u2603 \ud800"))
    """
    process = run_program(tmp_path, source, PYTHONIOENCODING=encoding)
    assert (process.returncode, heading(process.stderr)) == (2, f"panic: {expected}")


def test_causes_follow_the_stack_with_their_own():
    error, cause = ValueError("top"), raised(KeyError("middle"))
    error.__cause__, cause.__context__ = cause, raised(OSError("bottom"))
    assert after_the_stack(error) == (
        "caused by: KeyError: 'middle'\nfail(...)\n\nwhile handling: OSError: bottom\nfail(...)\n"
    )


def test_a_suppressed_context_is_left_out():
    def main():
        try:
            raise KeyError("private")
        except KeyError:
            raise ValueError("public") from None

    assert "private" not in crash_report(main)


def test_a_cycle_of_causes_is_shown_once_round():
    first, second = ValueError("first"), ValueError("second")
    first.__cause__, second.__cause__ = second, first
    assert after_the_stack(first) == "caused by: ValueError: second\n"


def test_a_chain_of_causes_may_be_longer_than_the_recursion_limit():
    chain = [ValueError(n) for n in range(3000)]
    for n in range(2999):
        chain[n].__cause__ = chain[n + 1]
    assert after_the_stack(chain[0]).count("caused by") == 2999


def test_layers_of_wrap_are_not_repeated_after_the_stack():
    error = raised(OSError("refused"))
    for _ in range(10_000):
        error = errors.wrap(error, "retry")
    assert after_the_stack(error) == "caused by: OSError: refused\nfail(...)\n"


def test_every_member_of_a_group_is_shown():
    inner = ExceptionGroup("inner", [raised(KeyError("a"))])
    group = ExceptionGroup("outer", [inner, raised(OSError("b"))])
    assert heading(crash_report(fail, group)) == "panic: ExceptionGroup: outer (2 sub-exceptions)"
    assert after_the_stack(group) == (
        "group member 1: ExceptionGroup: inner (1 sub-exception)\n\n"
        "group member 1: KeyError: 'a'\nfail(...)\n\n"
        "group member 2: OSError: b\nfail(...)\n"
    )


@pytest.mark.parametrize(
    ("notes", "expected"),
    [(["a\nb", "c"], "note: a\n\tb\n\nnote: c\n"), (7, "note: 7\n")],
)
def test_notes_follow_the_stack(notes, expected):
    error = ValueError()
    error.__notes__ = notes
    assert after_the_stack(error) == expected
