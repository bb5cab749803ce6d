"""Amounts as a sentence has them."""

_UNITS = (("hour", 3600), ("minute", 60))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: int) -> str:
    """In the largest unit that says it exactly."""
    whole = ((unit, size) for unit, size in _UNITS if seconds and not seconds % size)
    unit, size = next(whole, ("second", 1))
    return counted(seconds // size, unit)
