"""Turn all that went wrong in a `Group` into the one exception that leaves its block."""

from goerr._core.exceptions import Goexit
from goerr._core.g import current_g
from goerr._core.interrupts import attach_aborted
from goerr._core.notes import show_with
from goerr._core.raising import link_contexts
from goerr._core.records import record_for


def history(exception: BaseException | None) -> list[BaseException]:
    """Return `exception` and its contexts, newest first."""
    links: dict[int, BaseException] = {}
    while exception is not None and id(exception) not in links:
        links[id(exception)] = exception
        exception = exception.__context__
    return list(links.values())


def combine(failures: list[BaseException], body: BaseException | None) -> BaseException | None:
    """Return the exception that carries all of `failures`, which are in order of time.

    The first panic stands for the later ones. It and the interrupts form a chain, as if
    deferred calls had raised them, so the unwinder's rules apply upstream.
    """
    chain = _chain(failures, body)
    if len(chain) > 1:
        link_contexts(reversed(chain))
        _attach_aborted(chain)
    return chain[-1] if chain else None


def _chain(failures: list[BaseException], body: BaseException | None) -> list[BaseException]:
    distinct = {id(failure): failure for failure in failures}.values()
    panics = [failure for failure in distinct if isinstance(failure, Exception)]
    if len(panics) > 1:
        _show_with_first(*panics)
    chain = [f for f in distinct if not isinstance(f, Exception) or f is panics[0]]
    # A Goexit must resume if the panic is recovered. The body's own panic may carry one.
    if isinstance(body, Goexit | Exception) and id(body) not in map(id, chain):
        chain.insert(0, body)
    return chain


def _show_with_first(first: Exception, *later: Exception) -> None:
    shown = set(map(id, history(first)))
    for failure in later:
        heading = "Another goroutine of the group also failed:"
        for link in history(failure):  # It may have aborted other panics.
            if id(link) in shown:
                break
            shown.add(id(link))
            if isinstance(link, Exception):
                show_with(first, heading, link)
                heading = "That was while handling:"
            if link.__suppress_context__:
                break


def _attach_aborted(chain: list[BaseException]) -> None:
    g = current_g()
    record = record_for(chain[0], g)
    for exception in chain[1:]:
        record = record_for(exception, g, record)
    attach_aborted(record, g)
