"""What may go into a packet, before it is sanitised and fitted."""

from typing import NamedTuple


class Piece(NamedTuple):
    """Somebody's text. `kind` is one of MANDATORY or OPTIONAL."""

    kind: str
    source: str  # unique in the packet, such as "comment/4400000007" or "brief/objective"
    author: str
    text: str
    url: str = ""
    label: str = ""  # a few words that tell it from its neighbours; may be a user's text
    markdown: bool = False  # raw Markdown that may still hide text; else all of it is visible
    hidden: str = ""  # what was taken out of it already


MANDATORY = (
    "objective",
    "acceptance",
    "checkpoint",
    "failure",
    "question",
    "answer",
    "retry",
    "request",
    "plan",
    "remaining",
)
OPTIONAL = ("review", "thread", "check", "context", "dependency", "discussion", "attempt")


class Omission(NamedTuple):
    source: str
    reason: str
    hash: str
    url: str = ""


class Material(NamedTuple):
    task_id: str
    title: str
    url: str  # "" on the local board
    handoff_id: str
    attempt: int
    scope: tuple[str, ...]
    token_budget: int
    tokens_used: int

    mandatory: tuple[Piece, ...]
    optional: tuple[Piece, ...]  # the most wanted first
    omitted: tuple[Omission, ...]  # left out already, whatever the budget
    revises: str = ""  # the pull request, if this attempt is a revision
    rejected: str = ""  # the pull request, if it was closed unmerged
    planning: bool = False  # the attempt is only to make a plan
