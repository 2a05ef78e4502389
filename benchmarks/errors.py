"""Time `goerr.errors` against the nearest plain Python, as no peer has these functions."""

from benchmarks.timing import best_times
from goerr import errors

LAYERS = 3


def wrap_by_hand(err):
    wrapped = RuntimeError(f"read config: {err}")
    wrapped.__cause__ = err
    return wrapped


def search_by_hand(err):
    while err is not None and not isinstance(err, KeyError):
        err = err.__cause__
    return err


def report():
    inner = KeyError("port")
    outer = inner
    for _ in range(LAYERS):
        outer = errors.wrap(outer, "read config")
    print("| function | by hand | goerr |")
    print("|---|--:|--:|")
    # Both sides go through a lambda, so that neither pays for one call more.
    for title, argument, by_hand, own in (
        ("`wrap`", inner, lambda e: wrap_by_hand(e), lambda e: errors.wrap(e, "read config")),
        ("`is_`", outer, lambda e: search_by_hand(e), lambda e: errors.is_(e, KeyError)),
        ("`as_`", outer, lambda e: search_by_hand(e), lambda e: errors.as_(e, KeyError)),
        ("`join`", inner, lambda e: ExceptionGroup("", [e, e]), lambda e: errors.join(e, e)),
    ):
        times = best_times({"by hand": by_hand, "goerr": own}, argument)
        print(f"| {title} | {times['by hand']:,.0f} | {times['goerr']:,.0f} |")


if __name__ == "__main__":
    report()
