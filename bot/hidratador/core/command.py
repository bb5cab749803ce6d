"""What someone asks of a task. A label, a comment and the command line all become one of these."""

from enum import StrEnum
from typing import NamedTuple

from hidratador.core.errors import ValidationError
from hidratador.core.plans import AgentPlan
from hidratador.core.spend import Spend
from hidratador.core.state import BaseFailure, ModelOutage, Tests

MAX_REPORT = 8_000  # characters in a summary, a piece of evidence, a next step or a reason
MAX_CONTEXT = 50_000
MAX_NAME = 100
MAX_PRIORITY = 10**9


class Via(StrEnum):
    """How a command arrived."""

    CALL = "cli"  # from the command line or the library
    COMMENT = "comment"
    LABEL = "label"
    ASSIGNMENT = "assignment"
    ISSUE = "issue"  # it was closed or reopened
    RULE = "rule"  # the board's own doing
    NOISE = "noise"  # a gesture that was taken back, overtaken, or our own: it asks for nothing


class Command(NamedTuple):
    verb: str = ""  # a `rules.Verb`. A label has none until it is answered
    actor: str = ""
    at: int = 0
    via: Via = Via.CALL
    intent: str = ""  # the id of the intent that it answers
    text: str = ""  # the summary, reason, context or budget; a station for a label
    evidence: str = ""
    next: str = ""
    session: str = ""
    owner: str = ""
    lease: int = 0
    key: str = ""
    spend: Spend = Spend()  # the session's running total
    corrects: bool = False  # its cost may be lower than the last, which was an estimate
    category: str = ""
    diagnostics: str = ""  # JSON
    pull: str = ""
    verified: str = ""
    tests: Tests | None = None
    head: str = ""  # the commit that is submitted, if the worker knows it
    rerun: int = 0  # the last failed job that was run again
    same_change: bool = False  # as the session began with; only a runner says so
    resolution: str = ""  # a revision's diff from git's own merge of the base
    replied: tuple[int, ...] = ()  # the review threads just answered, which may not show it yet
    brief: str = ""  # the `Task.brief_digest` that the worker saw last, if not that of its claim
    base_failure: BaseFailure | None = None  # why a task is released
    model_outage: ModelOutage | None = None  # likewise
    remaining: str = ""  # what submitted work leaves undone
    plan: AgentPlan | None = None
    plan_attempt: int = 0  # the attempt that made the plan whose `sub_tasks` these are
    sub_tasks: tuple[str, ...] = ()
    comment: int = 0  # the comment or review that it was written in
    on_pull: bool = False  # that is on the pull request, and so is the answer
    scope: tuple[str, ...] = ()
    label: str = ""
    priority: int = 0
    by_agent: bool = False  # an agent asks it with a person's token: it approves nothing
    nonce: str = ""  # stays the same when the command is decided again after a lost reply


def check_length(name: str, text: str, limit: int) -> None:
    if len(text) > limit:
        message = f"the {name} has {len(text):,} characters; the limit is {limit:,}"
        raise ValidationError(message, "Shorten it, or link to the long form.")
