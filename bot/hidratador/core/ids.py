"""Task ids: issue numbers on GitHub, free-form names on the local board."""

import re

_LOCAL = r"[^\W_][\w.:/-]{0,99}"
_ISSUE = (
    r"(?:#|gh-)?([0-9]{1,9})"
    r"|(?:https?://[^/\s]+/)?([\w.-]+/[\w.-]+)(?:#|/(?:issues|pull)/)([0-9]{1,9})(?:[/?#]\S*)?"
)


def task_id(text: str, repo: str) -> str | None:
    """The id that `text` names, or None. `repo` is OWNER/NAME, or "" on the local board.

    An issue of another repository is `owner/name#N`.
    """
    text = text.strip()
    if not repo:
        text = text.removeprefix("#")
        return text if re.fullmatch(_LOCAL, text) else None
    match = re.fullmatch(_ISSUE, text, re.IGNORECASE | re.ASCII)
    if match is None or not (number := int(match[1] or match[3])):
        return None
    elsewhere = match[2] and match[2].lower() != repo.lower()
    return f"{match[2].lower()}#{number}" if elsewhere else str(number)


def cite(task: str) -> str:
    """An id as people write it in a sentence."""
    return f"#{task}" if task.isdecimal() else task
