"""Turn all that went wrong in a `Group` into the one exception that leaves its block."""

import itertools

from goerr._core.carrying import record_for
from goerr._core.exceptions import is_goexit
from goerr._core.g import current_g
from goerr._core.interrupts import attach_aborted
from goerr._core.notes import show_with
from goerr._core.raising import link_contexts
from goerr._goroutines.channel_errors import ChanBroken, wraps_chan_broken
from goerr.errors import as_


def history(exception: BaseException | None) -> list[BaseException]:
    """Return `exception` and its contexts, newest first."""
    links: dict[int, BaseException] = {}
    while exception is not None and id(exception) not in links:
        links[id(exception)] = exception
        exception = exception.__context__
    return list(links.values())


def asks_to_stop(exception: BaseException) -> bool:
    """Report whether `exception` is a cancellation, a signal, an exit or the like."""
    return not (isinstance(exception, Exception | GeneratorExit) or is_goexit(exception))


def panics_among(failures: list[BaseException]) -> list[Exception]:
    """Return each panic once. The one to raise comes first: the earliest, causes before effects.

    A plain `ChanBroken` says nothing new when its cause is here too, so it is left out.
    """
    distinct = {id(failure): failure for failure in failures}

    def repeats_its_cause(panic: Exception) -> bool:
        is_plain = type(panic) is ChanBroken and panic.__context__ is None
        return is_plain and id(panic.__cause__) in distinct

    panics = [f for f in distinct.values() if isinstance(f, Exception) and not repeats_its_cause(f)]
    return sorted(panics, key=wraps_chan_broken)


def cause_cut_short(
    cancellation: BaseException, failures_by_group: list[list[BaseException]]
) -> BaseException | None:
    """Return the error that broke a channel, if `cancellation` has taken its place.

    Here the consumer's `ChanBroken` cancels the producer's group, or one around that, while the
    producer still awaits the exit of `connection`. So it ends with the cancellation, not `error`:

        async with connection:
            with out:
                raise error
    """
    replaced = set(map(id, history(cancellation.__context__)))
    for failure in [*itertools.chain(*failures_by_group)] if replaced else ():
        broken = as_(failure, ChanBroken)
        if broken and isinstance(broken.__cause__, Exception) and id(broken.__cause__) in replaced:
            return broken.__cause__
    return None


def combine(failures: list[BaseException], body: BaseException | None) -> BaseException | None:
    """Return the exception that carries all of `failures`, which are in order of time.

    One panic stands for the others. It and the interrupts form a chain, as if deferred calls
    had raised them, so the unwinder's rules apply upstream. A request to stop goes above the
    panic, or an `except` for the panic would swallow it. A `GeneratorExit` goes below, since
    `close()` swallows that.
    """
    panics = panics_among(failures)
    if len(panics) > 1:
        _show_with_first(*panics)
    interrupts = {id(f): f for f in failures if not isinstance(f, Exception)}.values()
    chain = [
        *(interrupt for interrupt in interrupts if not asks_to_stop(interrupt)),
        *panics[:1],
        *filter(asks_to_stop, interrupts),
    ]
    # If the panic is recovered upstream, a Goexit that it aborted must resume. So keep the body's
    # Goexit on the chain, and also the body's own panic, which may have aborted one.
    is_own_panic = isinstance(body, Exception) and not wraps_chan_broken(body)
    if body is not None and (is_own_panic or is_goexit(body)) and id(body) not in map(id, chain):
        chain.insert(0, body)
    if len(chain) > 1:
        link_contexts(reversed(chain))
        _attach_aborted(chain)
    return chain[-1] if chain else None


def _show_with_first(first: Exception, *later: Exception) -> None:
    shown = set(map(id, history(first)))
    for failure in later:
        heading = "Another goroutine of the group also failed:"
        for link in history(failure):  # It may have aborted other panics.
            if id(link) in shown:
                break
            shown.add(id(link))
            if isinstance(link, Exception):
                show_with(first, heading, link, shown)
                heading = "That was while handling:"
            if link.__suppress_context__:
                break


def _attach_aborted(chain: list[BaseException]) -> None:
    g = current_g()
    record = record_for(chain[0])
    for exception in chain[1:]:
        record = record_for(exception, record)
    attach_aborted(record, g)
