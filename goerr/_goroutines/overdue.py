"""Print a failure that its `Group` cannot raise yet, because other goroutines have not ended."""

import threading
import time

from goerr._core.g import running_gs
from goerr._crash.all_stacks import format_goroutines
from goerr._crash.stderr import write_stderr
from goerr._goroutines.cancel_scope import CancelScope

PATIENCE_SECONDS = 5.0


class OverdueReport:
    """Made at a group's first failure. Several threads may watch it, and one prints it."""

    __slots__ = ("_due", "_printed")

    def __init__(self) -> None:
        self._due = time.monotonic() + PATIENCE_SECONDS
        self._printed = threading.Lock()  # A flag that one thread alone can set. Nobody waits.

    def seconds_left(self) -> float:
        return self._due - time.monotonic()

    def print_once(self, failure: BaseException, scope: CancelScope, in_body: bool) -> None:
        if not self._printed.acquire(blocking=False):
            return
        from traceback import format_exception

        stuck = [
            g.id
            for g in running_gs()
            if g.origin and g.origin.group and scope in g.origin.group.lineage
        ]
        if in_body and (parent := scope.parent) is not None:
            stuck.append(parent.id)
        write_stderr(
            f"goerr: a Group failed {PATIENCE_SECONDS:g} seconds ago. It will raise this error "
            "when the goroutines below have ended.\n\n"
            f"{''.join(format_exception(failure))}\n{format_goroutines(stuck)}"
        )
