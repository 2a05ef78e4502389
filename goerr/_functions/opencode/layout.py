"""Where an open-coded function keeps its pending calls."""

from dataclasses import dataclass, field

from goerr._core.calls import ALWAYS, EXIT


@dataclass(frozen=True)
class Site:
    """One use of a verb. Its function and arguments are in locals that bear its number."""

    number: int
    kind: int
    keywords: tuple[str | None, ...] = ()  # For each argument: its keyword, if it has one.

    @property
    def slot(self) -> str:
        return f"@fn{self.number}"

    def argument(self, position: int) -> str:
        return f"arg{self.number}_{position}"

    def call(self, fn: str) -> str:
        """Write the call as the user would have."""
        named = [f"{keyword}={value}" for keyword, value in self._named()]
        return f"{fn}({', '.join(self._positional() + named)})"

    def record(self, fn: str) -> str:
        """Write the call as a `Call`, for the stack or the unwinder."""
        if self.kind == ALWAYS and not self.keywords:
            return fn
        positional = "".join(f"{value}, " for value in self._positional())
        named = ", ".join(f"{keyword!r}: {value}" for keyword, value in self._named())
        return f"({fn}, ({positional}), {{{named}}}, {self.kind})"

    def _positional(self) -> list[str]:
        if self.kind >= EXIT:
            return ["None"] * 3
        return [f"@{self.argument(at)}" for at, name in enumerate(self.keywords) if not name]

    def _named(self) -> list[tuple[str, str]]:
        return [(name, f"@{self.argument(at)}") for at, name in enumerate(self.keywords) if name]


@dataclass
class Layout:
    """As in Go, a site that runs at most once has a slot, and the others share a stack.

    Every site after the first on the stack is on it too, so the stack is always newer
    than the slots.
    """

    slots: list[Site] = field(default_factory=list)
    has_stack: bool = False
    has_named_result: bool = False
    watches_failure: bool = False  # Some call depends on whether the scope has failed.

    @property
    def has_sites(self) -> bool:
        return bool(self.slots) or self.has_stack or self.has_named_result
