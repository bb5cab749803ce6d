"""What work has used up."""

from typing import NamedTuple

MAX_SPEND = 10**12  # tokens, or micro-dollars


class Spend(NamedTuple):
    """A part that nobody knows is None, never 0."""

    tokens: int | None = None
    micro_dollars: int | None = None

    def plus(self, other: "Spend") -> "Spend":
        """The sum of what is known."""
        pairs = zip(self, other, strict=True)
        return Spend(
            *(None if a is b is None else min((a or 0) + (b or 0), MAX_SPEND) for a, b in pairs)
        )

    def minus(self, other: "Spend") -> "Spend":
        """What is left of a budget. A part with no limit stays without one."""
        pairs = zip(self, other, strict=True)
        return Spend(*(None if a is None else a - (b or 0) for a, b in pairs))

    def reaches(self, budget: "Spend") -> bool:
        pairs = zip(self, budget, strict=True)
        return any(limit is not None and (used or 0) >= limit for used, limit in pairs)
