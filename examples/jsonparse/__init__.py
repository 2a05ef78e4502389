"""A JSON parser that panics inside, and whose callers never know.

Try it through the package that uses it: python -m examples.settings --help
"""

from examples.jsonparse._parser import MAX_DEPTH, ParseError, Parser, Value
from goerr import boundary, raise_as

__all__ = ["MAX_DEPTH", "InvalidJSON", "ParseError", "Value", "loads", "parse"]


class InvalidJSON(ValueError):
    """Raised by `loads`, from the `ParseError` that has the position."""


@boundary(only=ParseError)
def parse(text: str) -> Value:
    """Return `(value, None)`, or `(None, err)` with a `ParseError`."""
    return Parser(text).document()


@raise_as(InvalidJSON, only=ParseError)
def loads(text: str) -> Value:
    """Return the value, or raise `InvalidJSON`."""
    return Parser(text).document()
