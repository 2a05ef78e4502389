"""Where the scopes of blocks and chained functions wait, and how the verbs find them.

A plain function cannot leave its thread, so its scope is on that thread's `_defer` chain.
A generator or coroutine may resume in any goroutine, or never, so its scope is parked.
"""

from sys import _getframe
from types import FrameType, MethodType
from weakref import ref

from goerr._core.exceptions import UsageError
from goerr._core.frames import caller_name
from goerr._core.g import this_thread, thread_g
from goerr._core.scope import Scope

# Weakly, as nothing here may keep an abandoned generator alive. The key is the id of the
# scope's frame, which the scope holds, and the entry goes when the scope ends or dies.
parked: dict[int, ref[Scope]] = {}
unpark = parked.pop

_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")  # Frames of their own in 3.11.


def park(scope: Scope) -> int:
    """Make `scope` that of its generator's or coroutine's frame, and return its key."""
    key = id(scope.frame)
    parked[key] = ref(scope, MethodType(unpark, key))  # As `partial`, in half the time.
    return key


def is_open(entry: Scope | ref[Scope] | None) -> bool:
    """Report whether an entry of `parked`, or of a `_defer` chain, still leads to a scope."""
    scope = entry() if isinstance(entry, ref) else entry
    return scope is not None and scope.frame is not None


def callers_scope(verb: str) -> Scope:
    """Return the innermost scope of the very function that has called `verb`."""
    try:
        frame: FrameType | None = _getframe(2)
        chain: dict[FrameType | None, Scope] = this_thread.g._defer
    except ValueError:  # No Python code called the verb.
        frame = None
    except AttributeError:  # This thread has no `G` yet.
        chain = thread_g()._defer  # type: ignore[assignment]
    while frame is not None:
        scope: Scope | None
        if chain:
            if frame in chain:
                return chain[frame]
            # A plain function's own scope is linked to its wrapper, one frame up.
            scope = chain.get(frame.f_back)
            if scope is not None and (scope.frame is None or scope.frame is frame):
                scope.frame = frame
                return scope
        if (link := parked.get(id(frame))) is not None and (scope := link()) is not None:
            return scope
        frame = frame.f_back if frame.f_code.co_name in _COMPREHENSIONS else None
    raise UsageError(
        f"{verb}() found no scope in {caller_name()}. Put `@gofunc` directly on "
        f"that `def`, below any other decorator, or use `with scope():`. Call {verb}() there "
        "by name: a helper, lambda, generator expression, task or thread cannot use the "
        "scope of its caller."
    )


def scopes_at(frame: FrameType) -> list[Scope]:
    """Return the scopes that are linked to `frame`, innermost first."""
    scopes = []
    entry = thread_g()._defer.get(frame) or parked.get(id(frame))
    while (scope := entry() if isinstance(entry, ref) else entry) is not None:
        scopes.append(scope)
        entry = scope.outer
    return scopes
