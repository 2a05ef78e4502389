"""`G`: the state of one goroutine, be it a thread, a greenlet or a task."""

from __future__ import annotations

import threading
from itertools import count
from sys import _getframe, modules, version
from types import BuiltinFunctionType, CodeType, FrameType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from goerr._core.frames import outward

if TYPE_CHECKING:
    from goerr._core.records import PanicRecord

ids = count(2)  # Goroutine 1 is the main thread.

_FREE_THREADED_BUILD = "free-threading" in version


class Origin:
    """Where `go` started a goroutine."""

    __slots__ = ("code", "group", "id", "module", "offset", "parent_id")

    def __init__(
        self, id: int, parent_id: int, module: str, code: CodeType, offset: int, group: Any
    ) -> None:
        self.id = id
        self.parent_id = parent_id
        self.module = module
        self.code = code
        self.offset = offset  # In `code`. Finding its line is slow in a long function.
        self.group = group  # The cancel scope of the `Group` that started it, or `None`.


class G:
    """Both chains are ordered oldest first and keyed by frame, Go's `sp` and `argp`."""

    __slots__ = (
        "_defer",
        "_panic",
        "held",
        "id",
        "is_task",
        "met_broken_channel",
        "open_groups",
        "origin",
        "spare_block",
        "waiting",
    )

    def __init__(self, id: int, origin: Origin | None = None) -> None:
        self.id = id
        self.origin = origin
        self.is_task = False
        # The scopes with pending calls. Of an open-coded one there are only the calls.
        self._defer: dict[FrameType, Any] = {}
        # For each frame that is running deferred calls, what those calls may recover.
        self._panic: dict[FrameType, PanicRecord | None] = {}
        # Chains that a sentinel is carrying between two scopes, by id of the sentinel.
        self.held: dict[int, PanicRecord] | None = None
        self.spare_block: Any = None  # A finished scope, pooled as Go pools `_defer` records.
        # The cancel scopes of the `Group` blocks that it is inside, outermost first.
        self.open_groups: list[Any] = []
        self.waiting: str | None = None  # "chan receive" or "chan send", while it waits there.
        self.met_broken_channel = False  # If so, its group lets its deferred calls finish.


# The goroutines that `go` and `Group` have started and that have not ended, by handle.
# A task's `G` is made from its entry when it first needs one.
running: dict[Any, Origin] = {}

this_thread = threading.local()
_by_trio_task: WeakKeyDictionary[object, G] = WeakKeyDictionary()


def current_g() -> G:
    """Find the running goroutine by its owner. A context variable would be inherited."""
    # Only a library that is loaded can be running us, so goerr imports none of them.
    try:
        if "asyncio.events" in modules and (loop := modules["asyncio.events"]._get_running_loop()):
            task = modules["asyncio.tasks"].current_task(loop)
            if task is not None:
                return g_of(task)
        if "trio" in modules and (task := trio_task()):
            return _by_trio_task.get(task) or _by_trio_task.setdefault(task, G(next(ids)))
        if "greenlet" in modules and (greenlet := _child_greenlet()) is not None:
            return g_of(greenlet)
        g: G = this_thread.g
    except (AttributeError, KeyError):  # A new thread, or a library that is half imported.
        return thread_g()
    return g


def thread_g() -> G:
    """Return the `G` of this thread, whatever task or greenlet it is running."""
    try:
        g: G = this_thread.g
    except AttributeError:
        g = this_thread.g = g_of(threading.current_thread())
    return g


def g_of(owner: Any) -> G:
    """Return the `G` of a thread, a greenlet or an asyncio task.

    The owner holds it, so an abandoned owner is collected, and its defers run, even if
    they refer back to it.
    """
    try:
        g: G = owner._goerr_g
    except AttributeError:
        origin = running.get(owner)
        number = 1 if owner is threading.main_thread() else origin.id if origin else next(ids)
        g = owner._goerr_g = G(number, origin)
        g.is_task = hasattr(owner, "get_coro")
    return g


def become(g: G) -> None:
    """Make `g` the goroutine of this thread, which gevent may have made a greenlet."""
    if "greenlet" in modules and (greenlet := _child_greenlet()) is not None:
        greenlet._goerr_g = g
    else:
        this_thread.g = vars(threading.current_thread())["_goerr_g"] = g


def asyncio_task() -> Any:
    """Return the running asyncio task, if there is one."""
    asyncio: Any = modules.get("asyncio")
    loop = hasattr(asyncio, "current_task") and asyncio._get_running_loop()
    return asyncio.current_task(loop) if loop else None


def trio_task() -> Any:
    """Return the running trio task, if there is one."""
    lowlevel: Any = getattr(modules.get("trio"), "lowlevel", None)
    return lowlevel.current_task() if lowlevel and lowlevel.in_trio_task() else None


def _child_greenlet() -> Any:
    # Asking gives this thread a greenlet. On a free-threaded build, greenlet 3.5 can crash
    # the process as it frees that one, after the thread has ended.
    if _FREE_THREADED_BUILD and _on_stack_of_started_thread():
        return None
    greenlet = modules["greenlet"].getcurrent()
    return None if greenlet.parent is None else greenlet


def _on_stack_of_started_thread() -> bool:
    """Report whether our callers lead back to a thread's start. A greenlet's never do."""
    threads_are_real = isinstance(threading.get_ident, BuiltinFunctionType)  # Not gevent's.
    if not threads_are_real or threading.get_ident() == threading.main_thread().ident:
        return False
    *_, root = outward(_getframe(1))
    return root.f_globals is vars(threading)
