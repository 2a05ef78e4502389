"""Show one exception wherever another is printed."""

from collections.abc import Container
from typing import Any


def show_with(
    exception: BaseException, heading: str, other: BaseException, shown: Container[int] = ()
) -> None:
    """Make `other`, with its causes but not its context, appear wherever `exception` is printed.

    `other` may lead back to `exception`, or to an error whose id is in `shown`. Those get one
    line each. In full they would bring their notes along, and each note would double the text.
    """
    from traceback import TracebackException

    printable = TracebackException.from_exception(other, lookup_lines=False, compact=True)
    printable.__context__ = None
    pending: list[tuple[Any, Any]] = [(printable, other)]
    while pending:
        node, error = pending.pop()
        if node is None or error is None:
            continue
        if error is exception or (error is not other and id(error) in shown):
            node.stack.clear()
            node.__notes__ = node.__cause__ = node.__context__ = node.exceptions = None
        else:
            pending += (node.__cause__, error.__cause__), (node.__context__, error.__context__)
            if node.exceptions:
                pending += zip(node.exceptions, error.exceptions, strict=False)
    text = "".join(printable.format()).rstrip()
    vars(exception).setdefault("__notes__", []).append(f"{heading}\n{text}")
