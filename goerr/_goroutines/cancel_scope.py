"""Whether a `Group` is cancelled, and whom that reaches: inner groups and channel calls.

Any thread or signal handler may cancel a group, so nothing here takes a lock. A signal may
also cut a call short, so each can be made again.
"""

from __future__ import annotations

from collections.abc import Callable
from sys import _getframe
from types import FrameType
from typing import Protocol, TypeAlias
from weakref import WeakValueDictionary

from goerr._core.cpython import is_in_an_await
from goerr._core.frames import CO_ASYNC_GENERATOR, CO_GENERATOR, is_internal, outward
from goerr._core.g import G, current_g, thread_g
from goerr._crash.stacks import own_frames

Scopes: TypeAlias = "tuple[CancelScope, ...]"


class Wakeable(Protocol):
    def wake(self) -> object: ...


class CancelScope:
    """The part of a group that its goroutines can see, as they see a `Context` in Go."""

    __slots__ = (
        "__weakref__",
        "_generator",
        "_inner",
        "_stop_children",
        "blocks_thread",
        "cancelled",
        "failures",
        "interrupted",
        "lineage",
        "parent",
        "waiters",
    )

    def __init__(self) -> None:
        self.cancelled = False
        self.interrupted = False  # An outer group or a signal cancelled it, not its own code.
        self.failures: list[BaseException] = []  # The parent's too, in order of time.
        self.blocks_thread = False  # True for `with`, false for `async with`.
        self.parent: G | None = None  # The goroutine that runs the block, while it does.
        self.lineage: Scopes = ()  # The groups around this one, then itself.
        self.waiters: set[Wakeable] = set()
        self._inner: set[CancelScope] = set()  # The groups open inside this one, at any depth.
        self._stop_children: Callable[[bool], None] | None = None
        self._generator: FrameType | None = None  # The generator that holds the block, if any.

    def open(self, stop_children: Callable[[bool], None], *, blocks_thread: bool) -> None:
        """Begin the block in the current goroutine."""
        self._stop_children = stop_children
        self.blocks_thread = blocks_thread
        self._generator = _generator_with_block()
        self.parent = g = current_g()
        around = scopes_around(g)
        self.lineage = (*around, self)
        for outer in around:
            # A group that opens inside a cancelled one may be doing its cleanup, so let it run.
            if not outer.cancelled:
                outer._inner.add(self)
        g.open_groups.append(self)
        if self._generator is not None:
            _in_generator[id(self._generator)] = self

    def close(self) -> None:
        """End the block, and let go of everything that leads back to it."""
        for outer in self.lineage:
            outer._inner.discard(self)
        if self.parent is not None and self in self.parent.open_groups:
            self.parent.open_groups.remove(self)
        if (generator := self._generator) is not None:
            _in_generator.pop(id(generator), None)
            for outer in self.lineage[:-1]:
                if outer._generator is generator:
                    _in_generator[id(generator)] = outer
        self.lineage = ()
        self.parent = self._stop_children = self._generator = None

    def cancel(self, *, in_handler: bool = False) -> None:
        """Cancel this group, and interrupt those that are open inside it.

        `in_handler` says that the caller is a signal handler, which must leave tasks to the loop.
        """
        self.cancelled = True
        inner = self._inner.copy()
        for scope in inner:  # All the flags first, since stopping one runs the user's callbacks.
            scope.interrupted = scope.cancelled = True
        for scope in self, *inner:
            scope._stop(in_handler)
        self._inner.clear()

    def interrupt(self, *, in_handler: bool = False) -> None:
        """Cancel from outside, so that the block raises `CancelledError`."""
        self.interrupted = True
        self.cancel(in_handler=in_handler)

    def _stop(self, in_handler: bool) -> None:
        for waiter in self.waiters.copy():
            waiter.wake()
        self.waiters.clear()  # A waiter added since the copy sees `cancelled`, and does not wait.
        if (stop_children := self._stop_children) is not None:
            stop_children(in_handler)

    def _surrounds_its_parent(self) -> bool:
        """Report whether the goroutine that opened the block is in it, whatever its stack shows.

        Before 3.14, a generator's frame is not on the stack while a cancellation is thrown through
        it into another generator, whose cleanup may wait on a channel.
        """
        generator = self._generator
        return generator is None or (self.cancelled and is_in_an_await(generator))


# A generator can yield from inside a block. The code that consumes it is then outside the block,
# and any goroutine may resume it. So such a block is found by the generator's frame: this has
# the innermost group of each, by the id of that frame, which the group holds.
_in_generator: WeakValueDictionary[int, CancelScope] = WeakValueDictionary()


def scopes_around(g: G) -> Scopes:
    """Return the groups that the current goroutine, `g`, is inside: as a child or as the body."""
    scopes = _scopes_of_goroutine(g)
    for frame in outward(_getframe(1)) if _in_generator else ():
        held = _in_generator.get(id(frame))
        # An eager task starts on top of its creator's frames, but is not in its creator's block.
        if held is not None and (held.blocks_thread or frame in own_frames()):
            scopes += tuple(scope for scope in held.lineage if scope._generator is frame)
    return scopes


def _scopes_of_goroutine(g: G) -> Scopes:
    scopes: Scopes
    if g.origin is not None and (group := g.origin.group) is not None:
        # A closed scope has no lineage. A child sees one if a second Ctrl-C ended the block.
        scopes = group.lineage or (group,)
    elif g.is_task:  # Its whole event loop may run in a child, or in the body of a `with`.
        scopes = _scopes_of_goroutine(thread_g())
    else:
        scopes = ()
    if g.open_groups:
        scopes += tuple(filter(CancelScope._surrounds_its_parent, g.open_groups.copy()))
    return scopes


def finish_cancelling(scopes: Scopes) -> None:
    """Bring `scopes` up to date before a wait inside them raises `CancelledError`.

    Another thread may be only half way through a `cancel`. And a group that opened after an
    outer one was cancelled is about to lose a child, so its block must not end as a success.
    """
    for outer in scopes:
        if outer.cancelled:
            outer.cancel()
            for inner in scopes:
                if inner is not outer and outer in inner.lineage:
                    inner.interrupt()


_ENTERING = ("__enter__", "__aenter__")


def _generator_with_block() -> FrameType | None:
    """Return the frame that is opening a group if it is a generator's, and otherwise `None`.

    What a `@contextmanager` yields to is part of its block, so it does not count as one.
    """
    generator = None
    for frame in outward(_getframe(1)):
        is_generator = frame.f_code.co_flags & (CO_GENERATOR | CO_ASYNC_GENERATOR)
        if frame.f_globals.get("__name__") == "contextlib":
            generator = None
        elif generator is not None:
            if not (is_generator and is_internal(frame)):
                break
            generator = frame  # A chained generator's deferred calls run in its wrapper.
        elif not (is_internal(frame) or frame.f_code.co_name in _ENTERING):
            if not is_generator:
                break
            generator = frame
    return generator
