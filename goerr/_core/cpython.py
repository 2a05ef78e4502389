"""All that goerr relies on beyond Python's documented behaviour.

A new Python can break what is in this file. It reads bytecode, edits exception tables and
uses private parts of the standard library. Each function says why nothing public will do.
"""

from __future__ import annotations

import atexit
import gc
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from opcode import opmap, opname
from sys import modules
from types import CodeType, FrameType, FunctionType, TracebackType
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Future, Task
    from multiprocessing.process import BaseProcess

F = TypeVar("F", bound=Callable[..., object])
T = TypeVar("T")

# Where Ctrl-C can land
#
# Python runs a signal handler at three kinds of place: on entering a Python function, after
# a call of a built-in one, and where a loop goes round. A `KeyboardInterrupt` there must not
# make goerr skip a cleanup. Under a debugger or coverage tool there is a fourth: between any
# two lines. That is why the unwinder's loop, and nothing else, has semicolons.

_JUMP = opmap["JUMP_BACKWARD"]
_PARTS = ("POP_JUMP_IF", "NOT_TAKEN", "EXTENDED_ARG", "CACHE")
_AROUND_A_JUMP = {_JUMP, *(op for name, op in opmap.items() if name.startswith(_PARTS))}


class _Caller(Protocol):
    def __getitem__(self, fn: Callable[[], T], /) -> T: ...


class _CallBySubscript:
    __getitem__: object = staticmethod(cast("Callable[..., object]", operator.call))


# `call_uninterrupted[fn]` is `fn()`, but as it is no call, Python looks for no signal after
# it. So, as in `with`, Ctrl-C cannot land between taking a lock and recording its release.
call_uninterrupted = cast(_Caller, _CallBySubscript())


def guarded_from_entry(fn: F) -> F:
    """Stretch the `try` that `fn` begins with back to where `fn` is entered.

    A signal is handled there, before any `try`. In an `__exit__` that would skip the whole
    exit. Nothing but the docstring may stand before the `try`.
    """
    code = cover_back_edges(fn.__code__)
    opcodes, entries = code.co_code[::2], _read(code)
    entry_point = opcodes.index(opmap["RESUME"])
    # From 3.12, a coroutine has a hidden `try` around it, which comes first in the table.
    first = next(at for at, entry in enumerate(entries) if entry[0] > entry_point)
    start, length, *handler = entries[first]
    widened = [entry_point, start + length - entry_point, *handler]
    fn.__code__ = _write(code, [widened, *entries[first + 1 :]])
    return fn


def guarded_in_loops(fn: F) -> F:
    """Apply `cover_back_edges` to one of goerr's own functions."""
    fn.__code__ = cover_back_edges(fn.__code__)
    return fn


def cover_back_edges(code: CodeType) -> CodeType:
    """Make a signal that is handled as a loop goes round stay inside the loop's `try`.

    CPython 3.13 and 3.14 raise it at the jump, which they leave outside every `try` when
    the loop ends in a condition. 3.11 and 3.12 raise it one instruction before the loop's
    top, which is outside when the loop begins its `try`.

    A `try` may grow only over instructions that store nothing. Its handler was compiled
    on the promise that earlier stores have happened, and crashes Python if one has not.
    """
    opcodes = code.co_code[::2]
    if _JUMP not in opcodes:
        return code
    entries = _read(code)
    limits = [start for start, *_ in entries[1:]] + [len(opcodes)]
    beyond = 0
    for entry, limit in zip(entries, limits, strict=False):
        start, end = entry[0], entry[0] + entry[1]
        if start > beyond and opname[opcodes[start - 1]] == "NOP":
            start -= 1
        beyond = end
        while beyond < limit and opcodes[beyond] in _AROUND_A_JUMP:
            beyond += 1
        if _JUMP not in opcodes[end:beyond]:
            beyond = end
        entry[:2] = start, beyond - start
    return _write(code, entries)


# An entry of the exception table is four numbers: start, length, handler and stack depth.
# Each is written six bits a byte, with 0x40 on all bytes but its last. 0x80 opens an entry.


