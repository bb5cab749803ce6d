"""A task's state as a pure function of its thread."""

import re
from collections.abc import Iterator
from itertools import pairwise

from hidratador.core.approvals import with_review_state
from hidratador.core.command import Command, Via
from hidratador.core.conversation import with_conversation
from hidratador.core.digest import digest
from hidratador.core.intents import answers, intents, typed_commands
from hidratador.core.notices import with_notices
from hidratador.core.plan_records import with_plan
from hidratador.core.plans import read_plan
from hidratador.core.policy import Policy
from hidratador.core.pull_status import pull_status
from hidratador.core.records import History, Posted, history, read_notes
from hidratador.core.rules import FAILING, RENEWING, Verb
from hidratador.core.state import BLOCKED, OPEN, Claim, Record, Session
from hidratador.core.stillness import last_activity
from hidratador.core.task import (
    Answered,
    Brief,
    BriefEdit,
    Leftover,
    PastFailure,
    Reservation,
    Task,
    past_failure,
)
from hidratador.core.thread import Thread, Threads, review_id
from hidratador.core.trust import Trust, is_person

_ADDED_AS = re.compile(r"\A<!-- hidratador-task:(\S+:[0-9a-f]+) -->\s*")


def task_line(key: str) -> str:
    """The first line of an issue that task-add opened."""
    return f"<!-- hidratador-task:{key} -->\n"


def fold(thread: Thread, others: Threads, policy: Policy, trust: Trust, repo: str) -> Task:
    """Folds an issue. Of the `others`, it reads only the reviews of the task's own pull request."""
    labels, stations = policy.labels, policy.labels.stations()
    records, trust = history(thread, trust), trust.on(thread)
    added_as = _ADDED_AS.match(thread.body)
    task = Task(
        thread.id,
        Record(thread.id),
        key=added_as[1] if added_as and trust.operator(thread.author, thread.created) else "",
        title=thread.title,
        url=thread.url,
        author=thread.author,
        created=thread.created,
        closed=thread.closed,
        completed=thread.completed,
        holds_board=not thread.closed and thread.carries(labels.hold_all),
    )
    shown = tuple(name for name in thread.labels if name.lower() in stations)
    if not (shown or records.valid or records.tampered or records.newer_format):
        return task
    task = task._replace(
        is_task=True,
        shown=shown,
        held=thread.carries(labels.hold_task),
        blocked_by=thread.blocked_by,
        open_pulls=thread.open_pulls,
        assignees=thread.assignees,
        sub_issues=thread.sub_issues,
        reopened=max((event.at for event in thread.events if event.kind == "reopened"), default=0),
    )
    task = _with_records(_with_text(task, thread, trust, repo), thread, records)
    if records.newer_format and not thread.closed:  # we cannot tell what it claims, so all of it
        guessed = (Reservation(task.id, key, records.newer_since) for key in task.brief.scope)
        task = task._replace(reservations=(*task.reservations, *guessed))
    task = _with_tampered_record(with_plan(task, thread, records.valid), records)
    review = others(review_id(task.state.pull)) if task.state.pull and task.status in OPEN else None
    review = review if review and review.pull.head else None
    trust = trust.on(thread, review) if review else trust
    typed = typed_commands(thread, review, trust)
    if review and not review.closed:
        status = pull_status(task.id, review, trust)
        task = task._replace(
            pull_status=with_conversation(status, review, typed, trust, repo),
            held=task.held or review.carries(labels.hold_task),
        )
        task = with_review_state(task)
        at = last_activity(task, thread, review, records.valid, policy, trust)
        task = task._replace(last_activity=at)
    if task.status in OPEN:
        task = with_notices(
            task, thread, review if task.pull_status else None, records.valid, trust
        )
    written = [*typed, *answers(task, thread, records.valid, trust, repo)]
    asked = intents(thread, review, written, records, policy, trust)
    return _with_current_logins(_with_intents(task, asked), records.valid, asked)


