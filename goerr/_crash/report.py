"""The crash report: Go's `panic:` lines, the stack, and what Python adds to an error."""

import math
import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import dropwhile, groupby
from types import FrameType

from goerr._core.exceptions import Goexit, Panic, PlainError, panic_value, safe_text
from goerr._core.g import G, current_g
from goerr._core.records import PanicRecord
from goerr._crash.all_stacks import other_goroutines
from goerr._crash.runtime_errors import BoundsError, ErrorKind, error_kind
from goerr._crash.stacks import format_frames, format_goroutine
from goerr._crash.stderr import Report
from goerr._crash.tracebacks import Frames, exceptions_of, panic_frames, traceback_frames
from goerr.errors import WrappedError

_NONE, _SINGLE, _ALL, _SYSTEM = range(4)
_LEVELS = {"": _SINGLE, "single": _SINGLE, "all": _ALL, "system": _SYSTEM, "crash": _SYSTEM}

# Go prints a panic only once if it is raised again with the same value. It makes a new value
# for each of these errors, and has a single one for each other kind of runtime error.
_NUMBERED = (ErrorKind.INDEX, ErrorKind.SLICE)

# A report must come out even if a `__str__` calls `sys.exit`.
_text = partial(safe_text, failures=BaseException)


def panic_report(newest: PanicRecord) -> str:
    return lazy_panic_report(newest).text()


def lazy_panic_report(newest: PanicRecord, root: FrameType | None = None) -> Report:
    """Describe a panic of this goroutine. The stack leaves out the callers of `root`."""
    name = type(panic_value(newest.exception)).__qualname__
    plain_heading = f"panic: <{name} object: str() did not return>\n"
    sections = _panic_sections(newest, current_g(), root)
    return Report(partial(_panic_lines, newest), plain_heading, sections)


def fatal_report(message: str, frames: Frames) -> Report:
    return Report(
        lambda: f"fatal error: {_indented(_text(message))}\n",
        "fatal error\n",
        _sections(current_g(), frames, []),
    )


def other_panics(records: Iterable[PanicRecord]) -> Iterator[str]:
    """Yield a section for each panic of a `main` that a crash has kept from leaving `run`."""
    for record in records:
        frames = panic_frames(record) if _traceback_level() != _NONE else []
        yield f"main had failed: {_go_text(record.exception)}\n{format_frames(frames, False)}"


def _panic_sections(newest: PanicRecord, g: G, root: FrameType | None) -> Iterator[str]:
    frames = panic_frames(newest)
    shown = dict(frames)
    on_stack = [
        exception
        for exception in exceptions_of(newest)
        if exception is newest.exception
        or all(frame in shown for frame, _ in traceback_frames(exception))
    ]
    if root in shown:
        frames = list(dropwhile(lambda entry: entry[0] is not root, frames))
    yield from _sections(g, frames, on_stack)


def _sections(g: G, frames: Frames, on_stack: list[BaseException]) -> Iterator[str]:
    level = _traceback_level()
    if level == _NONE:
        return
    internal = level == _SYSTEM
    if frames:
        yield format_goroutine(g, "running", frames, internal)
    yield from _related(on_stack, internal)
    if level >= _ALL:
        yield from other_goroutines(internal)


def _traceback_level() -> int:
    """Read `GOTRACEBACK` as Go does: 1 is `all`, more is `system`, and other words are `none`."""
    setting = os.environ.get("GOTRACEBACK", "")
    if setting.isdecimal():
        return (_NONE, _ALL, _SYSTEM)[min(int(setting), 2)]
    return _LEVELS.get(setting, _NONE)