def _read(code: CodeType) -> list[list[int]]:
    numbers, number = [], 0
    for byte in code.co_exceptiontable:
        number = number << 6 | byte & 0x3F
        if not byte & 0x40:
            numbers.append(number)
            number = 0
    return [numbers[at : at + 4] for at in range(0, len(numbers), 4)]


def _write(code: CodeType, entries: list[list[int]]) -> CodeType:
    table = bytearray()
    for entry in entries:
        first = len(table)
        for number in entry:
            last = len(table)
            table.append(number & 0x3F)
            while number := number >> 6:
                table.insert(last, number & 0x3F | 0x40)
        table[first] |= 0x80
    return code.replace(co_exceptiontable=bytes(table))


# Which functions are quick to call


def defined_again(fn: FunctionType) -> FunctionType:
    """Return a function with the code, globals, defaults and closure of `fn`, made by a `lambda`.

    From 3.13, Python specializes calls only to a function that a `def` or `lambda` has made,
    and whose code and defaults have not been assigned since. That saves 5 ns on each call.
    """
    defaults = fn.__defaults__ or ()
    maker = _maker(len(defaults), len(fn.__closure__ or ()))
    constants = [fn.__code__ if type(item) is CodeType else item for item in maker.co_consts]
    maker = maker.replace(co_consts=tuple(constants))
    twin: FunctionType = FunctionType(maker, fn.__globals__, closure=fn.__closure__)(*defaults)
    twin.__name__ = fn.__name__
    return twin


@cache
def _maker(defaults: int, cells: int) -> CodeType:
    """Compile, for two defaults and one cell, `lambda d0, d1: lambda d0=d0, d1=d1: [c0]`."""
    names = [f"d{number}" for number in range(defaults)]
    free = ", ".join(f"c{number}" for number in range(cells))
    made = f"lambda {', '.join(f'{name}={name}' for name in names)}: [{free}]"
    maker: FunctionType = eval(f"lambda {free}: lambda {', '.join(names)}: {made}")(*range(cells))
    return maker.__code__


# What only the bytecode can tell

_RAISE = opmap["RAISE_VARARGS"]
_LOAD_METHOD = opmap["LOAD_ATTR" if sys.version_info >= (3, 12) else "LOAD_METHOD"]
_METHOD_BIT = sys.version_info >= (3, 12)
_AFTER_AWAIT = 3  # The low bits of the argument of `RESUME`.


def is_raise_statement(entry: TracebackType) -> bool:
    """Report whether `raise error` made this entry. A bare `raise` makes none."""
    return entry.tb_lasti >= 0 and entry.tb_frame.f_code.co_code[entry.tb_lasti] == _RAISE


def ended_without_a_value(frame: FrameType) -> bool:
    """Report whether a frame that returned `None` did so without computing it.

    That is by `return`, `return None` or reaching its end. `return x if ok else None` loads
    a constant too, but from another place in the source than the `return` itself. Under
    `PYTHONNODEBUGRANGES` there are no columns to tell them apart, and the answer is no.
    """
    code, last = frame.f_code, frame.f_lasti // 2
    before, final = (opname[op] for op in code.co_code[::2][last - 1 : last + 1])
    if final == "RETURN_CONST":
        return True
    places = list(code.co_positions())
    is_one_place = places[last - 1] == places[last] and any(place[2] for place in places)
    return before in ("LOAD_CONST", "LOAD_COMMON_CONSTANT") and is_one_place


def is_in_an_await(frame: FrameType) -> bool:
    """Report whether the frame of an async generator has stopped at an `await`, and no `yield`."""
    raw, at = frame.f_code.co_code, frame.f_lasti
    at += 2 * (raw[at] == opmap["YIELD_VALUE"])
    return raw[at] == opmap["RESUME"] and raw[at + 1] & _AFTER_AWAIT == _AFTER_AWAIT


def has_await(code: CodeType) -> bool:
    return opmap["SEND"] in code.co_code[::2]


def has_loop(code: CodeType) -> bool:
    return any("BACKWARD" in opname[op] for op in set(code.co_code[::2]))


