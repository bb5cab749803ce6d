"""What someone asks of a task. A label, a comment and the command line all become one of these."""

from typing import NamedTuple

from hidratador.core.errors import ValidationError

MAX_REPORT = 8_000  # characters in a summary, a piece of evidence, a next step or a reason
MAX_CONTEXT = 50_000
MAX_NAME = 100
MAX_TOKENS = 10**12

SLASH_VERBS = (
    *("ready", "start", "finish", "fail", "release", "accept", "retry", "cancel"),
    *("budget", "context", "hold", "resume", "status", "help"),
)


class Command(NamedTuple):
    verb: str
    actor: str = ""
    at: int = 0
    via: str = "cli"  # or comment, label, assignment, issue, or rule: the board's own doing
    intent: str = ""  # the id of the intent that it answers
    text: str = ""  # the summary, reason, context or budget; a station for a label
    evidence: str = ""
    next: str = ""
    session: str = ""
    owner: str = ""
    lease: int = 0
    key: str = ""
    tokens: int | None = None
    category: str = ""
    diagnostics: str = ""  # JSON
    pull: str = ""
    scope: tuple[str, ...] = ()
    label: str = ""
    priority: int = 0
    nonce: str = ""  # stays the same when the command is decided again after a lost reply


def check_sizes(command: Command) -> None:
    if command.verb == "context" and not command.text.strip():
        raise ValidationError("the context is empty", "Give the text to attach.")
    check_length("text", command.text, MAX_CONTEXT if command.verb == "context" else MAX_REPORT)
    check_length("evidence", command.evidence, MAX_REPORT)
    check_length("next step", command.next, MAX_REPORT)
    check_length("owner", command.owner, MAX_NAME)
    check_length("source label", command.label, MAX_NAME)


def check_length(name: str, text: str, limit: int) -> None:
    if len(text) > limit:
        message = f"the {name} has {len(text):,} characters; the limit is {limit:,}"
        raise ValidationError(message, "Shorten it, or link to the long form.")
