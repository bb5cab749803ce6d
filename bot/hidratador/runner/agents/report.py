"""The structured result: the only words of an agent that are kept."""

import json
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.spend import MAX_SPEND, as_micro_dollars
from hidratador.runner.endings import Ending
from hidratador.text.invisible import without_invisible

OUTCOMES = (Ending.DONE, Ending.BLOCKED, Ending.QUESTION)
_REPLIES = {
    "type": "array",
    "description": "Your answers to review threads, if you were given any.",
    "items": {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "text": {"type": "string"}},
        "required": ["id", "text"],
        "additionalProperties": False,
    },
}


class AgentRole(StrEnum):
    """What an agent is launched for."""

    WORK = "work"

    @property
    def schema(self) -> JSON:
        summary = "What you changed, what blocks you, or your question."
        return _schema(OUTCOMES, summary, replies=_REPLIES)


def _schema(outcomes: Iterable[str], summary: str, **more: object) -> JSON:
    """Every key is required, as strict structured output demands."""
    properties = {
        "outcome": {"type": "string", "enum": list(outcomes)},
        "summary": {"type": "string", "description": summary},
        "evidence": {"type": "string", "description": "What you ran, and what it showed."},
        **more,
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class Report(NamedTuple):
    summary: str = ""
    evidence: str = ""
    replies: tuple[tuple[int, str], ...] = ()  # each a review thread's id, and a text

    def edited(self, edit: Callable[[str], str]) -> "Report":
        replies = tuple((thread, edit(text)) for thread, text in self.replies)
        return Report(edit(self.summary), edit(self.evidence), replies)


def judge_report(value: object, schema: JSON) -> tuple[Ending, Report]:
    """What a result that came by the agreed channel amounts to."""
    fields = table(value)
    outcome = text(fields.get("outcome")).strip().lower()
    summary, evidence = (_prose(fields.get(key)) for key in ("summary", "evidence"))
    if (
        outcome not in schema["properties"]["outcome"]["enum"]
        or summary is None
        or evidence is None
    ):
        return Ending.INVALID_RESULT, Report()
    if fields.get("tokens") is not None and count(fields["tokens"]) is None:
        return Ending.INVALID_RESULT, Report()
    if fields.get("cost") is not None and as_micro_dollars(fields["cost"]) is None:
        return Ending.INVALID_RESULT, Report()
    if outcome == Ending.QUESTION and not summary:
        return Ending.INVALID_RESULT, Report()
    ending = Ending.NO_EVIDENCE if outcome == Ending.DONE and not evidence else Ending(outcome)
    return ending, Report(summary, evidence, _replies(fields.get("replies")))


def mentions_report(prose: str) -> bool:
    return '"outcome"' in prose and '"evidence"' in prose


def parse(data: bytes | str) -> JSON:
    """The JSON object in `data`, or an empty one."""
    try:
        return table(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def table(value: object) -> JSON:
    return value if isinstance(value, dict) else {}


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 13:  # as shell scripts quote
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value <= MAX_SPEND and value == int(value) else None


def _replies(value: object) -> tuple[tuple[int, str], ...]:
    """One that cannot be read is dropped: it must not cost the work that it speaks of."""
    texts: dict[int, list[str]] = {}
    for reply in map(table, value if isinstance(value, list) else ()):
        thread, said = str(reply.get("id")).strip(" #"), _prose(reply.get("text"))
        if thread.isascii() and thread.isdecimal() and len(thread) < 20 and said:
            texts.setdefault(int(thread), []).append(said)
    return tuple((thread, "\n\n".join(dict.fromkeys(said))) for thread, said in texts.items())


def _prose(value: object) -> str | None:
    lines: list[Any] = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(line, str) for line in lines):
        return None
    # JSON can spell half a surrogate pair, which nothing can store.
    return without_invisible("\n".join(lines).encode(errors="replace").decode()).strip()