def method_call_ends(code: CodeType) -> set[tuple[int | None, int | None]]:
    """Return the line and column where each `a.b` ends that is compiled as a method call."""
    raw = code.co_code
    return {
        (place[1], place[3])
        for op, arg, place in zip(raw[::2], raw[1::2], code.co_positions(), strict=False)
        if op == _LOAD_METHOD and arg & 1 >= _METHOD_BIT
    }


def lazy_import_target(value: object) -> str | None:
    """Return the dotted name that a `lazy import` of 3.15 will import, without importing it."""
    if type(value).__name__ != "lazy_import":
        return None
    return repr(value).split("'")[1]


# asyncio, which goerr never imports: only a library that is loaded can be running us

_FINDS_TASKS_IN_C = sys.version_info >= (3, 12)
_ASYNCIOS_OWN_CALLBACKS = (
    "shield.<locals>._outer_done_callback",
    "_chain_future.<locals>._call_check_cancel",
)


def running_loop() -> AbstractEventLoop | None:
    """As `asyncio.get_running_loop`, which is slow to say no, since it raises."""
    try:
        loop: AbstractEventLoop | None = modules["asyncio.events"]._get_running_loop()
    except (KeyError, AttributeError):  # asyncio is not loaded, or not yet all of it.
        return None
    return loop


def cancel_requests() -> int:
    """Count the current asyncio task's cancellations that no timeout has used up.

    Every async scope starts with this, so it takes the quickest way to the task.
    """
    try:
        if _FINDS_TASKS_IN_C:
            if "_asyncio" not in modules:
                return 0
            native = modules["_asyncio"]
            if (loop := native._get_running_loop()) is None:
                return 0
            task = native.current_task(loop)
        else:
            tasks = modules.get("asyncio.tasks")
            if tasks is None or not tasks._current_tasks:
                return 0
            try:  # 3.11 makes a system call to find this thread's loop. There is usually one.
                ((loop, task),) = tasks._current_tasks.items()
                is_ours = loop._thread_id == threading.get_ident()
            except (AttributeError, ValueError):
                is_ours = False
            if not is_ours:
                task = tasks.current_task()
    except (AttributeError, RuntimeError):  # asyncio is half imported, or in another thread.
        return 0
    return 0 if task is None else task.cancelling()


def must_cancel(task: Task[object]) -> bool:
    """Report whether the running `task` holds a cancellation for its next await.

    `cancelling()` counts such a request and those that it has delivered alike.
    """
    return bool(getattr(task, "_must_cancel", False))


def is_future(kind: type) -> bool:
    """As `asyncio.isfuture`, for a type."""
    return hasattr(kind, "_asyncio_future_blocking")


def stands_for_work(future: Future[object]) -> bool:
    """Report whether `future` is the only way to learn how some work has ended.

    Those of `gather`, `shield`, `run_in_executor` and `wrap_future` are, and so is one that
    holds an error which nobody has read. No public attribute says any of this.
    """
    if type(future).__name__ == "_GatheringFuture" or future._log_traceback:
        return True
    names = (getattr(callback, "__qualname__", None) for callback, _ in future._callbacks or ())
    return any(name in _ASYNCIOS_OWN_CALLBACKS for name in names)


def resume_at_once(future: Future[None]) -> None:
    """Complete `future`, and run the task that awaits it now. Only a loop's callback may call it.

    `set_result` alone leaves the task for the loop's next turn. The poll in between releases
    the GIL, which takes long to get back from a busy thread. No public call lists callbacks.
    """
    # A signal handler may cancel the future at any point. That schedules the callbacks which it
    # still has, and leaves the others to us.
    taken = [pair for pair in [*(future._callbacks or ())] if future.remove_done_callback(pair[0])]
    try:
        future.set_result(None)
    except modules["asyncio"].InvalidStateError:
        pass
    for callback, context in taken:
        context.run(callback, future)


# What the crash needs, to look at other threads and to end the process


def run_atexit_handlers() -> None:
    """Python runs them only after it has waited for every thread, which a crash must not do."""
    atexit._run_exitfuncs()


def call_as_a_worker_ends(fn: Callable[[], None]) -> None:
    """Before 3.13, have `fn` called as the process ends, just before it waits for its threads.

    There a forked child of `multiprocessing` runs no `atexit` handler, but does make this call.
    """
    if sys.version_info < (3, 13):
        with suppress(RuntimeError):  # It is ending already.
            threading._register_atexit(fn)  # type: ignore[attr-defined, unused-ignore]


