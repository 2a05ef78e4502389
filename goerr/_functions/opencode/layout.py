"""Where an open-coded function keeps its pending calls."""

from collections.abc import Sized
from dataclasses import dataclass, field

from goerr._core.calls import ALWAYS, WITH_ONE_ARGUMENT

MAX_SLOTS = 8  # As in Go. Each adds to the code, and so to the time of decorating.


def has_one_argument(kind: int, positional: Sized, keywords: Sized) -> bool:
    return kind == ALWAYS and len(positional) == 1 and not keywords


@dataclass(frozen=True)
class Slot:
    """One use of a verb, as the text of its arguments: each a variable or a literal."""

    name: str  # Of the variable that holds its function, or `None` while it is not pending.
    kind: int
    line: int
    positional: list[str]
    keywords: dict[str, str]
    minds_failure: bool  # What to call depends on whether the scope has failed.

    def call(self) -> str:
        """Write the call, as the user would have."""
        keywords = [f"{name}={value}" for name, value in self.keywords.items()]
        return f"{self.name}({', '.join(self.positional + keywords)})"

    def record(self, older: str) -> str:
        """Write its `Call`, for the unwinder."""
        rest = f"{-self.line}, {older}"
        if has_one_argument(self.kind, self.positional, self.keywords):
            return f"({self.name}, {self.positional[0]}, None, {WITH_ONE_ARGUMENT}, {rest})"
        positional = "".join(f"{value}, " for value in self.positional)
        keywords = ", ".join(f"{name!r}: {value}" for name, value in self.keywords.items())
        keywords = f"{{{keywords}}}" if keywords else "None"
        return f"({self.name}, ({positional}), {keywords}, {self.kind}, {rest})"


@dataclass
class Layout:
    """Where the calls of one function or block wait.

    Each use of a verb has a slot, a variable of its own. But if one may run more than once, stands
    inside a larger expression, or there are too many, they all push on one stack, much as in Go.
    """

    slots: list[Slot] = field(default_factory=list)
    has_stack: bool = False
    has_named_result: bool = False
    may_return_error: bool = False  # Some `return` has a value that is not a literal.
    may_abort_return: bool = False  # Some `return` is in a `try` or `with`, which may yet raise.
    temporaries: set[str] = field(default_factory=set)  # What else the rewritten body assigns.
    blocks_variables: set[str] = field(default_factory=set)  # Of the open-coded blocks inside.

    @property
    def has_sites(self) -> bool:
        return bool(self.slots) or self.has_stack or self.has_named_result
