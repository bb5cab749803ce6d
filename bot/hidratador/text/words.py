"""Words as people type them, and amounts and clauses as a sentence has them."""

_UNITS = (("hour", 3600), ("minute", 60))


def normalise(word: str) -> str:
    """One spelling for any letter case and separator: "In-Progress " is "in_progress"."""
    return "_".join(word.lower().replace("-", " ").split())


def counted(number: float, noun: str) -> str:
    plural = "" if number == 1 else "s"
    return f"{number:,.15g} {noun}{plural}"


def duration(seconds: float) -> str:
    """In the largest unit that says it exactly."""
    whole = ((unit, size) for unit, size in _UNITS if seconds and not seconds % size)
    unit, size = next(whole, ("second", 1))
    return counted(seconds / size, unit)


def sentence(clause: str) -> str:
    """With a capital and a full stop."""
    stop = "" if clause.endswith((".", "?", "!", "…")) else "."
    return clause[:1].upper() + clause[1:] + stop


def shortened(text: str, most: int) -> str:
    """On one line."""
    line = " ".join(text.split())
    return line[:most] + "…" if len(line) > most else line
