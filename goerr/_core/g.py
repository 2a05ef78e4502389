"""`G`: the state of one goroutine, be it a thread, a greenlet or a task."""

import threading
from itertools import count
from sys import modules
from types import CodeType, FrameType
from typing import Any
from weakref import WeakKeyDictionary

from goerr._core.libraries import asyncio_task, child_greenlet, trio_task
from goerr._core.scope import Scope

ids = count(2)  # Goroutine 1 is the main thread.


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
        "__weakref__",
        "_defer",
        "_panic",
        "id",
        "is_task",
        "met_broken_channel",
        "open_groups",
        "origin",
        "waiting",
    )

    def __init__(self, id: int, origin: Origin | None = None) -> None:
        self.id = id
        self.origin = origin
        self.is_task = False
        # The innermost scope of each frame that has one, unless that is open-coded.
        self._defer: dict[FrameType, Scope] = {}
        # The scope that has failed, for each frame that is running its deferred calls.
        self._panic: dict[FrameType, Scope] = {}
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
    if "greenlet" in modules and (greenlet := child_greenlet()) is not None:
        vars(greenlet)["_goerr_g"] = g
    else:
        this_thread.g = vars(threading.current_thread())["_goerr_g"] = g