def _panic_lines(newest: PanicRecord) -> str:
    """Write a line for each panic, oldest first, and one for a value that is repeated."""
    lines = []
    oldest_first = list(newest)[::-1]
    for _, run in groupby(oldest_first, lambda record: _identity(record.exception)):
        record, *repeats = run
        if not isinstance(record.exception, Goexit):
            mark = " [recovered, repanicked]" if repeats else " [recovered]"
            lines.append(f"panic: {_go_text(record.exception)}{mark * record.recovered}\n")
    # A runtime error was given Go's words above. Add Python's own, in brackets, at the
    # place where Go prints `[signal SIGSEGV ...]`.
    reworded = filter(_is_reworded, (record.exception for record in oldest_first))
    originals = dict.fromkeys(f"[{_python_text(exception)}]\n" for exception in reworded)
    return "\t".join(lines) + "".join(originals)


def _identity(exception: BaseException) -> object:
    kind = error_kind(exception)
    return id(panic_value(exception)) if kind is None or kind in _NUMBERED else kind


def _is_reworded(exception: BaseException) -> bool:
    kind = error_kind(exception)
    return kind not in (None, ErrorKind.PANIC_NIL) and not isinstance(exception, BoundsError)


def _go_text(exception: BaseException) -> str:
    if isinstance(exception, Panic):
        return _indented(_value_text(exception.value))
    kind = error_kind(exception)
    if kind is not None and _is_reworded(exception):
        return f"runtime error: {kind.value}"
    if kind is not None or isinstance(exception, PlainError):
        return _indented(_text(exception))
    return _python_text(exception)


def _python_text(exception: BaseException) -> str:
    name, message = type(exception).__name__, _indented(_text(exception))
    return f"{name}: {message}" if message else name


def _value_text(value: object) -> str:
    if value is None:
        return "nil"
    if type(value) is bool:
        return str(value).lower()
    if type(value) is complex:
        real, imaginary = _float_text(value.real), _float_text(value.imag)
        return f"({real}{'' if imaginary[0] in '+-' else '+'}{imaginary}i)"
    return _float_text(value) if type(value) is float else _text(value)


def _float_text(value: float) -> str:
    """Write the shortest digits that read back as `value`, placed as Go's `%g` does."""
    if not math.isfinite(value):
        return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}[str(value)]
    if not 1e6 <= abs(value) < 1e16:  # Only between these does Python use no exponent.
        return repr(value).removesuffix(".0")
    return next(text for n in range(17) if float(text := f"{value:.{n}e}") == value)


def _indented(text: str) -> str:
    return text.replace("\n", "\n\t")


def _related(on_stack: list[BaseException], internal: bool) -> Iterator[str]:
    """Yield notes, causes, contexts and group members, each once."""
    seen = {id(exception) for exception in on_stack}
    pending: list[tuple[str, BaseException]] = [("", shown) for shown in reversed(on_stack)]
    while pending:
        label, exception = pending.pop()
        if label:
            frames = format_frames(traceback_frames(exception), internal)
            yield f"{label}: {_python_text(exception)}\n{frames}"
        notes = vars(exception).get("__notes__", [])
        for note in notes if isinstance(notes, list | tuple) else [notes]:
            yield f"note: {_indented(_text(note))}\n"
        for label, linked in reversed(_links(exception)):
            if id(linked) not in seen:
                seen.add(id(linked))
                pending.append(("" if _adds_nothing(linked, exception) else label, linked))


def _adds_nothing(inner: BaseException, outer: BaseException) -> bool:
    """Report whether `inner` is only a layer of `errors.wrap`, whose text `outer` has shown.

    Showing each layer again would make the report grow with the square of their number.
    """
    is_layer = isinstance(outer, WrappedError) and outer.wrapped is inner
    return is_layer and isinstance(inner, WrappedError) and inner.__traceback__ is None


def _links(exception: BaseException) -> list[tuple[str, BaseException]]:
    links: list[tuple[str, BaseException]] = []
    if isinstance(exception, BaseExceptionGroup):
        links += ((f"group member {n}", e) for n, e in enumerate(exception.exceptions, 1))
    if exception.__cause__ is not None:
        links.append(("caused by", exception.__cause__))
    elif exception.__context__ is not None and not exception.__suppress_context__:
        links.append(("while handling", exception.__context__))
    return links
