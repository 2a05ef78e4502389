"""The crash report: Go's `panic:` lines, the stack, and what Python adds to an error."""

import math
import os
from collections.abc import Iterator
from itertools import groupby

from goerr._core.exceptions import Error, Goexit, Panic, panic_value, safe_text
from goerr._core.g import current_g
from goerr._core.records import PanicRecord
from goerr._crash.all_stacks import other_goroutines
from goerr._crash.runtime_errors import BoundsError, ErrorKind, error_kind
from goerr._crash.stacks import format_frames, format_goroutine
from goerr._crash.tracebacks import Frames, exceptions_of, panic_frames, traceback_frames

_NONE, _SINGLE, _ALL, _SYSTEM = range(4)
_LEVELS = {"none": _NONE, "all": _ALL, "system": _SYSTEM, "crash": _SYSTEM}
_LEVELS |= {"0": _NONE, "1": _ALL, "2": _SYSTEM}

# Go makes a new value for each of these errors. For every other kind it has just one.
_NUMBERED = (ErrorKind.INDEX, ErrorKind.SLICE)


def panic_report(newest: PanicRecord) -> str:
    frames = panic_frames(newest)
    shown = dict(frames)
    on_stack = [
        exception
        for exception in exceptions_of(newest)
        if exception is newest.exception
        or all(frame in shown for frame, _ in traceback_frames(exception))
    ]
    return _report(_panic_lines(newest), frames, on_stack)


def fatal_report(message: str, frames: Frames) -> str:
    return _report(f"fatal error: {_indented(safe_text(message))}\n", frames, [])


def _report(heading: str, frames: Frames, on_stack: list[BaseException]) -> str:
    level = _LEVELS.get(os.environ.get("GOTRACEBACK", ""), _SINGLE)
    if level == _NONE:
        return heading
    internal = level == _SYSTEM
    sections = [heading]
    if frames:
        sections.append(format_goroutine(current_g(), "running", frames, internal))
    sections += _related(on_stack, internal)
    if level >= _ALL:
        sections += other_goroutines(internal)
    return "\n".join(sections)


def _panic_lines(newest: PanicRecord) -> str:
    """Write a line for each panic, oldest first, and one for a value that is repeated."""
    lines = []
    oldest_first = list(newest)[::-1]
    for _, run in groupby(oldest_first, lambda record: _identity(record.exception)):
        record, *repeats = run
        if not isinstance(record.exception, Goexit):
            mark = " [recovered, repanicked]" if repeats else " [recovered]"
            lines.append(f"panic: {_go_text(record.exception)}{mark * record.recovered}\n")
    # Where Go shows the signal, say what Python said.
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
    if kind is not None or isinstance(exception, Error):
        return _indented(safe_text(exception))
    return _python_text(exception)


def _python_text(exception: BaseException) -> str:
    name, message = type(exception).__name__, _indented(safe_text(exception))
    return f"{name}: {message}" if message else name


def _value_text(value: object) -> str:
    if value is None:
        return "nil"
    if type(value) is bool:
        return str(value).lower()
    if type(value) is complex:
        real, imaginary = _float_text(value.real), _float_text(value.imag)
        return f"({real}{'' if imaginary[0] in '+-' else '+'}{imaginary}i)"
    return _float_text(value) if type(value) is float else safe_text(value)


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
            yield f"note: {_indented(safe_text(note))}\n"
        for link in reversed(_links(exception)):
            if id(link[1]) not in seen:
                seen.add(id(link[1]))
                pending.append(link)


def _links(exception: BaseException) -> list[tuple[str, BaseException]]:
    links: list[tuple[str, BaseException]] = []
    if isinstance(exception, BaseExceptionGroup):
        links += ((f"group member {n}", e) for n, e in enumerate(exception.exceptions, 1))
    if exception.__cause__ is not None:
        links.append(("caused by", exception.__cause__))
    elif exception.__context__ is not None and not exception.__suppress_context__:
        links.append(("while handling", exception.__context__))
    return links
