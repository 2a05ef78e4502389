"""Lend the stack some room while a `RecursionError` unwinds, so that cleanups can run."""

from _thread import RLock
from sys import getrecursionlimit, setrecursionlimit

ROOM = 100

_lock = RLock()
_borrowers = 0
_limit = 0


def borrow() -> bool:
    """Raise the recursion limit, once for all borrowers. Report whether it is raised."""
    global _borrowers, _limit
    with _lock:
        if not _borrowers:
            _limit = getrecursionlimit()
            try:
                setrecursionlimit(_limit)  # Fails where we could not lower it again.
            except RecursionError:
                return False
            setrecursionlimit(_limit + ROOM)
        _borrowers += 1
    return True


def give_back() -> None:
    global _borrowers
    with _lock:
        _borrowers -= 1
        if not _borrowers and getrecursionlimit() == _limit + ROOM:
            setrecursionlimit(_limit)
