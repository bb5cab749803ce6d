"""What work has used up."""

from typing import NamedTuple

MAX_SPEND = 10**12  # tokens, or micro-dollars
MICRO = 10**6  # micro-dollars in a dollar
DAY = 86_400


class Spend(NamedTuple):
    """A part that nobody knows is None, never 0."""

    tokens: int | None = None
    micro_dollars: int | None = None
    unpriced: int | None = None  # those of the tokens that `micro_dollars` leaves out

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

    def larger(self, other: "Spend") -> "Spend":
        """Of each part, for two accounts of the same spending."""
        pairs = zip(self, other, strict=True)
        return Spend(*(None if a is b is None else max(a or 0, b or 0) for a, b in pairs))

    def reaches(self, budget: "Spend") -> bool:
        pairs = zip(self, budget, strict=True)
        return any(limit is not None and (used or 0) >= limit for used, limit in pairs)


def as_dollars(micro_dollars: int | None) -> float | None:
    return None if micro_dollars is None else micro_dollars / MICRO


def as_micro_dollars(dollars: object) -> int | None:
    """None unless it is a plain amount that is not negative. Text may have its sign, or USD."""
    if isinstance(dollars, str):
        text = dollars.strip().lower().removeprefix("$").removesuffix("usd")
        try:
            dollars = float(text) if "_" not in text else None
        except ValueError:
            return None
    if isinstance(dollars, bool) or not isinstance(dollars, int | float):
        return None
    return round(dollars * MICRO) if 0 <= dollars * MICRO <= MAX_SPEND else None


def written(dollars: float) -> str:
    """In cents, unless that would show it as nothing."""
    return f"${dollars:,.2f}" if dollars >= 0.01 or not dollars else f"${dollars:.6f}".rstrip("0")
