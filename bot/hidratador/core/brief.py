"""What an issue asks for. `briefs.reader` reads it from the issue's text."""

from typing import NamedTuple


class Brief(NamedTuple):
    objective: str = ""
    acceptance: str = ""
    context: str = ""
    scope: tuple[str, ...] = ()  # normalised and case-folded: the keys that a claim reserves
    paths: tuple[str, ...] = ()  # the same keys in the letter case that was typed
    budget: int | None = None
    depends_on: tuple[str, ...] = ()
    priority: int = 0
    budget_problem: str = ""
    problems: tuple[str, ...] = ()  # other unreadable values; like the budget's, they stop the task
    warnings: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # digests of the text that was removed because GitHub hides it
