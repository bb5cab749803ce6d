"""Names: a task's is its issue's number on GitHub, and free-form on the local board."""

import re

from hidratador.core.errors import ValidationError

BRANCH_PREFIX = "hidratador/"  # and the task's id: the branch of its agents' work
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


def branch_name(text: str) -> str:
    """A name that git takes for a branch, and cannot take for an option or a revision."""
    name = text.strip().removeprefix("refs/heads/")
    odd = re.search(r"[\0- ~^:?*\[\\\x7f]|\.\.|@\{|//|(?:^|/)\.|\.lock(?:/|$)|^[-/]|[/.]$", name)
    if odd or not 0 < len(name) <= 250 or name in ("HEAD", "@"):
        raise ValidationError(f"not a branch: {name[:100]!r}", "Name one, such as release/2.1")
    return name
