"""The two ways in which a channel tells a receiver that no more items will come."""

from goerr.errors import as_


class ChanClosed(Exception):
    """Raised by a receive when the channel is closed and every item has been taken."""

    __module__ = "goerr"


class ChanBroken(Exception):
    """Raised in place of the end of the data when the code that closed the channel had failed.

    Its `__cause__` is that failure.
    """

    __module__ = "goerr"


def wraps_chan_broken(exception: BaseException) -> bool:
    """Report whether `exception` is or wraps a `ChanBroken`, and so follows from another error."""
    return as_(exception, ChanBroken) is not None
