"""The items and the waiters of one channel, under its lock. Nothing here waits.

An item stays in the channel until a receiver is running and takes it. A send to a waiting
receiver only adds the item and wakes that receiver, which holds a *reservation* until it
runs. A reserved item does not count against the size, and no newcomer can take it. If the
receiver is cancelled instead, the item is still first in line, and the next receiver is woken.

Ctrl-C can stop a method after any call in it. So a waiter is always woken before it is taken
off its queue: once awake, it takes the lock and works out for itself what has happened.
And the lock is not taken by `with`, which in Python 3.14 can leave it held after Ctrl-C.
"""

from __future__ import annotations

import os
import threading
from collections import OrderedDict, deque
from enum import Enum
from functools import cache
from typing import Any, Final, Generic, Literal, TypeVar
from weakref import WeakSet

from goerr._core.cpython import call_uninterrupted, guarded_in_loops
from goerr._core.g import current_g
from goerr._goroutines.waiters import Waiter

T = TypeVar("T")


class NoItem(Enum):
    """What a receiver gets in place of an item, since `None` is an ordinary one."""

    NOTHING = "none can be taken now"
    END = "none will ever come"


NOTHING: Final = NoItem.NOTHING
END: Final = NoItem.END


class ChannelState(Generic[T]):
    __slots__ = (
        "__weakref__",
        "_acquire",
        "_items",
        "_receivers",
        "_release",
        "_reserved",
        "_senders",
        "broken_by",
        "closed",
        "size",
    )

    def __init__(self, size: int) -> None:
        self.size = size
        self.closed = False
        self.broken_by: BaseException | None = None
        self._items: deque[Any] = deque()  # At size 0, pairs of an item and its sender.
        self._receivers: OrderedDict[Waiter, None] = OrderedDict()
        self._senders: OrderedDict[Waiter, T] = OrderedDict()
        self._reserved: set[Waiter] = set()
        self._make_lock()
        _all_channels().add(self)

    def __len__(self) -> int:
        call_uninterrupted[self._acquire]
        try:
            return max(len(self._items) - len(self._reserved), 0)
        finally:
            self._release()

    def put(self, item: T) -> bool:
        """Add `item` if the channel is open and has room or a receiver. Report whether it did."""
        try:
            self._acquire()  # Every item passes here, and `call_uninterrupted` takes longer.
            if self.closed:
                return False
            if self._receivers:
                self._wake_receiver()
            # The first test spares the usual send a count of the reservations.
            if len(self._items) < self.size or len(self._items) < self.size + len(self._reserved):
                self._items.append(item if self.size else (item, current_g()))
                return True
            return False
        finally:
            try:  # noqa: SIM105 (Ctrl-C could land in `suppress`.)
                self._release()
            except RuntimeError:  # Ctrl-C ended the wait for the lock, so we do not hold it.
                pass

    def offer(self, item: T, sender: Waiter) -> bool:
        """Queue `sender` until there is room, and report whether to call `sender.wait()`.

        False means that the send is over: either `sender.sent`, or the channel is closed.
        """
        call_uninterrupted[self._acquire]
        try:
            if sender.sent:
                return False
            if self.closed or not sender.prepare():
                self._senders.pop(sender, None)  # Now, or its item could be taken as it raises.
                return sender.is_cancelled() or not self.closed  # If so, `wait` raises.
            self._senders[sender] = item
            if self.closed:  # A signal handler or a finalizer has just closed it.
                sender.wake()
                return True
            # A receiver may have come, or taken an item, since `put` found the channel full.
            if self._receivers:
                self._wake_receiver()
            self._fill_room()
            return True
        finally:
            self._release()

    def take(self) -> T | Literal[NoItem.NOTHING]:
        """Return the first item, or `NOTHING` if every item is reserved or there is none.

        A buffered item needs no lock, since a deque gives each one to a single caller.
        """
        while len(self._items) > len(self._reserved) if self._reserved else self._items:
            try:
                item: T = self._items.popleft() if self.size else self._pop_unbuffered()
            except IndexError:  # Another receiver was quicker.
                continue
            if self._senders:
                call_uninterrupted[self._acquire]
                try:
                    self._fill_room()
                finally:
                    self._release()
            return item
        if self._senders:
            call_uninterrupted[self._acquire]
            try:
                if self._accept_from_sender():
                    return self.take()
            finally:
                self._release()
        return NOTHING

    def take_or_queue(self, receiver: Waiter) -> T | NoItem:
        """Return an item or `END`, or else `NOTHING`, after which call `receiver.wait()`."""
        call_uninterrupted[self._acquire]
        try:
            if receiver.is_cancelled():
                return NOTHING
            item = self._take_reserved(receiver) if self._reserved else NOTHING
            if item is NOTHING:
                item = self.take()
            if item is NOTHING and self.closed:
                return END
            if item is NOTHING and receiver.prepare():
                self._receivers[receiver] = None
                if self.closed or len(self._items) > len(self._reserved):
                    receiver.wake()  # A signal handler or a finalizer has just sent or closed.
            elif self._receivers:
                self._receivers.pop(receiver, None)  # Something other than a send woke it.
            return item
        finally:
            self._release()

    def withdraw(self, waiter: Waiter) -> None:
        """Forget a waiter that has given up, and pass on any item that was reserved for it."""
        call_uninterrupted[self._acquire]
        try:
            self._senders.pop(waiter, None)
            self._receivers.pop(waiter, None)
            self._reserved.discard(waiter)
            if len(self._items) > len(self._reserved):
                self._wake_receiver()
        finally:
            self._release()

    @guarded_in_loops
    def close(self, broken_by: BaseException | None) -> bool:
        """Close the channel and wake everyone. Return False if it was closed already."""
        call_uninterrupted[self._acquire]
        try:
            if self.closed:
                return False
            for waiter in *self._receivers, *self._senders:
                waiter.wake()
            self.broken_by = broken_by
            self.closed = True
            # Any receiver may now take any item. Otherwise one could find the end and leave,
            # just before another is cancelled and gives up its reservation.
            self._forget_waiters()
            return True
        finally:
            self._release()

    def _take_reserved(self, receiver: Waiter) -> T | Literal[NoItem.NOTHING]:
        """Take the item reserved for `receiver`. Failing that, free those of closed loops."""
        if receiver not in self._reserved:
            self._reserved -= {other for other in self._reserved.copy() if other.is_abandoned()}
            return NOTHING
        try:
            return self._items.popleft() if self.size else self._pop_unbuffered()
        except IndexError:  # Ctrl-C stopped the sender, or a receiver without the lock got it.
            return NOTHING
        finally:
            self._reserved.discard(receiver)  # Last, or the item would be free for a moment.

    def _pop_unbuffered(self) -> T:
        """Remove the oldest item, passing over those that the caller has sent to someone else.

        At size 0, a goroutine must never receive what it has just sent:

            ch.send(request)   # Its receiver has been woken, but has not run yet.
            reply = ch.recv()  # This must not be the request.
        """
        call_uninterrupted[self._acquire]
        try:
            items, first = self._items, 0
            if len(items) > 1:
                g = current_g()
                first = next((at for at, pair in enumerate(tuple(items)) if pair[1] is not g), 0)
            item: T = items[first][0]
            del items[first]
            return item
        finally:
            self._release()

    def _fill_room(self) -> None:
        """Move the items of waiting senders into the buffer, as far as they fit."""
        while len(self._items) < self.size + len(self._reserved) and self._accept_from_sender():
            pass

    def _wake_receiver(self) -> None:
        """Give a reservation to the first receiver that can still use one."""
        receivers = self._receivers
        while receivers and (receiver := next(iter(receivers), None)):
            if not receiver.is_cancelled() and receiver.wake():
                self._reserved.add(receiver)
                receivers.pop(receiver, None)
                return
            receivers.pop(receiver, None)

    def _accept_from_sender(self) -> bool:
        """Add the item of the first sender that is still waiting. Report whether there was one."""
        senders = self._senders
        while senders and (sender := next(iter(senders), None)):
            if not sender.is_cancelled() and sender.wake() and sender in senders:
                # No call comes between these steps, so no signal can.
                item = senders[sender]
                del senders[sender]
                sender.sent = True
                self._items.append(item if self.size else (item, sender.g))
                return True
            senders.pop(sender, None)
        return False

    def _forget_waiters(self) -> None:
        self._reserved.clear()
        self._receivers.clear()
        self._senders.clear()

    def _make_lock(self) -> None:
        # Reentrant, since a finalizer or a signal handler may use the channel at any moment.
        lock = threading.RLock()
        self._acquire, self._release = lock.acquire, lock.release

    def _reset_after_fork(self) -> None:
        """The threads that held the lock or were waiting do not exist in the child."""
        self._make_lock()
        self._forget_waiters()


_channels: WeakSet[ChannelState[Any]] = WeakSet()


@cache
def _all_channels() -> WeakSet[ChannelState[Any]]:
    """Return the live channels. The first one made arranges for a fork to reset them."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_reset_all_after_fork)
    return _channels


def _reset_all_after_fork() -> None:
    for channel in _channels:
        channel._reset_after_fork()
