"""Turn all that went wrong in a `Group` into the one exception that leaves its block."""

from goerr._core.exceptions import Goexit
from goerr._core.g import current_g
from goerr._core.interrupts import send_on
from goerr._core.raising import link_contexts, show_with, throw
from goerr._core.records import claim


def raise_together(failures: list[BaseException], body: BaseException | None) -> bool:
    """Empty `failures`, raising from them. Report whether to swallow the `body` exception.

    The first panic stands for the later ones. It and the interrupts form a chain in order
    of time, as if deferred calls had raised them, so the unwinder's rules apply upstream.
    """
    __tracebackhide__ = True
    chain = _chain(failures, body)
    failures.clear()
    if not chain:
        return body is not None
    if len(chain) > 1:
        link_contexts(reversed(chain))
        _send_on(chain)
    if chain[-1] is body:
        return False
    try:
        throw(chain[-1])
    finally:
        del chain, body  # The traceback holds this frame.


def _chain(failures: list[BaseException], body: BaseException | None) -> list[BaseException]:
    distinct = {id(failure): failure for failure in failures}.values()
    panics = [failure for failure in distinct if isinstance(failure, Exception)]
    for later in panics[1:]:
        show_with(panics[0], "Another goroutine of the group also failed:", later)
    chain = [f for f in distinct if not isinstance(f, Exception) or f is panics[0]]
    # A Goexit must resume if the panic is recovered. The body's own panic may carry one.
    if isinstance(body, Goexit | Exception) and not any(link is body for link in chain):
        chain.insert(0, body)
    return chain


def _send_on(chain: list[BaseException]) -> None:
    g = current_g()
    record = claim(chain[0], g)
    for exception in chain[1:]:
        record = claim(exception, g, record)
    send_on(record, g)
