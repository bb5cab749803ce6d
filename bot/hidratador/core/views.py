"""Tasks as the library and the command line report them."""

import json

from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.policy import Policy
from hidratador.core.spend import MICRO, as_dollars, written
from hidratador.core.state import CAUSES, OPEN
from hidratador.core.task import Task
from hidratador.core.wait import pull_url
from hidratador.text.words import counted


def task_view(task: Task, policy: Policy) -> JSON:
    session, tests = task.state.session, task.state.tests
    owned = session and session.status not in ("released", "withdrawn")
    return {
        "id": task.id,
        "title": task.title,
        "status": task.status,
        "objective": task.brief.objective,
        "acceptance": task.brief.acceptance,
        "scope": list(task.scope),
        "token_budget": task.token_budget(policy),
        "tokens_used": task.tokens_used,
        "cost": as_dollars(task.spend.micro_dollars),
        "cost_budget": as_dollars(task.budget(policy).micro_dollars),
        "depends_on": list(task.depends_on),
        "priority": task.brief.priority,
        "attempt": task.state.attempt,
        "owner": session.owner if session and owned and task.status not in OPEN[:2] else None,
        "held": task.held,
        "url": task.url or None,
        "expires_at": stamp(task.expires),
        "pull_request": task.state.pull or None,
        "pull_status": _pull_status(task),
        "revision": task.revision or None,
        "base": task.brief.base or None,
        "verified": task.state.verified or None,
        "tests": tests and {"earlier": tests.earlier, "changed": tests.changed},
        "parent": next(iter(task.state.ancestors), None),
        "planning": task.state.planning,
        "partial": task.state.partial,
        "warnings": [*task.unreadable, *task.brief.warnings],
    }


def _pull_status(task: Task) -> JSON | None:
    if (pull := task.pull_status) is None or task.status not in OPEN:
        return None
    return {
        "head": pull.head,
        "checks": pull.checks,
        "conflicts": pull.conflicts,
        "review": pull.review or None,
        "url": pull_url(task) or None,
        "changed_files": pull.changed_files,
        "additions": pull.additions,
        "deletions": pull.deletions,
    }


def session_views(task: Task) -> list[JSON]:
    """The newest first. A claim that lost was never a session."""
    return [
        {
            "id": session.id,
            "task_id": task.id,
            "owner": session.owner,
            "status": session.status,
            "tokens": session.tokens,
            "cost": as_dollars(session.cost),
            "started_at": stamp(session.began),
        }
        for session in reversed(task.sessions)
        if session.status != "withdrawn" or session.tokens
    ]


def failure_views(task: Task) -> list[JSON]:
    return [
        {
            "task_id": task.id,
            "category": failure.category,
            "fingerprint": failure.fingerprint,
            "attempt": failure.attempt,
            "at": stamp(failure.at),
            "summary": failure.summary or CAUSES.get(failure.category, ""),
            "diagnostics": diagnostics_of(failure.diagnostics),
        }
        for failure in task.failures
    ]


def last_failure(task: Task) -> JSON | None:
    return next(reversed(failure_views(task)), None)


def problem(task: Task) -> str:
    """Why a poll cannot look after this task, if it cannot."""
    if task.newer_format:
        return f"a newer Hidratador wrote a record here (format {task.newer_format}); upgrade"
    if task.tampered_by:
        return (
            f"its newest record was edited by {task.tampered_by}, who is no operator now; "
            "comment `/task retry` or `/task cancel`, or restore their access"
        )
    return "; ".join(task.unreadable) if task.status in OPEN else ""


def diagnostics_of(note: str) -> JSON | None:
    try:
        parsed = json.loads(note)
    except (ValueError, RecursionError):  # there are none, or someone edited the comment
        return None
    return parsed if isinstance(parsed, dict) else None


def spend_text(task: Task, policy: Policy) -> str:
    """As in "41,200 of 200,000 tokens and $1.20 of $5.00"."""
    (used, cost, _), (tokens, most, _) = task.spend, task.budget(policy)
    limit = f" of {written(most / MICRO)}" if most else ""
    dollars = "" if cost is None else f" and {written(cost / MICRO)}{limit}"
    return f"{used:,} of {counted(tokens or 0, 'token')}{dollars}"
