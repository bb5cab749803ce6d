"""The structured result: the only words of an agent that are kept."""

import json
from typing import Any, NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.spend import MAX_SPEND
from hidratador.runner.verdicts import Ending
from hidratador.text.invisible import without_invisible

SCHEMA = {
    "type": "object",
    "properties": {
        "outcome": {"type": "string", "enum": ["done", "blocked"]},
        "summary": {"type": "string", "description": "What you changed, or what blocks you."},
        "evidence": {"type": "string", "description": "What you ran, and what it showed."},
    },
    "required": ["outcome", "summary", "evidence"],
    "additionalProperties": False,
}


class Report(NamedTuple):
    summary: str = ""
    evidence: str = ""


def judge_report(value: object) -> tuple[Ending, Report]:
    """What a result that came by the agreed channel amounts to."""
    fields = table(value)
    outcome = text(fields.get("outcome")).strip().lower()
    summary, evidence = (_prose(fields.get(key)) for key in Report._fields)
    if outcome not in ("done", "blocked") or summary is None or evidence is None:
        return Ending.INVALID_RESULT, Report()
    if fields.get("tokens") is not None and count(fields["tokens"]) is None:
        return Ending.INVALID_RESULT, Report()
    ending = Ending.NO_EVIDENCE if outcome == Ending.DONE and not evidence else Ending(outcome)
    return ending, Report(summary, evidence)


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


def _prose(value: object) -> str | None:
    lines: list[Any] = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(line, str) for line in lines):
        return None
    # JSON can spell half a surrogate pair, which nothing can store.
    return without_invisible("\n".join(lines).encode(errors="replace").decode()).strip()
