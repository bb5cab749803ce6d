"""The structured result: the only words of an agent that are kept."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.plans import AgentPlan, PlannedTask
from hidratador.core.spend import MAX_SPEND, as_micro_dollars
from hidratador.runner.agents.plan_report import TASKS_SCHEMA, prose, read_tasks
from hidratador.runner.endings import Ending

MAX_RESULT = 1 << 20
OUTCOMES = (Ending.DONE, Ending.BLOCKED, Ending.QUESTION, Ending.PLAN, Ending.CHANGES)  # any role's
_NOTHING = r"(?i)(none|nothing( remains| is left)?|n/?a|-)\.?"  # where a schema demands the key
_REMAINING = {
    "type": "string",
    "description": "Empty, unless you report done for only a part of the task: then, what is left.",
}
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
    REVIEW = "review"
    PLAN = "plan"

    @property
    def schema(self) -> JSON:
        if self == AgentRole.REVIEW:
            return _schema(
                (Ending.DONE, Ending.CHANGES), "What to change and why, or that all is well."
            )
        without_work = (Ending.BLOCKED, Ending.QUESTION, Ending.PLAN)
        if self == AgentRole.PLAN:
            summary = "Your approach, what blocks you, or your question."
            return _schema(without_work, summary, tasks=TASKS_SCHEMA)
        return _schema(
            (Ending.DONE, *without_work),
            "What you changed, what blocks you, your question, or your plan's approach.",
            replies=_REPLIES,
            remaining=_REMAINING,
            tasks=TASKS_SCHEMA,
        )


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
    problems: tuple[str, ...] = ()  # what could not be read, in our own words
    remaining: str = ""
    tasks: tuple[PlannedTask, ...] = ()
    plan_flaws: tuple[str, ...] = ()  # why some of its tasks could not be read

    def edited(self, edit: Callable[[str], str]) -> "Report":
        return self._replace(
            summary=edit(self.summary),
            evidence=edit(self.evidence),
            replies=tuple((thread, edit(text)) for thread, text in self.replies),
            problems=tuple(map(edit, self.problems)),
            remaining=edit(self.remaining),
            tasks=AgentPlan("", self.tasks).edited(edit).tasks,
        )


class UnreadableResult(Exception):
    """Its message goes on from "The result", and repeats no value."""


def judge_result_file(data: bytes, schema: JSON) -> tuple[Ending, Report]:
    try:
        return judge_report(_loaded(data), schema)
    except UnreadableResult as error:
        return _invalid(error)


def judge_report(value: object, schema: JSON) -> tuple[Ending, Report]:
    """What a result that came by the agreed channel amounts to."""
    try:
        outcome, report = _read(value, schema["properties"])
    except UnreadableResult as error:
        return _invalid(error)
    if outcome == Ending.DONE and not report.evidence:
        return Ending.NO_EVIDENCE, report
    return outcome, report


def _invalid(error: UnreadableResult) -> tuple[Ending, Report]:
    return Ending.INVALID_RESULT, Report(problems=(f"The result {error}.",))


def _loaded(data: bytes) -> object:
    def without_repeats(pairs: list[tuple[str, object]]) -> JSON:
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                raise UnreadableResult(f"has the key {_quoted(key)} more than once")
        return dict(pairs)

    if len(data) > MAX_RESULT:
        raise UnreadableResult(f"is over the limit of {MAX_RESULT:,} bytes")
    try:
        return json.loads(data, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UnreadableResult(f"is not JSON at {place}: {error.msg.removesuffix(' at')}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableResult(f"is not UTF-8 text at line {line}") from None
    except (ValueError, RecursionError):
        raise UnreadableResult("has a number that is too long, or is nested too deeply") from None


def _read(fields: object, properties: JSON) -> tuple[Ending, Report]:
    if not isinstance(fields, dict):
        raise UnreadableResult("must be one JSON object")
    outcome, outcomes = text(fields.get("outcome")).strip().lower(), properties["outcome"]["enum"]
    if outcome not in (*outcomes, Ending.DONE):  # a planner that did the work is told so
        raise UnreadableResult(f"needs an `outcome` that is one of {', '.join(outcomes)}")
    if (summary := prose(fields.get("summary"))) is None:
        raise UnreadableResult("has a `summary` that is not text")
    if (evidence := prose(fields.get("evidence"))) is None:
        raise UnreadableResult("has an `evidence` that is not text")
    if (remaining := prose(fields.get("remaining"))) is None:
        raise UnreadableResult("has a `remaining` that is not text")
    if fields.get("tokens") is not None and count(fields["tokens"]) is None:
        raise UnreadableResult("has `tokens` that are not a whole number from 0 up")
    if fields.get("cost") is not None and as_micro_dollars(fields["cost"]) is None:
        raise UnreadableResult("has a `cost` that is not an amount of US dollars")
    if outcome == Ending.QUESTION and not summary:
        raise UnreadableResult("needs its question as the `summary`")
    replies, problems = _replies(fields.get("replies"))
    known = {*properties, "tokens", "cost", "replies"}
    if unknown := [key for key, value in fields.items() if key not in known and value]:
        problems.append(f"The result's {_listed(map(_quoted, unknown))} went unread: no such key.")
    planned = read_tasks(fields.get("tasks"))
    if planned.unknown_keys:
        keys = _listed(map(_quoted, planned.unknown_keys))
        problems.append(f"Of the result's `tasks`, {keys} went unread: no such key.")
    report = Report(
        summary=summary,
        evidence=evidence,
        replies=replies,
        problems=tuple(problems),
        remaining="" if re.fullmatch(_NOTHING, remaining) else remaining,
        tasks=planned.tasks,
        plan_flaws=planned.flaws,
    )
    return Ending(outcome), report


def _quoted(key: str) -> str:
    return f"`{key}`" if re.fullmatch(r"[A-Za-z_ -]{1,30}", key) else "(unprintable)"


def _listed(items: Iterable[str]) -> str:
    named, *rest = items
    return f"{named} and {len(rest):,} more" if len(rest) > 4 else ", ".join([named, *rest])


def mentions_report(output: str) -> bool:
    return '"outcome"' in output and '"evidence"' in output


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


def _replies(value: object) -> tuple[tuple[tuple[int, str], ...], list[str]]:
    """With a warning of those that cannot be read, which must not cost the work they speak of."""
    texts: dict[int, list[str]] = {}
    unread = []
    given = value if isinstance(value, list) else [value] if value else []
    for number, reply in enumerate(map(table, given), 1):
        thread, answer = str(reply.get("id")).strip(" #"), prose(reply.get("text"))
        if thread.isascii() and thread.isdecimal() and len(thread) < 20 and answer:
            texts.setdefault(int(thread), []).append(answer)
        else:
            unread.append(str(number))
    replies = tuple((thread, "\n\n".join(dict.fromkeys(parts))) for thread, parts in texts.items())
    if not unread:
        return replies, []
    cause = "each needs a thread's `id` and a `text`"
    return replies, [f"Of the result's `replies`, number {_listed(unread)} went unposted: {cause}."]
