"""`G`: the state of one goroutine, be it a thread, a greenlet or a task."""

import threading
from itertools import count
from sys import modules
from types import CodeType, FrameType
from typing import Any, cast
from weakref import WeakKeyDictionary

from goerr._core.libraries import asyncio_task, child_greenlet, trio_task
from goerr._core.scope import Scope

ids = count(2)  # Goroutine 1 is the main thread.


class Origin:
    """Where `go` started a goroutine. Those that one loop or one map starts share it."""

    __slots__ = ("code", "group", "module", "offset", "parent_id")

    def __init__(
        self, parent_id: int, module: str, code: CodeType, offset: int, group: Any
    ) -> None:
        self.parent_id = parent_id
        self.module = module
        self.code = code
        self.offset = offset  # In `code`. Finding its line is slow in a long function.
        self.group = group  # The cancel scope of the `Group` that started it, or `None`.


class G:
    """Both chains are ordered oldest first and keyed by frame, Go's `sp` and `argp`."""

    __slots__ = (
        "__weakref__",
        "_defer",
        "_panic",
        "id",
        "is_task",
        "latest_spawn",
        "met_broken_channel",
        "open_groups",
        "origin",
        "postponed_request",
        "waiting",
    )

    def __init__(self, id: int, origin: Origin | None = None) -> None:
        self.id = id
        self.origin = origin
        self.is_task = False
        self.latest_spawn: Origin | None = None  # Where it last started another goroutine.
        # The innermost scope of each frame that has one, unless that is open-coded.
        self._defer: dict[FrameType, Scope] = {}
        # The scope that has failed, for each frame that is running its deferred calls.
        self._panic: dict[FrameType, Scope] = {}
        # The cancel scopes of the `Group` blocks that it is inside, outermost first.
        self.open_groups: list[Any] = []
        self.waiting: str | None = None  # "chan receive" or "chan send", while it waits there.
        self.met_broken_channel = False  # If so, its group lets its deferred calls finish.
        # `Task.cancelling()` when a send that had succeeded put off a cancellation, or else 0.
        self.postponed_request = 0


# The goroutines that `go` and `Group` have started or queued and that have not ended, by handle.
# Each gets its `G`, and so its id, when it first needs one. Many never do.
running: dict[Any, Origin] = {}

this_thread = threading.local()
_being_given: dict[object, G] = {}
_by_trio_task: WeakKeyDictionary[object, G] = WeakKeyDictionary()


def current_g() -> G:
    """Find the running goroutine by its owner. A context variable would be inherited."""
    if (task := asyncio_task()) is not None:
        return g_of(task)
    if "trio" in modules and (other := trio_task()) is not None:
        return _by_trio_task.get(other) or _by_trio_task.setdefault(other, G(next(ids)))
    if "greenlet" in modules and (greenlet := child_greenlet()) is not None:
        return g_of(greenlet)
    return thread_g()


def thread_g() -> G:
    """Return the `G` of this thread, whatever task or greenlet it is running."""
    try:
        g: G = this_thread.g
    except AttributeError:
        g = this_thread.g = g_of_thread(threading.current_thread())
    return g


def g_of_thread(thread: threading.Thread) -> G:
    """Return the `G` of the goroutine that `thread` is running for goerr, or else its own."""
    return g_of(getattr(thread, "_goerr_handle", None) or thread)


def g_of(owner: Any) -> G:
    """Return the `G` of a thread, a greenlet, an asyncio task or a goroutine's handle.

    The owner holds it, so an abandoned owner is collected, and its defers run, even if
    they refer back to it.
    """
    try:
        g: G = owner._goerr_g
    except AttributeError:
        g = _give_g(owner)
    return g


def _give_g(owner: Any) -> G:
    """Make the `G` of `owner`.

    Another thread may be doing the same for a stack dump, and both must get the same one. A lock
    could be inherited held by a fork, so they agree through `_being_given`.
    """
    g = G(1 if owner is threading.main_thread() else next(ids), running.get(owner))
    g.is_task = hasattr(owner, "get_coro")
    try:
        g = _being_given.setdefault(owner, g)  # The other thread's, if it is under way.
        g = owner._goerr_g = getattr(owner, "_goerr_g", g)  # Or if it has finished.
    finally:
        _being_given.pop(owner, None)
    return cast(G, g)


def running_gs() -> list[G]:
    """Return the `G` of each goroutine in `running`, oldest first."""
    return [g_of(handle) for handle in running.copy()]


def become(thread: Any, handle: object) -> None:
    """Make the current `thread`, or gevent's greenlet for it, run as the goroutine of `handle`."""
    if "greenlet" in modules and (greenlet := child_greenlet()) is not None:
        vars(greenlet)["_goerr_g"] = g_of(handle)
    else:
        thread._goerr_handle = handle
        this_thread.__dict__.pop("g", None)
