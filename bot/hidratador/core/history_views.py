"""What has happened to a task, as `task-show --history` and the dashboard report it."""

from hidratador.core.checks import relevant_checks
from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.parts import remaining
from hidratador.core.plan_records import last_plan
from hidratador.core.pull_status import verdicts
from hidratador.core.records import CHECKPOINT_FIELDS, Posted, checkpoint_note, history, read_notes
from hidratador.core.rules import Verb
from hidratador.core.spend import as_dollars
from hidratador.core.state import BLOCKED, DONE, Record, Session
from hidratador.core.task import Task
from hidratador.core.thread import Comment, Pull, Thread, Threads, review_id
from hidratador.core.trust import LOCAL_ACCOUNT, Trust
from hidratador.core.views import diagnostics_of, failure_views, last_failure
from hidratador.core.wait import pull_url

NO_HISTORY: JSON = {
    "failure": None,
    "attempts": [],
    "events": [],
    "pull": None,
    "plan": None,
    "remaining": None,
}
_MAX_TEXT = 8_000  # characters of an event, since an answer or a context may be far longer
# The attempts show these records, or they changed nothing.
_NO_EVENT = (
    *(Verb.START, Verb.CHECKPOINT, Verb.FINISH, Verb.FAIL, Verb.RELEASE, Verb.WITHDRAW),
    *(Verb.STATUS, Verb.HELP, Verb.NOTIFY, Verb.RESTATE, Verb.REFUSE, Verb.UNKNOWN),
    Verb.PROPOSE,
)


def history_view(task: Task, thread: Thread, others: Threads, trust: Trust) -> JSON:
    """It has the keys of `NO_HISTORY`. The newest attempt is first, as is the newest event."""
    records = history(thread, trust).valid
    by_session: dict[str, list[Posted]] = {}
    for posted in records:
        if session := posted.record.state.session:
            by_session.setdefault(session.id, []).append(posted)
    failures = {failure["attempt"]: failure for failure in reversed(failure_views(task))}
    review = others(review_id(task.state.pull)) if task.state.pull else None
    pull = review.pull if review and task.pull_status else Pull()
    comments = [*thread.comments, *((*review.comments, *review.pull.comments()) if review else ())]
    return {
        "failure": last_failure(task) if task.status == BLOCKED else None,
        "attempts": [
            _attempt(task, session, by_session.get(session.id, []), failures)
            for session in reversed(task.sessions)
            if session.status != "withdrawn"
        ],
        "events": [
            _event(posted, comments, trust.on(thread))
            for posted in reversed(records)
            if posted.record.verb not in _NO_EVENT
        ],
        "pull": _pull(task, pull, trust) if task.state.pull else None,
        "plan": _plan(task, records),
        "remaining": (remaining(records) or None) if task.status != DONE else None,
    }


def _plan(task: Task, records: list[Posted]) -> JSON | None:
    if not ((state := task.state.plan) and (found := last_plan(records))):
        return None
    issues = dict(enumerate(state.issues))
    return {
        "summary": found[0].summary,
        "accepted_by": state.terms.by if state.terms and state.terms.by != LOCAL_ACCOUNT else None,
        "accepted": state.terms is not None,
        "tasks": [
            planned._asdict()
            | {"id": issues.get(index), "scope": [*planned.scope], "after": [*planned.after]}
            for index, planned in enumerate(found[0].tasks)
        ],
    }


def checkpoint_views(records: list[Posted]) -> list[JSON]:
    found: list[JSON] = []
    for record, comment in records:
        if record.checkpoints and (session := record.state.session):
            notes = read_notes(comment.body)
            found += (
                {"session_id": session.id, "number": number, "at": stamp(at), "tokens": tokens}
                | {field: notes.get(checkpoint_note(number, field)) for field in CHECKPOINT_FIELDS}
                for number, at, tokens, *_ in record.checkpoints
            )
    return found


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
        "checkpoints": checkpoint_views(records),
    }


def _event(posted: Posted, comments: list[Comment], trust: Trust) -> JSON:
    record, comment = posted
    if record.verb == Verb.ANSWER:
        text = _answer(record, comments, trust)
    else:
        notes = read_notes(comment.body)
        text = notes.get("reason") or notes.get("summary") or notes.get("context") or ""
    if len(text) > _MAX_TEXT:
        text = text[:_MAX_TEXT] + "…"
    return {
        "at": stamp(comment.at),
        "verb": record.verb,
        "actor": None if record.actor in ("", LOCAL_ACCOUNT) else record.actor,
        "attempt": record.state.attempt,
        "text": text or None,
    }


def _answer(record: Record, comments: list[Comment], trust: Trust) -> str:
    """A record only points to its answer, which was not cleaned as a record's own notes were."""
    from hidratador.text.redact import redact
    from hidratador.text.visible import visible

    answer = record.state.answer
    for comment in comments:
        if answer and comment.id == answer.comment and trust.vouches_for(comment):
            return redact(visible(comment.body).text).strip()
    return ""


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
