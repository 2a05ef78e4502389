"""Where an open-coded function keeps its pending calls."""

from dataclasses import dataclass, field

from goerr._core.calls import ALWAYS

MAX_SLOTS = 8  # As in Go. The code that clears them grows with the square.


@dataclass(frozen=True)
class Site:
    """One use of a verb, as the text of its arguments: each a local or a literal."""

    number: int
    kind: int
    positional: list[str]
    keywords: dict[str, str]

    @property
    def slot(self) -> str:
        return f"@fn{self.number}"

    def call(self) -> str:
        """Write the call of the slot, as the user would have."""
        keywords = [f"{name}={value}" for name, value in self.keywords.items()]
        return f"{self.slot}({', '.join(self.positional + keywords)})"

    def compact_record(self, fn: str) -> str:
        """As `record`, but bind a lone argument: a method is half the size and twice as fast."""
        if self.kind != ALWAYS or len(self.positional) != 1 or self.keywords:
            return self.record(fn)
        (argument,) = self.positional
        return f"{self.record(fn)} if {argument} is None else $MethodType({fn}, {argument})"

    def record(self, fn: str) -> str:
        """Write a `Call` of `fn`, for the stack or the unwinder."""
        if self.kind == ALWAYS and not self.positional and not self.keywords:
            return fn
        positional = "".join(f"{value}, " for value in self.positional)
        keywords = ", ".join(f"{name!r}: {value}" for name, value in self.keywords.items())
        return f"({fn}, ({positional}), {f'{{{keywords}}}' if keywords else None}, {self.kind})"


@dataclass
class Layout:
    """As in Go, a site that runs at most once has a slot, and the others share a stack.

    Every site after the first on the stack is on it too, so the stack is always newer
    than the slots.
    """

    slots: list[Site] = field(default_factory=list)
    has_stack: bool = False
    has_named_result: bool = False
    body_awaits: bool = False
    watches_failure: bool = False  # Some call depends on whether the scope has failed.

    @property
    def has_sites(self) -> bool:
        return bool(self.slots) or self.has_stack or self.has_named_result
