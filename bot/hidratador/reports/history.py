"""All that a person needs in order to decide about one task."""

from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.pull_status import relevant_checks, verdicts
from hidratador.core.records import Posted, history, read_notes
from hidratador.core.spend import as_dollars
from hidratador.core.state import BLOCKED, Session
from hidratador.core.task import Task
from hidratador.core.thread import Pull, review_id
from hidratador.core.trust import Trust
from hidratador.core.views import diagnostics_of, failure_views, last_failure
from hidratador.operations.packets import checkpoints_of
from hidratador.reports.remedies import UserShell, pull_url
from hidratador.reports.snapshot import Snapshot
from hidratador.reports.waits import wait_of


def task_history(task: Task, snapshot: Snapshot, shell: UserShell) -> JSON:
    """The newest attempt is first."""
    told = wait_of(task, snapshot, shell).to_json()
    told["failure"] = last_failure(task) if task.status == BLOCKED else None
    if not (task.sessions and (thread := snapshot.thread(task.id))):
        return told | {"attempts": [], "pull": None}
    trust = snapshot.trust
    own: dict[str, list[Posted]] = {}
    for posted in history(thread, trust).valid:
        if session := posted.record.state.session:
            own.setdefault(session.id, []).append(posted)
    failures = {failure["attempt"]: failure for failure in reversed(failure_views(task))}
    made = (session for session in reversed(task.sessions) if session.status != "withdrawn")
    review = snapshot.thread(review_id(task.state.pull)) if task.pull_status else None
    return told | {
        "attempts": [
            _attempt(task, session, own.get(session.id, []), failures) for session in made
        ],
        "pull": _pull(task, review.pull if review else Pull(), trust) if task.state.pull else None,
    }


def _attempt(
    task: Task, session: Session, records: list[Posted], failures: dict[int, JSON]
) -> JSON:
    number = (records[0].record if records else task.record).state.attempt
    over = (
        p for p in records if p.record.state.session and p.record.state.session.status != "active"
    )
    last = next(over, None)
    notes = read_notes(last.comment.body) if last else {}
    failure = failures.get(number, {}) if session.status in ("failed", "expired") else {}
    diagnostics = diagnostics_of(notes.get("diagnostics", "")) or {}
    return {
        "attempt": number,
        "session_id": session.id,
        "owner": session.owner,
        "started_at": stamp(session.began),
        "status": session.status,
        "ending": str(diagnostics.get("result") or failure.get("category") or "") or None,
        "revision": session.revision or None,
        "summary": failure.get("summary") or notes.get("reason"),
        "evidence": notes.get("evidence"),
        "tokens": session.tokens,
        "cost": as_dollars(session.cost),
        "checkpoints": checkpoints_of(records),
    }


def _pull(task: Task, pull: Pull, trust: Trust) -> JSON:
    checks = sorted(relevant_checks(pull.checks), key=lambda check: check.state == "passed")
    return {
        "url": pull_url(task) or None,
        "checks": [{"name": c.name, "state": c.state, "url": c.url or None} for c in checks],
        "reviews": [
            {
                "author": review.comment.author,
                "verdict": review.verdict,
                "current": review.commit == pull.head,
            }
            for review in verdicts(pull, trust)
        ],
    }