def session_comment(records: list[Posted], session: str) -> Posted | None:
    for posted in reversed(records):
        own = posted.record.state.session
        if own and own.id == session and posted.record.verb in RENEWING:
            return posted
    return None


def _with_text(task: Task, thread: Thread, trust: Trust, repo: str) -> Task:
    from hidratador.core.briefs.reader import read_brief  # loads the Markdown parser

    edits = [event for event in thread.events if event.kind == "edited"]
    foreign = max((edit.at for edit in edits if not trust.operator(edit.actor, edit.at)), default=0)
    by_people = (e for e in edits if trust.operator(e.actor, e.at) and is_person(e.actor))
    last = max(by_people, key=lambda edit: edit.at, default=None)
    brief = read_brief(thread.title, _ADDED_AS.sub("", thread.body), repo)
    return task._replace(
        brief=brief,
        brief_digest=_brief_digest(brief),
        brief_edit=BriefEdit(last.actor, last.at) if last else BriefEdit(),
        digest=digest(f"{thread.title}\0{thread.body}"),
        by_operator=trust.operator(thread.author, thread.created) and not foreign,
        outsider_edit=foreign,
        outsider_edited_last=bool(foreign) and all(edit.at <= foreign for edit in edits),
    )


def _brief_digest(brief: Brief) -> str:
    text = re.sub(r"\[[xX]\]", "[ ]", f"{brief.objective}\0{brief.acceptance}")
    return digest(" ".join(text.split()), 8)


def _with_records(task: Task, thread: Thread, records: History) -> Task:
    leftovers = tuple(
        Leftover(
            comment.id,
            comment.author,
            record.nonce,
            record.state.session.id if record.state.session else "",
        )
        for record, comment in records.void
    )
    task = task._replace(leftovers=leftovers, newer_format=records.newer_format)
    if not records.valid:
        return task
    record, comment = records.valid[-1]
    sessions, renewed = _sessions(records.valid), comment.at
    session = record.state.session and sessions[record.state.session.id]
    if own := session and session_comment(records.valid, session.id):
        renewed = own.comment.edited or own.comment.at
    # A last checkpoint can land after the next attempt has added up the earlier ones.
    earlier, state = [other for other in sessions.values() if other is not session], record.state
    costs = [other.cost for other in earlier if other.cost is not None]
    state = state._replace(
        session=session,
        spent=max(state.spent, sum(other.tokens for other in earlier)),
        cost=max(state.cost or 0, sum(costs)) if costs else state.cost,
    )
    return task._replace(
        record=record._replace(state=state, checkpoints=()),
        record_id=comment.id,
        record_at=comment.at,
        renewed=renewed,
        sessions=tuple(sessions.values()),
        failures=tuple(_failures(records.valid)),
        reservations=_reservations(thread, records.valid),
    )


def _sessions(records: list[Posted]) -> dict[str, Session]:
    """Each session with its newest status and the figures of its most advanced copy."""
    found: dict[str, Session] = {}
    for posted in records:
        if session := posted.record.state.session:
            known = found.get(session.id, session)
            ahead = known if known.beats > session.beats else session
            tokens = max(known.tokens, session.tokens)
            if ahead is known and (session.cost or 0) > (known.cost or 0):
                ahead = ahead._replace(cost=session.cost, metered=session.metered)
            found[session.id] = ahead._replace(
                status=session.status, same_change=session.same_change, tokens=tokens
            )
    return found


def _failures(records: list[Posted]) -> Iterator[PastFailure]:
    for index, (record, comment) in enumerate(records):
        failure = record.state.failure
        if failure and record.verb in FAILING:
            notes = read_notes(comment.body)
            if record.verb == Verb.PROPOSE:
                notes["summary"] = read_plan(notes).summary
            said = (notes.get("summary", ""), notes.get("diagnostics", ""))
            yield past_failure(failure, comment.at, *said)
        elif failure and (index == 0 or failure != records[index - 1].record.state.failure):
            yield past_failure(failure, comment.at)  # its own comment was deleted