def handled_exceptions() -> dict[int, BaseException | None]:
    """Return what `sys.exception()` would give in each thread, by thread id."""
    handled: dict[int, Any] = sys._current_exceptions()
    if sys.version_info < (3, 12):
        return {ident: details[1] for ident, details in handled.items()}
    return handled


def last_uncaught() -> object:
    """Return the exception that the interpreter itself last gave to `sys.excepthook`."""
    return getattr(sys, "last_exc" if sys.version_info >= (3, 12) else "last_value", None)


def innermost_frames() -> dict[int, FrameType]:
    """Return the frame that each thread is running, by thread id."""
    return sys._current_frames()


def gil_is_off() -> bool:
    return not getattr(sys, "_is_gil_enabled", lambda: True)()


@contextmanager
def frames_held_still() -> Iterator[None]:
    """Keep other threads from running in the middle of `frame.f_back`.

    In 3.11 that attribute can start a collection, whose finalizers let the frame's own
    thread move on and free it. The interpreter then crashes.
    """
    must_pause = sys.version_info < (3, 12) and gc.isenabled()
    try:
        if must_pause:
            gc.disable()
        yield
    finally:
        if must_pause:
            gc.enable()


def target_of_thread(thread: threading.Thread) -> object:
    """Return the function that `thread` was given, or `...` if it has ended and dropped it."""
    return vars(thread).get("_target", ...)


def loop_run_by(frame: FrameType) -> Any:
    """Return the event loop that `frame` runs, if any. asyncio keeps no list of loops."""
    match frame.f_code.co_qualname:
        case "BaseEventLoop.run_forever":
            return frame.f_locals["self"]
        case "Runner.run" if frame.f_globals["__name__"] == "asyncio.runners":
            return frame.f_locals["self"]._loop  # uvloop has no frames of its own.
    return None


def leave_event_loop() -> None:
    """Make asyncio forget the loop and the task that this thread will never return to.

    Until then it refuses to run another loop here.
    """
    asyncio = sys.modules.get("asyncio")
    if asyncio is not None and (loop := asyncio._get_running_loop()) is not None:
        if (task := asyncio.current_task(loop)) is not None:
            asyncio._leave_task(loop, task)
        asyncio._set_running_loop(None)


def own_worker_processes() -> list[BaseProcess]:
    """Return the processes that this one has started through `multiprocessing`.

    After `os.fork`, `active_children()` would list the parent's too, and could use up
    their exit statuses.
    """
    started: set[Any] = getattr(sys.modules.get("multiprocessing.process"), "_children", set())
    return [process for process in started.copy() if process._parent_pid == os.getpid()]


def has_unstarted_process() -> bool:
    """Report whether a `Process` of ours has not finished `start()`, and may have forked."""
    made: set[Any] = getattr(sys.modules.get("multiprocessing.process"), "_dangling", set())
    own = (process for process in made.copy() if process._parent_pid == os.getpid())
    return any(process._popen is None and not process._closed for process in own)


def make_daemon(process: BaseProcess) -> None:
    """Have `multiprocessing` terminate `process` at exit, instead of waiting for it.

    The public `daemon` attribute cannot be set once a process has started.
    """
    vars(process)["_config"]["daemon"] = True


def close_process_pools() -> None:
    """Stop this process's `multiprocessing` pools, which would replace a killed worker."""
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util._run_finalizers(0)  # It skips those that another process registered.


def interrupt_trio() -> bool:
    """If trio is running on this thread, do what it does for Ctrl-C, and return True.

    An exception that is raised inside trio's scheduler abandons every task. trio avoids
    that in its SIGINT handler, but installs none where SIGINT is ignored, as it is in a
    background job.
    """
    context = getattr(sys.modules.get("trio._core._run"), "GLOBAL_RUN_CONTEXT", None)
    runner = getattr(context, "runner", None)
    if runner is None:
        return False
    if not sys.modules["trio"].lowlevel.currently_ki_protected():
        raise KeyboardInterrupt
    runner.deliver_ki()
    return True
