"""Amounts and clauses as a sentence has them."""

_UNITS = (("hour", 3600), ("minute", 60))


def counted(number: float, noun: str) -> str:
    return f"{number:,.15g} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    """In the largest unit that says it exactly."""
    whole = ((unit, size) for unit, size in _UNITS if seconds and not seconds % size)
    unit, size = next(whole, ("second", 1))
    return counted(seconds / size, unit)


def sentence(clause: str) -> str:
    """With a capital and a full stop."""
    return clause[:1].upper() + clause[1:] + "." * (not clause.endswith((".", "?", "!", "…")))