def _reservations(thread: Thread, records: list[Posted]) -> tuple[Reservation, ...]:
    """Which keys were reserved between which comment ids, so that any claim can be judged."""
    if thread.closed:
        return ()
    spans: dict[tuple[tuple[str, ...], int], int | None] = {}
    for (record, comment), (following, its_comment) in pairwise(records):
        if claim := record.state.claim:
            # Over a gap of deleted records, nobody knows how long it lasted.
            unbroken = following.seq == record.seq + 1
            spans[claim.scope, claim.since] = its_comment.id if unbroken else comment.id
    if claim := records[-1].record.state.claim:
        spans[claim.scope, claim.since] = None
    # Closing frees a scope at once, before any record says so.
    closed = max((event.after for event in thread.events if event.kind == "closed"), default=0)
    return tuple(
        Reservation(thread.id, key, since, until)
        for (scope, since), until in spans.items()
        if since > closed
        for key in scope
    )


def _with_tampered_record(task: Task, records: History) -> Task:
    """Nobody knows what it said, so the task counts as BLOCKED, with all that it may reserve."""
    tampered = next((comment for comment in records.tampered if comment.id > task.record_id), None)
    if tampered is None:
        return task
    state, session = task.state, task.state.session
    claim = state.claim or Claim(task.brief.scope, tampered.id)
    state = state._replace(
        status=BLOCKED,
        claim=claim,
        prior_claim=None,
        session=session._replace(status="closed") if task.active and session else session,
    )
    held = (Reservation(task.id, key, claim.since) for key in claim.scope if not task.closed)
    return task._replace(
        record=task.record._replace(state=state),
        tampered_by=tampered.editor or "a deleted account",
        tampered_at=records.tampered[-1].at,
        reservations=tuple(dict.fromkeys((*task.reservations, *held))),
    )


def _with_intents(task: Task, asked: list[Command]) -> Task:
    record = task.record
    times, answered = {command.intent: command.at for command in asked}, set(record.answered)
    return task._replace(
        intents=tuple(c for c in asked if c.at >= record.floor and c.intent not in answered),
        answered=tuple(Answered(i, times.get(i, task.record_at)) for i in record.answered),
    )


def _with_current_logins(task: Task, records: list[Posted], asked: list[Command]) -> Task:
    """A record names accounts as they were called then, but comments and events as they are now.

    So a renamed account keeps its session, and still cannot accept its own work.
    """
    if not (renamed := _renamed(task, records, asked)):
        return task

    def now(login: str) -> str:
        return renamed.get(login, login)

    sessions = {s.id: s._replace(account=now(s.account)) for s in task.sessions}
    state, last = task.state, task.state.hand_in
    session, approval = state.session, state.approval
    if session:
        owner = session.owner if session.lease else now(session.owner)
        session = session._replace(account=now(session.account), owner=owner)
    accepts = tuple(accept._replace(by=now(accept.by)) for accept in state.change.accepts)
    state = state._replace(
        change=state.change._replace(accepts=accepts),
        session=session,
        approval=approval and approval._replace(by=now(approval.by)),
        hand_in=last._replace(accepted_by=tuple(map(now, last.accepted_by))),
    )
    writers = tuple(dict.fromkeys(map(now, task.record.writers)))
    record = task.record._replace(state=state, writers=writers)
    return task._replace(record=record, sessions=tuple(sessions.values()))


def _renamed(task: Task, records: list[Posted], asked: list[Command]) -> dict[str, str]:
    found, before = {}, Record(task.id)
    for record, comment in records:
        # Whoever writes their first record adds themselves to the end of its writers.
        if record.seq == before.seq + 1 and len(record.writers) > len(before.writers):
            found[record.writers[-1]] = comment.author
        before = record
    claims = {c.intent: c.owner if c.via == Via.ASSIGNMENT else c.actor for c in asked}
    for session in task.sessions:  # a person's claim is named after the intent that made it
        if who := claims.get(session.id.rpartition(".")[2]):
            found[session.account] = who
    return {old: new for old, new in found.items() if old != new}
